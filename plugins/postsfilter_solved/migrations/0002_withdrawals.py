import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("postsfilter", "0008_discourse"),
        ("postsfilter_solved", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="WithdrawnSolution",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "post",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="postsfilter.post"
                    ),
                ),
            ],
        ),
    ]
