// Saving the draft. Until the server has it, a copy stays in the tab's storage, so that a reload loses nothing.
import { useCallback, useEffect, useRef, useState } from "react";
import { send, workflowRoute } from "../requests";
import type { Definition, Workflow } from "../types";

const PAUSE_MS = 500;
const STORAGE_KEY = `postsfilter:${workflowRoute}`;

interface Unsaved {
  definition: Definition;
  revision: number;
  isSaving: boolean;
}

/** Changes that this tab had not saved. They are stale where the draft has been saved elsewhere since. */
export function unsavedDraft(workflow: Workflow): { unsaved?: Definition; stale?: Definition } {
  const unsaved: Unsaved | null = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "null");
  const behind = workflow.revision - (unsaved?.revision ?? 0);
  return { [behind === 0 || (behind === 1 && unsaved?.isSaving) ? "unsaved" : "stale"]: unsaved?.definition };
}

export function useDraft(opened: Workflow, definition: Definition, isRestored: boolean) {
  const [workflow, setWorkflow] = useState(opened);
  const [saved, setSaved] = useState(isRestored ? undefined : definition);
  const [failure, setFailure] = useState<Error>();
  const latest = useRef({
    definition,
    saved,
    revision: opened.revision,
    isSaving: false,
    isComingBack: false,
    queue: Promise.resolve(true),
  }).current;
  latest.definition = definition;

  const keep = useCallback(() => {
    const { definition, revision, isSaving, saved } = latest;
    if (definition === saved) sessionStorage.removeItem(STORAGE_KEY);
    else sessionStorage.setItem(STORAGE_KEY, JSON.stringify({ definition, revision, isSaving }));
  }, [latest]);

  /** Saves are queued, as each needs the previous one's revision. Resolves to whether it worked. */
  const save = useCallback(() => {
    latest.queue = latest.queue.then(async () => {
      const { definition, revision } = latest;
      if (definition === latest.saved) return true;
      latest.isSaving = true;
      keep();
      try {
        const answer = await send<Workflow>("PUT", workflowRoute, { definition, revision });
        Object.assign(latest, { revision: answer.revision, saved: definition });
        setWorkflow(answer);
        setSaved(definition);
        setFailure(undefined);
        return true;
      } catch (error) {
        setFailure(error as Error);
        return false;
      } finally {
        latest.isSaving = false;
        keep();
      }
    });
    return latest.queue;
  }, [latest, keep]);

  useEffect(() => {
    keep();
    if (definition === latest.saved) return;
    const timer = setTimeout(save, PAUSE_MS);
    return () => clearTimeout(timer);
  }, [definition, latest, keep, save]);

  useEffect(() => {
    function warn(event: Event) {
      if (failure && latest.definition !== latest.saved && !latest.isComingBack) event.preventDefault();
    }
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [failure, latest]);

  return {
    workflow,
    setWorkflow,
    save,
    failure,
    isSaved: saved === definition,
    /** The revision on which the draft on the screen is based. */
    revision: () => latest.revision,
    /** The tab is about to leave and come back, as for a login, so its storage keeps the changes. */
    leave: () => Object.assign(latest, { isComingBack: true }),
  };
}
