from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "postsfilter.site"
    label = "postsfilter_site"
