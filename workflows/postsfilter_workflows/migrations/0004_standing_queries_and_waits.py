import django.db.models.deletion
from django.db import migrations, models

import postsfilter_workflows.models.pictures


class Migration(migrations.Migration):
    dependencies = [
        ("postsfilter", "0012_follows_scopes_and_chains"),
        ("postsfilter_workflows", "0003_automated_posts"),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", models.TextField()),
                ("member_ids", models.JSONField()),
                ("group_ids", models.JSONField()),
                ("allows_admins", models.BooleanField()),
                ("values", models.JSONField()),
                ("secret_mark", models.TextField()),
                ("notice_due", models.BooleanField(db_index=True, default=True)),
                ("is_approved", models.BooleanField(null=True)),
                ("decided_by", models.TextField(blank=True)),
                ("decided_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("post_id", models.BigIntegerField()),
                ("topic_id", models.BigIntegerField()),
                ("is_matching", models.BooleanField(default=True)),
                ("has_fired", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Picture",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        default=postsfilter_workflows.models.pictures.make_key, max_length=32, unique=True
                    ),
                ),
                ("png", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="noderun",
            name="wake_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="chain",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="run",
            name="enqueued_attempt",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="payload",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="started_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="trigger",
            name="error",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="trigger",
            name="failures",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="trigger",
            name="is_active",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="trigger",
            name="position",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="trigger",
            name="revision",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="trigger",
            name="state",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="trigger",
            name="type",
            field=models.TextField(default=""),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="workflow",
            name="alert_due",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="workflow",
            name="is_over_limit",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="workflow",
            name="last_notice_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="workflow",
            name="max_runs_per_hour",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="workflow",
            name="released_through",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="noderun",
            name="status",
            field=models.TextField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("waiting", "Waiting"),
                    ("success", "Success"),
                    ("error", "Error"),
                    ("cancelled", "Cancelled"),
                    ("skipped", "Skipped"),
                ],
                default="running",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="cause",
            field=models.TextField(
                choices=[
                    ("manual", "Manual"),
                    ("command", "Command"),
                    ("schedule", "Schedule"),
                    ("post", "Post"),
                    ("match", "Match"),
                    ("event", "Event"),
                    ("webhook", "Webhook"),
                    ("failure", "Failure"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="status",
            field=models.TextField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("waiting", "Waiting"),
                    ("success", "Success"),
                    ("error", "Error"),
                    ("cancelled", "Cancelled"),
                    ("skipped", "Skipped"),
                ],
                default="queued",
            ),
        ),
        migrations.AddIndex(
            model_name="noderun",
            index=models.Index(fields=["status", "wake_at"], name="pf_node_run_wake"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "cause"], name="pf_run_cause"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workflow", "status", "id"], name="pf_run_queue"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workflow", "started_at"], name="pf_run_started"),
        ),
        migrations.AddField(
            model_name="approval",
            name="node_run",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="approval", to="postsfilter_workflows.noderun"
            ),
        ),
        migrations.AddField(
            model_name="match",
            name="trigger",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="matches",
                to="postsfilter_workflows.trigger",
            ),
        ),
        migrations.AddField(
            model_name="picture",
            name="posts",
            field=models.ManyToManyField(related_name="+", to="postsfilter.post"),
        ),
        migrations.AddField(
            model_name="picture",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="pictures",
                to="postsfilter_workflows.run",
            ),
        ),
        migrations.AddIndex(
            model_name="match",
            index=models.Index(fields=["trigger", "topic_id"], name="pf_match_topic"),
        ),
        migrations.AddConstraint(
            model_name="match",
            constraint=models.UniqueConstraint(fields=("trigger", "post_id"), name="pf_match_once"),
        ),
    ]
