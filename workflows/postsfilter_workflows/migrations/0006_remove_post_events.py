from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("postsfilter_workflows", "0005_triggers_on_the_log")]

    operations = [
        migrations.DeleteModel(name="PostEvent"),
        migrations.RemoveField(model_name="trigger", name="on_imports"),
        migrations.RemoveField(model_name="trigger", name="on_posts"),
    ]
