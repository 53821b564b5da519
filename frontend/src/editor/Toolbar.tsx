import type { MouseEvent } from "react";
import { LooseInput } from "./fields/simple";
import { page } from "./requests";
import type { useActions } from "./state/useActions";
import type { useDraft } from "./state/useDraft";
import type { useHistory } from "./state/useHistory";

interface Props {
  history: ReturnType<typeof useHistory>;
  draft: ReturnType<typeof useDraft>;
  actions: ReturnType<typeof useActions>;
  onTidy: () => void;
}

export function Toolbar({ history, draft, actions, onTidy }: Props) {
  const { workflow, isSaved, failure } = draft;
  const isChanged = workflow.has_unpublished_changes || !isSaved;
  const isPaused = workflow.state === "paused";
  const rename = (name: string) => name.trim() && history.edit((old) => ({ ...old, name: name.trim() }), "name");
  const isRunning = Boolean(
    actions.run && !actions.run.dry_run && !actions.run.finished_at && actions.run.status !== "waiting",
  );
  // Not `disabled`, which would take the focus away. The first click's request may end before the second click.
  const acting = (action: () => void, isBlocked = false) => ({
    "aria-disabled": actions.isBusy || isBlocked,
    onClick: (event: MouseEvent) => !isBlocked && event.detail < 2 && action(),
  });
  return (
    <div className="editor-toolbar">
      <label className="visually-hidden" htmlFor="workflow-name">
        Workflow name
      </label>
      <LooseInput id="workflow-name" text={history.definition.name} onChange={rename} />
      <span className={`chip status-${workflow.state}`}>
        {workflow.state}
        {workflow.version && isChanged ? ", with changes" : ""}
      </span>
      <span className="muted grow" data-saving>
        {failure && !isSaved ? "Not saved" : isSaved ? "Saved" : "Saving…"}
      </span>
      <a href={page.history}>History</a>
      <button type="button" className="quiet" disabled={!history.canUndo} onClick={history.undo}>
        Undo
      </button>
      <button type="button" className="quiet" disabled={!history.canRedo} onClick={history.redo}>
        Redo
      </button>
      <button type="button" className="quiet" onClick={onTidy}>
        Tidy
      </button>
      <button type="button" title="Runs the draft, writing and sending nothing" {...acting(actions.test)}>
        Test
      </button>
      {workflow.version && (
        <>
          <button
            type="button"
            title={`Runs version ${workflow.version} for real`}
            {...acting(actions.runNow, isRunning)}
          >
            Run now
          </button>
          <button type="button" {...acting(() => actions.setPaused(!isPaused))}>
            {isPaused ? "Resume" : "Pause"}
          </button>
        </>
      )}
      <button type="button" className="primary" {...acting(actions.publish, !isChanged)}>
        Publish
      </button>
    </div>
  );
}
