"""This app comes before PostsFilter's, so these imports run while models are loading."""

from django.db import models

from postsfilter import Guardian, PostsFilter, posting, serialize_posts
from postsfilter.models import Post


class Report(models.Model):
    post = models.ForeignKey(Post, models.CASCADE)

    @classmethod
    def file(cls, user, title, text):
        return cls.objects.create(post=posting.create_topic(Guardian(user), title, text))

    @staticmethod
    def search(user, query):
        guardian = Guardian(user)
        return serialize_posts(PostsFilter(query, guardian).page().posts, guardian)
