// Shown while no node is selected: the workflow's own settings, its problems and its versions.
import { get } from "../../api";
import { Labelled, Select } from "../fields/simple";
import { laidOut } from "../graph";
import { withLabels } from "../labels";
import { page, placedText, workflowRoute } from "../requests";
import { useAnswer } from "../state/useAnswer";
import type { Edit } from "../state/useHistory";
import type { Definition, Findings, Version, Workflow } from "../types";
import { isWarning } from "./Flaws";

const ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone").filter((zone) => zone !== "UTC")].map(
  (zone): [string, string] => [zone, zone],
);

export function TimeZoneField({ definition, edit }: { definition: Definition; edit: Edit }) {
  return (
    <Labelled id="timezone" label="Time zone of the workflow">
      <Select
        id="timezone"
        text={definition.timezone}
        options={ZONES}
        onChange={(timezone) => edit((old) => ({ ...old, timezone }))}
      />
    </Labelled>
  );
}

interface Props {
  workflow: Workflow;
  definition: Definition;
  findings: Findings;
  edit: Edit;
  onSelect: (name?: string) => void;
}

export function WorkflowPanel({ workflow, definition, findings, edit, onSelect }: Props) {
  const versions = useAnswer(
    `${workflow.version}`,
    () => get<{ results: Version[] }>(`${workflowRoute}versions/`, {}),
    0,
  );
  const problems = new Map(
    [...findings.errors, ...findings.notes.filter(isWarning)].map((flaw) => [placedText(flaw), flaw]),
  );
  return (
    <section className="panel" aria-label="Workflow">
      <div className="panel-form stack">
        <h2>Workflow</h2>
        <p className="muted">{definition.description || "Select a node to set it up."}</p>
        {definition.nodes.length > 0 &&
          [...problems].map(([text, flaw]) => (
            <button
              key={text}
              type="button"
              className={`problem ${flaw.level ?? "error"}`}
              onClick={() => onSelect(flaw.node ?? undefined)}
            >
              {text}
            </button>
          ))}
        {Object.entries(workflow.trigger_errors).map(([name, error]) => (
          <p key={name} className="problem error">
            The trigger “{name}” fails. {withLabels(error)}
          </p>
        ))}
        <TimeZoneField definition={definition} edit={edit} />
        <p className={workflow.is_over_limit ? "problem warning" : "muted"}>
          {workflow.max_runs_per_hour === null
            ? "Its triggers may start any number of runs."
            : `It ${workflow.is_over_limit ? "has paused" : "pauses"} at its limit of ${workflow.max_runs_per_hour.toLocaleString("en")} triggered runs an hour.`}{" "}
          <a href={page.history}>Change the limit, or see its queue</a>
        </p>
        <h3>Versions</h3>
        {!workflow.version && (
          <p className="muted">Publishing makes the first. Until then, its triggers do not fire.</p>
        )}
        <ul className="rows">
          {versions.answer?.results.map((version) => (
            <li key={version.number} className="row">
              <span className="grow">
                Version {version.number}{" "}
                {version.number === workflow.version && <span className="chip">published</span>}{" "}
                <span className="muted">
                  {new Date(version.created_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })}
                </span>
              </span>
              <button
                type="button"
                aria-label={`Restore version ${version.number}`}
                onClick={() => edit((old) => laidOut({ ...version.definition, name: old.name }))}
              >
                Restore
              </button>
            </li>
          ))}
        </ul>
      </div>
    </section>
  );
}
