"""Pages name a parameter as its control is labelled."""

import pytest
from django.template import Context, Template

from postsfilter_workflows.services.labels import with_labels

pytestmark = pytest.mark.no_database

RELABELLED = {
    "Report: raw: This is required.": "Report: Text: This is required.",
    "Set actor_username to logged_in.": "Set “Actor” to logged_in.",
    "Or set allow_wider_audience on this node.": "Or set “Allow wider audience” on this node.",
    "It needs the mode each_item.": "It needs the mode “Each item”.",
    "A: failed.\nB: topic_id: {{ topic_id }} failed.": "A: failed.\nB: Topic id: {{ topic_id }} failed.",
}
UNCHANGED = [
    "No tag is called “max_results”, and john_doe may not post.",
    "Did you mean created_after:2026? Write json.post.topic_id, or mail topic_id@example.org.",
    "KeyError: 'x (there are: id, topic_id)'",
]


@pytest.mark.parametrize("message", [*RELABELLED, *UNCHANGED])
def test_only_the_names_of_parameters_become_labels(message):
    assert with_labels(message) == RELABELLED.get(message, message)


def test_a_template_still_escapes_the_message():
    template = Template("{% load postsfilter_runs %}{{ message|with_labels }} {{ 'memory_cap_mb'|label_of }}")
    assert template.render(Context({"message": "<b> max_results"})) == "&lt;b&gt; “Max results” Memory cap (MB)"
