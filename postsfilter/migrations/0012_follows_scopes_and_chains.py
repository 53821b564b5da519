import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("postsfilter", "0011_dashboard_choices"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="apitoken",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="last_used_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="apitoken",
            name="scopes",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="automatedpost",
            name="chain",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="event",
            name="chain",
            field=models.JSONField(null=True),
        ),
        migrations.CreateModel(
            name="Follow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("kind", models.TextField(choices=[("feed", "Feed"), ("daily", "Daily"), ("weekly", "Weekly")])),
                ("site_url", models.TextField(blank=True)),
                ("address", models.TextField(blank=True)),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
                ("seen_ids", models.JSONField(default=list)),
                ("seen_since", models.DateTimeField(null=True)),
                (
                    "saved_filter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="postsfilter.savedfilter"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "saved_filter", "kind"), name="pf_follow_once")
                ],
            },
        ),
    ]
