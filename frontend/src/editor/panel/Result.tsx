import { get } from "../../api";
import { resultText } from "../canvas/NodeCard";
import { withLabels } from "../labels";
import { useAnswer } from "../state/useAnswer";
import type { NodeResult, Run } from "../types";

const SHOWN_CHARACTERS = 4000;

/** A text reads better without JSON's escapes. */
const shown = (json?: Record<string, unknown>) =>
  typeof json?.text === "string" ? json.text : (JSON.stringify(json, null, 2) ?? "");

/** What a node gave in the latest test or run. */
export function Result({ run, name, result }: { run: Run; name: string; result: NodeResult }) {
  const hasItems = Object.values(result.outputs).some(Boolean);
  const first = useAnswer(
    hasItems ? `${run.id} ${name}` : null,
    () => get<{ results: { json: Record<string, unknown> }[] }>(`runs/${run.id}/items/`, { node: name, limit: "1" }),
    0,
  );
  const lines = [...new Map(result.log.map((entry) => [entry.message, entry.level]))].slice(-20);
  return (
    <section className="preview stack tight" aria-label="Result">
      <h3>
        {run.dry_run ? "Test" : "Run"}: {resultText(result)}
      </h3>
      {lines.map(([message, level]) => (
        <p key={message} className={level === "info" ? "help" : `problem ${level}`}>
          {level === "info" ? message : withLabels(message)}
        </p>
      ))}
      {hasItems &&
        first.isCurrent &&
        (first.error ? (
          <p className="problem warning">{first.error}</p>
        ) : (
          <pre>{shown(first.answer?.results[0]?.json).slice(0, SHOWN_CHARACTERS)}</pre>
        ))}
    </section>
  );
}
