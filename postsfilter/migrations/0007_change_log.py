import uuid

import django.core.serializers.json
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("postsfilter", "0006_text_index_state"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChangeLog",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_position", models.BigIntegerField(default=0)),
                ("pruned_through", models.BigIntegerField(default=0)),
                ("epoch", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="ConsumerCursor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("position", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="TaskState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(unique=True)),
                ("due_at", models.DateTimeField()),
                ("failures", models.IntegerField(default=0)),
                ("error", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="forum",
            name="live_source",
            field=models.TextField(db_default="", default="", editable=False),
        ),
        migrations.AlterField(
            model_name="group",
            name="visibility",
            field=models.TextField(
                choices=[
                    ("everyone", "Everyone"),
                    ("logged_in", "Logged In"),
                    ("members", "Members"),
                    ("staff", "Staff"),
                    ("admins", "Admins"),
                    ("nobody", "Nobody"),
                ],
                default="everyone",
            ),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField(null=True, unique=True)),
                ("transaction", models.CharField(max_length=32)),
                ("type", models.TextField()),
                ("topic_id", models.BigIntegerField(null=True)),
                ("post_id", models.BigIntegerField(null=True)),
                ("subject_id", models.BigIntegerField(null=True)),
                ("actor", models.TextField(blank=True)),
                ("actor_id", models.BigIntegerField(null=True)),
                ("origin", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("before", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ("after", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["transaction", "id"], name="pf_event_transaction"),
                    models.Index(fields=["type", "position"], name="pf_event_type"),
                    models.Index(
                        condition=models.Q(("post_id__isnull", False)), fields=["post_id"], name="pf_event_post"
                    ),
                    models.Index(
                        condition=models.Q(("post_id__isnull", True)), fields=["topic_id"], name="pf_event_topic"
                    ),
                ],
            },
        ),
    ]
