"""Views that start topics, reply and tag."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter import posting
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.response_schemas import PostSerializer, TagResultSerializer, list_serializer
from postsfilter.api.serializers import (
    BulkTagChangeSerializer,
    NewReplySerializer,
    NewTopicSerializer,
    TagChangeSerializer,
    parse_path_id,
)
from postsfilter.models import Post
from postsfilter.posting.bulk_tagging import tag_result, tag_topics


class _CreatePostView(ApiView):
    def created(self, post: Post) -> Response:
        return Response(self.serialize([post])[0], 201)

    def replay(self, data: Any, status: int) -> Response:
        # The stored response is not reused, because the actor may have lost access to the post since.
        return self.created(self.guardian.get_post(data["id"]))


class TopicListView(_CreatePostView):
    @operation("create_topic", "Start a topic", "Topics", {201: PostSerializer}, NewTopicSerializer)
    def post(self, request: Request) -> Response:
        """Answers with its first post."""
        return self.created(posting.create_topic(self.guardian, **self.validate_body(NewTopicSerializer)))


class ReplyView(_CreatePostView):
    @operation("reply", "Reply", "Topics", {201: PostSerializer}, NewReplySerializer)
    def post(self, request: Request, id: str) -> Response:
        return self.created(posting.reply(self.guardian, parse_path_id(id), **self.validate_body(NewReplySerializer)))


class TopicTagsView(ApiView):
    @operation("tag_topic", "Tag a topic", "Topics", TagResultSerializer, TagChangeSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Where `replace` is given, `add` and `remove` are not applied."""
        tags = posting.tag_topic(self.guardian, parse_path_id(id), **self.validate_body(TagChangeSerializer))
        return Response(tag_result(parse_path_id(id), tags))


class BulkTopicTagsView(ApiView):
    @operation("tag_topics", "Tag many topics", "Topics", list_serializer(TagResultSerializer), BulkTagChangeSerializer)
    def post(self, request: Request) -> Response:
        """Each topic succeeds or fails on its own."""
        return Response({"results": tag_topics(self.guardian, **self.validate_body(BulkTagChangeSerializer))})
