// Testing, publishing and running. Each saves first, because the server acts on its own copy.
import { useRef, useState } from "react";
import { get, RequestError } from "../../api";
import type { Ask } from "../Dialog";
import { manualTrigger } from "../graph";
import { whetherToRelease, whetherToResume, whetherToTake, whichVersion } from "../questions";
import { placedText, postOnce, send, workflowRoute } from "../requests";
import type { Definition, Findings, Flaw, PostOutline, Run, Version, Workflow } from "../types";
import type { useDraft } from "./useDraft";
import { useRun } from "./useRun";

export type Published = Workflow & { notes: Flaw[] };

const POST_TRIGGERS = ["trigger:post_created", "trigger:starts_matching", "trigger:event"];

export const check = (definition: Definition) => send<Findings>("POST", "workflows/check/", { definition });

/** A control may show invalid text, which is on the screen but not in the draft. */
function refuseUntakenText(): void {
  const input = [...document.querySelectorAll("input")].find((each) => each.validity.customError);
  if (input) throw new Error(`Nothing was done, as a field was unfinished: ${input.validationMessage}`);
}

async function publishedDefinition(workflow: Workflow): Promise<Definition> {
  const { results } = await get<{ results: Version[] }>(`${workflowRoute}versions/`, {});
  return (results.find((each) => each.number === workflow.version) as Version).definition;
}

/** The post that a manual run would use, if it starts at a trigger with a query. */
async function postFor(definition: Definition): Promise<PostOutline | undefined> {
  const node = manualTrigger(definition);
  if (!node || !POST_TRIGGERS.includes(node.type)) return undefined;
  const { post, error } = await send<{ post?: PostOutline; error?: string }>("POST", "workflows/preview/", {
    node,
    timezone: definition.timezone,
  });
  if (!post) throw new Error(error ?? `No post matches the query of ${node.name}, so there is none to run on.`);
  return post;
}

export function useActions(draft: ReturnType<typeof useDraft>, ask: Ask, select: (name?: string) => void) {
  const { run, setRun, failure } = useRun();
  const [refusal, setRefusal] = useState<Error>();
  const [published, setPublished] = useState<Published>();
  const [isBusy, setBusy] = useState(false);
  const isActing = useRef(false);

  async function act(action: () => Promise<void>) {
    if (isActing.current) return;
    isActing.current = true;
    setBusy(true);
    setRefusal(undefined);
    setPublished(undefined);
    await action().catch(setRefusal);
    isActing.current = false;
    setBusy(false);
  }

  /** The action gets the workflow as it is now: another tab may have paused or published it. */
  const actOnDraft = (action: (workflow: Workflow) => Promise<unknown>) =>
    act(async () => {
      refuseUntakenText();
      if (!(await draft.save())) return;
      const workflow = await get<Workflow>(workflowRoute, {});
      if (workflow.revision !== draft.revision()) {
        throw new RequestError("The draft has been saved elsewhere, so this copy is out of date.", 409);
      }
      draft.setWorkflow(workflow);
      await action(workflow);
    });

  async function refuseErrors({ definition }: Workflow) {
    const [first, ...others] = (await check(definition)).errors;
    if (!first) return;
    select(first.node ?? undefined);
    throw new Error(
      `It cannot be published yet. ${placedText(first)}${others.length ? ` (${others.length} more)` : ""}`,
    );
  }

  async function publish({ revision }: Workflow, resume: boolean) {
    const answer = await send<Published>("POST", `${workflowRoute}publish/`, { revision, resume });
    draft.setWorkflow(answer);
    setPublished(answer);
    return answer;
  }

  const start = async ({ revision }: Workflow, options: object) =>
    setRun(await postOnce<Run>(`${workflowRoute}runs/`, { revision, ...options }));

  return {
    run,
    published,
    isBusy,
    refusal: refusal ?? failure,
    test: (until?: string) => actOnDraft((workflow) => start(workflow, { dry_run: true, draft: true, until })),
    publish: () =>
      actOnDraft(async (workflow) => {
        await refuseErrors(workflow);
        const choice = workflow.state === "paused" ? await ask(whetherToResume(workflow)) : "keep";
        if (choice) await publish(workflow, choice === "resume");
      }),
    runNow: () =>
      actOnDraft(async (workflow) => {
        const choice = workflow.has_unpublished_changes ? await ask(whichVersion(workflow)) : "published";
        if (!choice) return;
        if (choice === "draft") await refuseErrors(workflow);
        const post = await postFor(choice === "draft" ? workflow.definition : await publishedDefinition(workflow));
        if (post && !(await ask(whetherToTake(post)))) return;
        const { version } = choice === "draft" ? await publish(workflow, false) : workflow;
        await start(workflow, { version, post_id: post?.id });
      }),
    // Pausing is how a mistake is stopped, so it works even where the draft cannot be saved.
    setPaused: (isPaused: boolean) =>
      act(async () => {
        const held = isPaused ? 0 : (await get<Workflow>(workflowRoute, {})).queued_runs;
        if (held && !(await ask(whetherToRelease(held)))) return;
        const answer = await send<Workflow>("POST", `${workflowRoute}${isPaused ? "pause" : "resume"}/`);
        const { state, queued_runs, is_over_limit } = answer;
        draft.setWorkflow((old) => ({ ...old, state, queued_runs, is_over_limit }));
      }),
    cancel: () => act(async () => setRun(await send<Run>("POST", `runs/${run?.id}/cancel/`))),
  };
}
