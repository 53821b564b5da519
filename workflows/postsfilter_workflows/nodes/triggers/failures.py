"""The Run failed trigger. A failure is an event in the change log, so none is missed."""

from collections.abc import Iterator

from postsfilter.language import fold, quote
from postsfilter_workflows.delivery.links import page_url
from postsfilter_workflows.models import Run, Status, Workflow
from postsfilter_workflows.nodes import Context, Json, Names, NodeError, Review, TriggerOperation, Watch, parameter

RUN_FAILED = "run.failed"


class RunFailed(TriggerOperation):
    """One item, `{"run": {…}}`, with `id`, `workflow`, `workflow_id`, `cause`, `failed_nodes` and `url`. It leaves
    out the error, which can quote a private post.
    """

    cause = "failure"
    follows_log = True
    review_reads_forum = True

    workflows: Names = parameter([], "The names of the workflows to watch. Without any, all others.", widget="fixed")

    def review(self, review: Review) -> None:
        with review.catching("workflows"):
            self._find_workflows()

    def _find_workflows(self) -> list[int]:
        ids = dict(Workflow.objects.filter(key__in=map(fold, self.workflows)).values_list("key", "id"))
        for name in self.workflows:
            if fold(name) not in ids:
                raise NodeError(f"No workflow is called {quote(name)}.")
        return list(ids.values())

    def start(self, watch: Watch) -> None:
        # By id, so that it goes on watching a workflow that is renamed.
        watch.state["workflow_ids"] = self._find_workflows()

    def poll(self, watch: Watch) -> None:
        watched = watch.state["workflow_ids"]
        for event in watch.events:
            if event.type == RUN_FAILED and (not watched or event.after["workflow_id"] in watched):
                watch.fire(event.after | {"id": event.subject_id}, chain=event.chain)

    def run(self, context: Context) -> Iterator[Json]:
        if (failure := context.run.payload) is None:
            context.warn("No failure started this run, so the run itself stands in for one.")
            failure = describe_failure(context.run) | {"id": context.run.pk}
        yield {"run": failure | {"url": page_url("run", failure["id"])}}


def describe_failure(run: Run) -> Json:
    failed = list(run.nodes.filter(status=Status.ERROR).order_by("id").values_list("name", flat=True))
    return {
        "workflow": run.definition["name"],
        "workflow_id": run.workflow_id,
        "cause": run.cause,
        "failed_nodes": failed,
    }
