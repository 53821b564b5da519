"""Views that list, read and start topics, reply and tag."""

from dataclasses import asdict
from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from postsfilter import posting
from postsfilter.api.base import ApiView
from postsfilter.api.openapi import operation
from postsfilter.api.response_schemas import (
    PostSerializer,
    TagResultSerializer,
    ThreadSerializer,
    TopicPageSerializer,
    list_serializer,
)
from postsfilter.api.serializers import (
    BulkTagChangeSerializer,
    ListParamsSerializer,
    NewReplySerializer,
    NewTopicSerializer,
    PageParamsSerializer,
    TagChangeSerializer,
    parse_path_id,
)
from postsfilter.models import Post
from postsfilter.posting.bulk_tagging import tag_result, tag_topics
from postsfilter.query.matching_topics import MatchingTopics
from postsfilter.results.topics import read_thread, serialize_topics


class _CreatePostView(ApiView):
    def created(self, post: Post) -> Response:
        return Response(self.serialize([post])[0], 201)

    def replay(self, data: Any, status: int) -> Response:
        # The stored response is not reused, because the actor may have lost access to the post since.
        return self.created(self.guardian.get_post(data["id"]))


class TopicListView(_CreatePostView):
    params_serializer = ListParamsSerializer

    @operation("list_topics", "List topics", "Topics", TopicPageSerializer)
    def get(self, request: Request) -> Response:
        """The topics that have a match, in the order of each one's first. `limit` and `max_results` count topics."""
        page = MatchingTopics(self.posts_filter).page(self.params["limit"], self.params.get("cursor"))
        base_url = request.build_absolute_uri("/")
        body = {
            "results": serialize_topics(page.topics, self.posts_filter, default_base_url=base_url, **self.body_options),
            "next": self.page_url(page.next_cursor),
            "warnings": [asdict(warning) for warning in self.posts_filter.warnings],
        }
        return Response(body | self.searched_query)

    @operation("create_topic", "Start a topic", "Topics", {201: PostSerializer}, NewTopicSerializer)
    def post(self, request: Request) -> Response:
        """Answers with its first post."""
        return self.created(posting.create_topic(self.guardian, **self.validate_body(NewTopicSerializer)))


class TopicDetailView(ApiView):
    params_serializer = PageParamsSerializer

    @operation("get_topic", "Get a topic and its posts", "Topics", ThreadSerializer)
    def get(self, request: Request, id: str) -> Response:
        """The posts are in order of number. Follow `next` until it is null."""
        size, cursor, base_url = self.params["limit"], self.params.get("cursor"), request.build_absolute_uri("/")
        page = read_thread(self.guardian, parse_path_id(id), size, cursor, default_base_url=base_url)
        results = self.serialize(page.posts, **self.body_options)
        return Response({"topic": page.topic, "results": results, "next": self.page_url(page.next_cursor)})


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
