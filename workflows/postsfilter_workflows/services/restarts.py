"""Warning that a retry would use an outdated workflow or outdated posts, and starting a new run instead."""

from dataclasses import dataclass, field
from typing import Any

from postsfilter.db import write_transaction
from postsfilter.errors import Conflict
from postsfilter.language import quote
from postsfilter_workflows.definitions.definition import Definition, read_definition
from postsfilter_workflows.models import RETRYABLE, Run, Status
from postsfilter_workflows.runtime.post_reads import STALE_READ_MESSAGE, PostReads
from postsfilter_workflows.services import runs


@dataclass
class RetryAdvice:
    warnings: list[str] = field(default_factory=list)
    # What a new run would use, such as "version 3". It is empty if this run uses the same.
    newer_version: str = ""
    has_unpublished_changes: bool = False
    has_outdated_posts: bool = False


def retry_advice(run: Run) -> RetryAdvice:
    advice = RetryAdvice()
    if run.status == Status.SUCCESS or run.replaced_by_id:
        return advice
    kept_rows = run.nodes.filter(runs.KEPT_BY_RETRY)
    if STALE_READ_MESSAGE in run.error:
        advice.has_outdated_posts = True
    elif run.status in RETRYABLE and PostReads(*map(PostReads.from_node_run, kept_rows)).any_more_private():
        advice.has_outdated_posts = True
        advice.warnings.append(STALE_READ_MESSAGE)
    if run.workflow is None:
        return advice
    current, fields = _current_version(run)
    kept = f"This run keeps {f'version {run.version}' if run.version else 'the draft as it was'}, also when retried."
    changed = _changed_nodes(read_definition(run.definition), current)
    if changed or fields["version"] != run.version:
        advice.newer_version = f"version {fields['version']}" if fields["version"] else "the current draft"
        difference = f"differs in {', '.join(map(quote, changed))}" if changed else "is now published"
        advice.warnings.append(f"{kept} {advice.newer_version.capitalize()} {difference}.")
    if changed := _changed_nodes(current, read_definition(run.workflow.draft)):
        advice.has_unpublished_changes = True
        advice.warnings.append(
            f"The draft has changes in {', '.join(map(quote, changed))}. Neither a retry nor a new run uses them"
            " until they are published."
        )
    return advice


def repeat_warning(run: Run) -> str:
    """A warning that a new run would repeat this run's writes, or the empty string if there were none."""
    count = run.effects.count()
    times = "once" if count == 1 else f"{count:,} times"
    return f"This run has already posted, tagged or sent {times}, and a new run would do that again." if count else ""


def restart(run: Run, repeat_writes: bool = False) -> Run:
    """A new run for the same time and post, on the current version of `run.workflow`."""
    definition, fields = _current_version(run)
    if run.until:
        if run.until not in definition.by_name:
            raise Conflict(f"This run ended at {quote(run.until)}, and the workflow no longer has that node.")
        definition = definition.up_to(run.until)
        fields["until"] = run.until
    with write_transaction():
        replaced = runs.lock_retryable(run.pk)
        if (warning := repeat_warning(replaced)) and not repeat_writes:
            raise Conflict(f"{warning} Set repeat_writes to start it all the same.")
        trigger = definition.by_name.get(run.trigger_node)
        if trigger and trigger.type == read_definition(run.definition).by_name[run.trigger_node].type:
            fields |= {"trigger_node": run.trigger_node, "payload": run.payload}
        elif run.payload:
            raise Conflict(f"{quote(run.trigger_node)} started this run, and the workflow no longer has that trigger.")
        restarted = runs.start(definition, now=run.now, dry_run=run.dry_run, post_id=run.post_id, **fields)
        replaced.replaced_by = restarted
        replaced.save()
    return restarted


def _current_version(run: Run) -> tuple[Definition, dict[str, Any]]:
    """What a new run would use: the draft if this was a run of the draft, and otherwise the published version."""
    if run.workflow is None:
        return read_definition(run.definition), {}
    return runs.runnable(run.workflow, draft=run.version is None)


def _changed_nodes(old: Definition, new: Definition) -> list[str]:
    """The nodes of `old` that are gone, or have other settings or inputs. Moving one is no change."""

    def settings(definition: Definition, name: str) -> object:
        node = definition.by_name.get(name)
        return node and (node.model_dump(exclude={"position"}), definition.incoming(name))

    return [name for name in old.by_name if settings(old, name) != settings(new, name)]
