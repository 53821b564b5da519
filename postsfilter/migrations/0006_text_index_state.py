from typing import Any

from django.db import migrations, models


def record_version(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    has_posts = apps.get_model("postsfilter", "Post").objects.using(alias).exists()
    apps.get_model("postsfilter", "TextIndex").objects.using(alias).create(version=1 if has_posts else 2)


class Migration(migrations.Migration):
    dependencies = [("postsfilter", "0005_more_permissions")]
    operations = [
        migrations.CreateModel(
            name="TextIndex",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveSmallIntegerField()),
                ("upgraded_through", models.BigIntegerField(null=True)),
            ],
        ),
        migrations.RunPython(record_version, migrations.RunPython.noop),
    ]
