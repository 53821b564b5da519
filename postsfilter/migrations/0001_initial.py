import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import postsfilter.conf


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Forum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("login_required", models.BooleanField(default=False)),
                ("is_demo", models.BooleanField(default=False, editable=False)),
                ("imported_at", models.DateTimeField(editable=False, null=True)),
                ("as_of", models.DateTimeField(editable=False, null=True)),
                ("exported_at", models.DateTimeField(editable=False, null=True)),
                ("index_language", models.TextField(default=postsfilter.conf.language, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("imported", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False)),
                ("key", models.TextField(db_index=True, editable=False)),
                ("name", models.TextField()),
                (
                    "visibility",
                    models.TextField(
                        choices=[
                            ("everyone", "Everyone"),
                            ("logged_in", "Logged In"),
                            ("members", "Members"),
                            ("staff", "Staff"),
                            ("admins", "Admins"),
                        ],
                        default="everyone",
                    ),
                ),
                ("whispers", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("imported", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False)),
                ("key", models.TextField(db_index=True, editable=False)),
                ("name", models.TextField()),
                ("readers", models.JSONField(blank=True, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Category",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("imported", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False)),
                ("name", models.TextField()),
                ("slug", models.TextField(blank=True)),
                ("readers", models.JSONField(blank=True, null=True)),
                ("writers", models.JSONField(blank=True, null=True)),
                (
                    "parent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="children",
                        to="postsfilter.category",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "categories",
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("imported", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False)),
                ("key", models.TextField(db_index=True, editable=False)),
                ("username", models.TextField()),
                ("name", models.TextField(blank=True)),
                ("admin", models.BooleanField(default=False)),
                ("moderator", models.BooleanField(default=False)),
                ("system", models.BooleanField(default=False, editable=False)),
                (
                    "user",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="postsfilter_member",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.TextField(blank=True)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("key_start", models.TextField(editable=False)),
                ("built_in", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="postsfilter_tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to="postsfilter.member",
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "group",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="postsfilter.group"
                    ),
                ),
                ("member", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="postsfilter.member")),
            ],
        ),
        migrations.AddField(
            model_name="group",
            name="members",
            field=models.ManyToManyField(
                related_name="groups", through="postsfilter.Membership", to="postsfilter.member"
            ),
        ),
        migrations.CreateModel(
            name="SavedFilter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(db_index=True, editable=False)),
                ("name", models.TextField()),
                ("query", models.TextField(blank=True)),
                ("shared", models.BooleanField(default=False)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="saved_filters",
                        to="postsfilter.member",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TagSynonym",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField(db_index=True, editable=False)),
                ("name", models.TextField()),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="synonyms", to="postsfilter.tag"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("imported", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("local_fields", models.JSONField(editable=False, null=True)),
                ("title", models.TextField()),
                ("slug", models.TextField()),
                (
                    "kind",
                    models.TextField(
                        choices=[("regular", "Regular"), ("draft", "Draft"), ("message", "Message")], default="regular"
                    ),
                ),
                ("closed", models.BooleanField(default=False)),
                ("archived", models.BooleanField(default=False)),
                (
                    "close_reason",
                    models.TextField(
                        choices=[
                            ("completed", "Completed"),
                            ("not_planned", "Not Planned"),
                            ("duplicate", "Duplicate"),
                            ("reopened", "Reopened"),
                        ],
                        null=True,
                    ),
                ),
                ("listed", models.BooleanField(default=True)),
                ("reply_count", models.IntegerField(default=0, editable=False)),
                ("participant_count", models.IntegerField(default=0, editable=False)),
                ("open_post_count", models.IntegerField(editable=False, null=True)),
                ("first_activity_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("last_activity_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("last_edit_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("most_likes", models.BigIntegerField(default=0, editable=False)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="topics",
                        to="postsfilter.member",
                    ),
                ),
                (
                    "category",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="topics",
                        to="postsfilter.category",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TagChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("added", models.BooleanField()),
                ("tag", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="postsfilter.tag")),
                (
                    "topic",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="postsfilter.topic"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Post",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("imported", models.BooleanField(default=False, editable=False)),
                ("deleted", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("local_fields", models.JSONField(editable=False, null=True)),
                ("number", models.BigIntegerField()),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("whisper", models.BooleanField(default=False)),
                ("hidden", models.BooleanField(default=False)),
                ("like_count", models.BigIntegerField(default=0)),
                ("score", models.FloatField(default=0)),
                ("reply_to", models.BigIntegerField(null=True)),
                ("raw", models.TextField()),
                ("cooked", models.TextField()),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="posts",
                        to="postsfilter.member",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="posts",
                        to="postsfilter.topic",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TopicTag",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "tag",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="postsfilter.tag"
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="postsfilter.topic"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="topic",
            name="tags",
            field=models.ManyToManyField(related_name="topics", through="postsfilter.TopicTag", to="postsfilter.tag"),
        ),
        migrations.AddIndex(
            model_name="member",
            index=models.Index(condition=models.Q(("system", True)), fields=["id"], name="pf_member_system"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("group", "member"), name="pf_membership_once"),
        ),
        migrations.AddConstraint(
            model_name="savedfilter",
            constraint=models.UniqueConstraint(fields=("owner", "key"), name="pf_saved_own_name"),
        ),
        migrations.AddConstraint(
            model_name="savedfilter",
            constraint=models.UniqueConstraint(
                condition=models.Q(("shared", True)), fields=("key",), name="pf_saved_shared_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="tagchange",
            constraint=models.UniqueConstraint(fields=("topic", "tag"), name="pf_tag_change_once"),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("deleted", False)), fields=["created_at", "id"], name="pf_post_created"
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("deleted", False)), fields=["updated_at", "id"], name="pf_post_updated"
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("deleted", False)), fields=["like_count", "created_at", "id"], name="pf_post_likes"
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                fields=[
                    "topic",
                    "created_at",
                    "id",
                    "author",
                    "number",
                    "like_count",
                    "updated_at",
                    "whisper",
                    "hidden",
                    "deleted",
                ],
                name="pf_post_topic",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                fields=[
                    "author",
                    "created_at",
                    "id",
                    "topic",
                    "number",
                    "like_count",
                    "updated_at",
                    "whisper",
                    "hidden",
                    "deleted",
                ],
                name="pf_post_author",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("deleted", False), models.Q(("whisper", True), ("hidden", True), _connector="OR")),
                fields=["whisper", "hidden", "author", "topic", "deleted"],
                name="pf_post_withheld",
            ),
        ),
        migrations.AddIndex(
            model_name="post",
            index=models.Index(
                condition=models.Q(("reply_to__isnull", False)), fields=["topic", "reply_to"], name="pf_post_replies"
            ),
        ),
        migrations.AddConstraint(
            model_name="post",
            constraint=models.UniqueConstraint(fields=("topic", "number"), name="pf_post_number_once"),
        ),
        migrations.AddIndex(
            model_name="topictag",
            index=models.Index(fields=["tag", "topic"], name="pf_tag_topics"),
        ),
        migrations.AddConstraint(
            model_name="topictag",
            constraint=models.UniqueConstraint(fields=("topic", "tag"), name="pf_topic_tag_once"),
        ),
        migrations.AddIndex(
            model_name="topic",
            index=models.Index(fields=["category", "last_activity_at"], name="pf_topic_category"),
        ),
        migrations.AddIndex(
            model_name="topic",
            index=models.Index(fields=["created_at", "id"], name="pf_topic_created"),
        ),
    ]
