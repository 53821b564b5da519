"""No post is rewritten here. The keyword index gains its labels afterwards, a batch at a time."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models

# It reads only the index pf_post_topic, and only for topics with a like.
_ADD_UP_LIKES = """
    UPDATE postsfilter_topic SET total_likes = (
        SELECT COALESCE(SUM(CASE WHEN post.like_count < 2147483647 THEN post.like_count ELSE 2147483647 END), 0)
        FROM postsfilter_post post
        WHERE post.topic_id = postsfilter_topic.id AND NOT (post.deleted OR post.hidden OR post.whisper)
    ) WHERE most_likes > 0
"""


def restart_index_upgrade(apps: Any, schema_editor: Any) -> None:
    """An unfinished upgrade starts again, since the posts that it has passed have no labels."""
    alias = schema_editor.connection.alias
    has_posts = apps.get_model("postsfilter", "Post").objects.using(alias).exists()
    state = apps.get_model("postsfilter", "TextIndex").objects.using(alias)
    if not has_posts:
        state.update(version=3, upgraded_through=None)
    elif not state.update(upgraded_through=None):
        state.create(version=2)


class Migration(migrations.Migration):
    dependencies = [("postsfilter", "0008_discourse")]
    operations = [
        migrations.CreateModel(
            name="AutomatedPost",
            fields=[
                (
                    "post",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="postsfilter.post",
                    ),
                ),
                ("marker", models.CharField(max_length=32, null=True, unique=True)),
            ],
        ),
        migrations.AddField("member", "trust_level", models.SmallIntegerField(editable=False, null=True)),
        migrations.AddField("topic", "view_count", models.BigIntegerField(editable=False, null=True)),
        migrations.AddField("topic", "total_likes", models.BigIntegerField(default=0, editable=False)),
        migrations.AddIndex("member", models.Index(fields=["trust_level"], name="pf_member_trust")),
        migrations.AddIndex(
            "topic",
            models.Index(fields=["imported"], condition=models.Q(view_count=None), name="pf_topic_no_views"),
        ),
        migrations.RunPython(restart_index_upgrade, migrations.RunPython.noop),
        migrations.RunSQL(_ADD_UP_LIKES, migrations.RunSQL.noop),
    ]
