"""The tools that write to the forum."""

from typing import Annotated

from pydantic import Field

from postsfilter import posting
from postsfilter.errors import InvalidInput, PostsFilterError
from postsfilter_reports.mcp.tools.base import ActorTools, to_json
from postsfilter_workflows.runtime import audience

Tags = Annotated[list[str] | None, Field(description="Names of tags.")]


class Writing(ActorTools):
    def create_post(
        self,
        raw: Annotated[str, Field(description="The text, as Markdown.")],
        topic_id: Annotated[int | None, Field(description="The topic to reply in.")] = None,
        title: Annotated[str | None, Field(description="Instead of topic_id: the title of a new topic.")] = None,
        category: Annotated[str | None, Field(description="The new topic's category.")] = None,
    ) -> str:
        """Reply in a topic, or start one. Everyone who can read that place sees the post, so never repeat in it what
        you have read in private. After a private read, a post for a wider audience may be refused.
        """
        if topic_id is None and title is not None:
            category_id = posting.find_category(self.guardian, category)
            if self.memory:
                self.memory.check_audience(audience.sources_of_category(category_id))
            post = posting.create_topic(self.guardian, title, raw, category=category_id)
        elif topic_id is not None and title is None and category is None:
            self._check_topic_audience(topic_id)
            post = posting.reply(self.guardian, topic_id, raw)
        else:
            raise InvalidInput("Give either topic_id, or title and category.")
        return to_json({"id": post.pk, "topic_id": post.topic_id, "post_url": post.url})

    def change_tags(
        self,
        topic_ids: Annotated[list[int], Field(min_length=1, max_length=100, description="The topics.")],
        add: Tags = None,
        remove: Tags = None,
        replace: Tags = None,
    ) -> str:
        """Add and remove tags or, with replace, set them. Each topic has its own result. A tag's name must not give
        away what you have read in private: after a private read, adding one for a wider audience may be refused.
        """
        if not (add or remove) and replace is None:
            raise InvalidInput("Give add, remove or replace.")
        change = {"add": add or (), "remove": remove or (), "replace": replace}
        results = []
        for topic_id in dict.fromkeys(topic_ids):
            try:
                if add or replace:
                    self._check_topic_audience(topic_id)
                results += posting.tag_topics(self.guardian, [topic_id], **change)
            except PostsFilterError as error:
                results.append(posting.tag_result(topic_id, None, str(error)))
        return to_json(results)

    def _check_topic_audience(self, topic_id: int) -> None:
        if self.memory:
            self.memory.check_audience(audience.sources_of_topic(self.guardian.get_topic(topic_id)))
