// The status messages under the toolbar.
import { Failure } from "./Failure";
import { isWarning } from "./panel/Flaws";
import { RunBar } from "./RunBar";
import { placedText } from "./requests";
import type { Published, useActions } from "./state/useActions";
import type { useDraft } from "./state/useDraft";

interface Props {
  draft: ReturnType<typeof useDraft>;
  actions: ReturnType<typeof useActions>;
  /** Set if this tab has unsaved changes to an older revision of the draft. */
  onUseStale?: () => void;
}

function PublishingNotes({ published }: { published: Published }) {
  return (
    <section aria-label="Publishing" aria-live="polite">
      <p className="notice">
        Version {published.version} is published.{published.state === "paused" && " The workflow stays paused."}
      </p>
      {[...new Set(published.notes.filter(isWarning).map(placedText))].map((text) => (
        <p key={text} className="problem warning">
          {text}
        </p>
      ))}
    </section>
  );
}

export function Messages({ draft, actions, onUseStale }: Props) {
  return (
    <div className="editor-messages">
      {draft.failure && !draft.isSaved && (
        <Failure lead="Your changes are not saved." error={draft.failure} onLeave={draft.leave}>
          <button type="button" onClick={draft.save}>
            Try again
          </button>
        </Failure>
      )}
      {onUseStale && (
        <p className="notice">
          This is the newer draft. Your unsaved changes were made to an older one.{" "}
          <button type="button" onClick={onUseStale}>
            Use mine instead
          </button>
        </p>
      )}
      {actions.refusal && <Failure error={actions.refusal} onLeave={draft.leave} />}
      {actions.published?.revision === draft.workflow.revision && <PublishingNotes published={actions.published} />}
      {actions.run && <RunBar run={actions.run} onCancel={actions.cancel} />}
    </div>
  );
}
