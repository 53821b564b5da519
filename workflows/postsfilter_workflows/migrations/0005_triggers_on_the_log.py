from typing import Any

from django.db import migrations
from django.utils import timezone


def move_onto_the_log(apps: Any, schema_editor: Any) -> None:
    """A Post created trigger goes on from the end of the log, and keeps the posts that it had not looked at."""
    alias = schema_editor.connection.alias
    triggers = apps.get_model("postsfilter_workflows", "Trigger").objects.using(alias)
    events = apps.get_model("postsfilter_workflows", "PostEvent").objects.using(alias).order_by("id")
    log = apps.get_model("postsfilter", "ChangeLog").objects.using(alias).first()
    triggers.filter(on_posts=False).update(type="trigger:schedule")
    for trigger in triggers.filter(on_posts=True):
        trigger.type, trigger.position = "trigger:post_created", log.last_position if log else 0
        if post_ids := list(events.filter(trigger=trigger).values_list("post_id", flat=True)):
            trigger.state, trigger.next_at = {"post_ids": post_ids}, timezone.now()
        trigger.save()


class Migration(migrations.Migration):
    dependencies = [("postsfilter_workflows", "0004_standing_queries_and_waits")]

    operations = [migrations.RunPython(move_onto_the_log, migrations.RunPython.noop)]
