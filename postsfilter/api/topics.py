"""Starting topics, replying, and tagging."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter import posting
from postsfilter.api import shapes
from postsfilter.api.base import ApiView, path_id
from postsfilter.api.openapi import operation
from postsfilter.api.parameters import BulkTagChange, NewReply, NewTopic, TagChange
from postsfilter.models import Post
from postsfilter.posting.bulk_tagging import tag_result, tag_topics

_TAGS = ["Topics"]
_CREATED = {201: shapes.POST}


class _CreatesPost(ApiView):
    def created(self, post: Post) -> Response:
        return Response(self.serialized([post])[0], 201)

    def replay(self, data: Any, status: int) -> Response:
        return self.created(self.guardian.get_post(data["id"]))


class TopicList(_CreatesPost):
    @operation("create_topic", "Start a topic", _TAGS, request=NewTopic, responses=_CREATED)
    def post(self, request: Request) -> Response:
        """Answers with its first post."""
        return self.created(posting.create_topic(self.guardian, **self.body(NewTopic)))


class Replies(_CreatesPost):
    @operation("reply", "Reply", _TAGS, request=NewReply, responses=_CREATED)
    def post(self, request: Request, id: str) -> Response:
        return self.created(posting.reply(self.guardian, path_id(id), **self.body(NewReply)))


class TopicTags(ApiView):
    @operation("tag_topic", "Tag a topic", _TAGS, request=TagChange, responses={200: shapes.TAG_RESULT})
    def post(self, request: Request, id: str) -> Response:
        """Where `replace` is given, `add` and `remove` are not applied."""
        return Response(tag_result(path_id(id), posting.tag_topic(self.guardian, path_id(id), **self.body(TagChange))))


class BulkTopicTags(ApiView):
    @operation(
        "tag_topics",
        "Tag many topics",
        _TAGS,
        request=BulkTagChange,
        responses={200: shapes.record(results=shapes.many(shapes.TAG_RESULT))},
    )
    def post(self, request: Request) -> Response:
        """Each topic succeeds or fails on its own."""
        return Response({"results": tag_topics(self.guardian, **self.body(BulkTagChange))})
