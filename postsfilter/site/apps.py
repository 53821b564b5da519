from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "postsfilter.site"
    label = "postsfilter_site"

    def ready(self) -> None:
        from postsfilter.auth import rate_limits
        from postsfilter.site.rate_counts import SharedCounter

        rate_limits.counter = SharedCounter()
