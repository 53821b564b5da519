"""Filters that name a node's parameters as the editor's controls do."""

from django import template
from django.template.defaultfilters import stringfilter

from postsfilter_workflows.services import labels

register = template.Library()
register.filter("label_of", stringfilter(labels.get_label))
register.filter("with_labels", stringfilter(labels.with_labels))
