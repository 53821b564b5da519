from django.db import models

from postsfilter.plugins import parse_integer


class Plugin(models.Model):
    version = models.TextField()

    def number(self):
        return parse_integer(self.version)
