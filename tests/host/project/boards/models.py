from django.conf import settings
from django.db import models
from django.utils import timezone


class Board(models.Model):
    title = models.TextField()
    is_public = models.BooleanField(default=False)
    groups = models.ManyToManyField("auth.Group")


class Label(models.Model):
    name = models.TextField()


class Thread(models.Model):
    board = models.ForeignKey(Board, models.CASCADE, null=True)
    subject = models.TextField()
    starter = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    started = models.DateTimeField(default=timezone.now)
    labels = models.ManyToManyField(Label)


class Message(models.Model):
    thread = models.ForeignKey(Thread, models.CASCADE)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    posted = models.DateTimeField(default=timezone.now)
    body = models.TextField()
    approved = models.BooleanField(default=True)
