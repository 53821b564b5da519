import { LooseInput } from "./fields/simple";
import type { useDraft } from "./state/useDraft";
import type { useHistory } from "./state/useHistory";

interface Props {
  history: ReturnType<typeof useHistory>;
  draft: ReturnType<typeof useDraft>;
  onTidy: () => void;
  onTest: () => void;
  onRun: () => void;
  onChangeState: (action: "publish" | "pause" | "resume") => void;
}

export function Toolbar({ history, draft, onTidy, onTest, onRun, onChangeState }: Props) {
  const { workflow, isSaved, failure } = draft;
  const isChanged = workflow.has_unpublished_changes || !isSaved;
  const isPaused = workflow.state === "paused";
  const rename = (name: string) => name.trim() && history.edit((old) => ({ ...old, name: name.trim() }), "name");
  return (
    <div className="editor-toolbar nokey">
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
      <button type="button" className="quiet" disabled={!history.canUndo} onClick={history.undo}>
        Undo
      </button>
      <button type="button" className="quiet" disabled={!history.canRedo} onClick={history.redo}>
        Redo
      </button>
      <button type="button" className="quiet" onClick={onTidy}>
        Tidy
      </button>
      <button type="button" title="Runs the draft, writing and sending nothing" onClick={onTest}>
        Test
      </button>
      {workflow.version && (
        <>
          <button type="button" title="Runs the published version for real" onClick={onRun}>
            Run now
          </button>
          <button type="button" onClick={() => onChangeState(isPaused ? "resume" : "pause")}>
            {isPaused ? "Resume" : "Pause"}
          </button>
        </>
      )}
      <button type="button" className="primary" disabled={!isChanged} onClick={() => onChangeState("publish")}>
        Publish
      </button>
    </div>
  );
}
