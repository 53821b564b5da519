import { withLabels } from "./labels";
import { page } from "./requests";
import type { Run } from "./types";

const ENDINGS: Record<string, string> = {
  queued: "is waiting for a worker",
  running: "is running",
  waiting: "is waiting",
  success: "succeeded",
  error: "failed",
  cancelled: "was cancelled",
};

const SHOWN_CHARACTERS = 600;

const shortened = (text: string) => (text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);

export function RunBar({ run, onCancel }: { run: Run; onCancel: () => void }) {
  return (
    <p
      className={run.status === "error" ? "problem error" : run.note || run.waiting ? "problem warning" : "notice"}
      role="status"
    >
      The {run.dry_run ? "test" : "run"} {run.waiting ? `is ${run.status}. ${run.waiting}` : `${ENDINGS[run.status]}.`}{" "}
      {!run.dry_run && `It ${run.finished_at ? "ran" : "runs"} version ${run.version}. `}
      {shortened(withLabels(run.error ?? ""))}
      {run.dry_run && run.status === "success" && (run.note ?? "Nothing was written or sent.")}{" "}
      <a href={`${page.pages}runs/${run.id}/`}>See every item</a>{" "}
      {!run.finished_at && (
        <button type="button" className="quiet" onClick={onCancel}>
          Cancel
        </button>
      )}
    </p>
  );
}
