"""Marks the posts that earlier runs made, here or on Discourse, from the record that each write left."""

import json
from typing import Any

from django.db import migrations


def mark_posts(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    posts = apps.get_model("postsfilter", "Post").objects.using(alias)
    automated = apps.get_model("postsfilter", "AutomatedPost").objects.using(alias)
    effects = apps.get_model("postsfilter_workflows", "Effect").objects.using(alias)
    for effect in effects.filter(result__contains='"post_url"').iterator(chunk_size=50):
        result = json.loads(effect.result)
        if not {"id", "topic_id", "post_number", "post_url"} <= result.keys():
            continue
        if effect.note is None:
            marker, made = None, posts.filter(pk=result["id"])
        else:
            # The mirror may be of another forum, so the id is not enough. A post that was held for approval has none.
            marker, made = effect.key, posts.filter(raw__contains=f"<!-- postsfilter:{effect.key} -->")
            for column in ("topic_id", "id"):
                made = made if result[column] is None else made.filter(**{column: result[column]})
        if (post_id := made.order_by("id").values_list("id", flat=True).first()) is not None:
            automated.get_or_create(post_id=post_id, defaults={"marker": marker})


class Migration(migrations.Migration):
    dependencies = [
        ("postsfilter", "0009_everyday_filters"),
        ("postsfilter_workflows", "0002_reads_crashes_and_replacements"),
    ]
    operations = [migrations.RunPython(mark_posts, migrations.RunPython.noop)]
