from django.apps import AppConfig


class ReportsConfig(AppConfig):
    name = "postsfilter_reports"
    verbose_name = "PostsFilter: reports"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from postsfilter.extensions import registry
        from postsfilter_reports.nodes import agent, classify, report, research
        from postsfilter_reports.stored import triage, weekly

        for module in (agent, research, report):
            registry.add_node_type(module.NODE_TYPE)
        weekly.register(registry)
        # These are newer than the first release, so a plugin may have their names already.
        if classify.NODE_TYPE.name not in registry.node_types:
            registry.add_node_type(classify.NODE_TYPE)
            triage.register(registry)
