"""Filters for the pages that show workflows and their runs."""

from zoneinfo import ZoneInfo

from django import template
from django.template.defaultfilters import stringfilter
from django.utils import dateformat

from postsfilter_workflows.models import Run
from postsfilter_workflows.services import labels, runs

register = template.Library()
register.filter("label_of", stringfilter(labels.get_label))
register.filter("with_labels", stringfilter(labels.with_labels))
register.filter("shown_error", runs.visible_error)


@register.filter
def local_time(run: Run) -> str:
    """The run's "now" in its workflow's time zone, with the zone's name."""
    zone = run.definition["timezone"]
    return f"{dateformat.format(run.now.astimezone(ZoneInfo(zone)), 'j M Y, H:i')} {zone}"
