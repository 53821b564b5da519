import { page } from "./requests";
import type { Run } from "./types";

const ENDINGS: Record<string, string> = {
  queued: "is waiting for a worker",
  running: "is running",
  success: "succeeded",
  error: "failed",
  cancelled: "was cancelled",
};

export function RunBar({ run, onCancel }: { run: Run; onCancel: () => void }) {
  return (
    <p className={run.status === "error" ? "problem error" : "notice"} role="status">
      The {run.dry_run ? "test" : "run"} {ENDINGS[run.status]}. {run.error?.slice(0, 400)}
      {run.dry_run && run.status === "success" && "Nothing was written or sent."}{" "}
      <a href={`${page.pages}runs/${run.id}/`}>See every item</a>{" "}
      {!run.finished_at && (
        <button type="button" className="quiet" onClick={onCancel}>
          Cancel
        </button>
      )}
    </p>
  );
}
