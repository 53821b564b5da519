"""Workflow templates: the built-in ones, and making a workflow from any that is registered."""

from postsfilter_workflows.gallery.building import build_template, new_from_template
from postsfilter_workflows.gallery.reactive import add_chain, new_topics, standing_query
from postsfilter_workflows.gallery.weekly import CLOSING_LINE, add_weekly_report
