"""Solutions and assignments."""

from tests.discourse.server.changes.base import Base
from tests.discourse.server.schema import SMALL_ACTION, SYSTEM, WHISPER
from tests.discourse.server.store import atomic

_SOLVED, _ANSWERS = "discourse_solved_solved_topics", "discourse_solved_topic_answers"


class PluginChanges(Base):
    @atomic
    def accept(self, post):
        """An earlier solution is replaced without a webhook, unless the site allows several."""
        topic = self.get("posts", post)["topic_id"]
        allows_several = self.dialect.solved_answers_table and self.settings["solved_allow_multiple_solutions"]
        kept = [other for other in self.answers_of(topic) if allows_several and other != post]
        self._store_answers(topic, [*kept, post])
        self._emit_post("accepted_solution", post, "solved")

    @atomic
    def unaccept(self, post):
        if self._remove_answer(self.get("posts", post)):
            self._emit_post("unaccepted_solution", post, "solved")

    def _remove_answer(self, post):
        answers = self.answers_of(post["topic_id"])
        if post["id"] in answers:
            self._store_answers(post["topic_id"], [other for other in answers if other != post["id"]])
        return post["id"] in answers

    def _store_answers(self, topic, post_ids):
        for solved in self.where(_SOLVED, topic_id=topic):
            self.delete(_ANSWERS, solved_topic_id=solved["id"])
        self.delete(_SOLVED, topic_id=topic)
        if post_ids:
            solved_id = self.insert(_SOLVED, topic_id=topic, answer_post_id=post_ids[0])
            for post in post_ids:
                self.insert(_ANSWERS, solved_topic_id=solved_id, answer_post_id=post)

    @atomic
    def assign(self, topic, user=None, group=None, post=None, by=SYSTEM):
        """Assign the topic, or one of its posts, to a user or a group."""
        kind, assignee = ("Group", self.group(group)) if user is None else ("User", self.user(user))
        target = _target(topic, post)
        action_code = "reassigned" if self.find("assignments", active=True, **target) else "assigned"
        self.delete("assignments", **target)
        columns = {"assigned_to_type": kind, "assigned_to_id": assignee["id"], **target}
        assignment = self.insert("assignments", topic_id=topic, assigned_by_user_id=self.user(by)["id"], **columns)
        self._add_assignment_notice(topic, action_code + ("_group" if user is None else ""), by)
        self._emit_assignment("assigned", self.get("assignments", assignment), by)

    @atomic
    def unassign(self, topic, post=None, by=SYSTEM):
        if assignment := self.find("assignments", **_target(topic, post)):
            self.delete("assignments", **_target(topic, post))
            self._add_assignment_notice(topic, "unassigned", by)
            self._emit_assignment("unassigned", assignment, by)

    def _add_assignment_notice(self, topic, action_code, by):
        self._add_notice(topic, action_code, by, SMALL_ACTION if self.settings["assigns_public"] else WHISPER)

    def _emit_assignment(self, event, assignment, by):
        by, topic = self.user(by), self.get("topics", assignment["topic_id"])
        assignee_id = assignment["assigned_to_id"]
        if assignment["assigned_to_type"] == "User":
            fields = {"to_id": assignee_id, "to_username": self.user(assignee_id)["username"]}
        else:
            fields = {"to_group_id": assignee_id, "to_group_name": self.group(assignee_id)["name"]}
        fields |= {"by_id": by["id"], "by_username": by["username"]}
        payload = {"type": event, "topic_id": topic["id"], "topic_title": topic["title"]}
        self._emit("assign", event, payload | {f"{event}_{name}": value for name, value in fields.items()})


def _target(topic, post):
    return {"target_type": "Topic", "target_id": topic} if post is None else {"target_type": "Post", "target_id": post}
