import { Labelled, LooseInput } from "../fields/simple";
import * as graph from "../graph";
import { page } from "../requests";
import type { Edit } from "../state/useHistory";
import type { Catalogue, Definition, Findings, Parameters, Run, WorkflowNode } from "../types";
import { Flaws, findingsWhere } from "./Flaws";
import { NodeSettings } from "./NodeSettings";
import { ParameterForm } from "./ParameterForm";
import { Preview } from "./Preview";
import { Result } from "./Result";
import { ScheduleForm } from "./ScheduleForm";
import { TimeZoneField } from "./WorkflowPanel";

interface Props {
  node: WorkflowNode;
  definition: Definition;
  catalogue: Catalogue;
  findings: Findings;
  run?: Run;
  edit: Edit;
  onSelect: (name: string) => void;
  onTest: () => void;
}

export function NodePanel({ node, definition, catalogue, findings, run, edit, onSelect, onTest }: Props) {
  const type = graph.typeOf(node, catalogue.nodeTypes);
  const operation = graph.operationOf(node, type);
  const parameters = node.parameters ?? {};
  const isSchedule = node.type === "trigger:schedule";
  const fields = isSchedule ? {} : (operation?.schema.properties ?? {});
  const own = findingsWhere(findings, (flaw) => flaw.node === node.name);
  const strays = Object.keys(parameters).filter(
    (name) => operation && name !== "operation" && !(name in operation.schema.properties),
  );
  const result = run?.nodes[node.name];
  const hasPreview = isSchedule || "memory_cap_mb" in fields;

  const setParameters = (changed: Parameters, key: string) =>
    edit((old) => graph.changeNode(old, node.name, { parameters: changed }), `${node.name} ${key}`);
  const setParameter = (name: string, value: unknown) =>
    setParameters(JSON.parse(JSON.stringify({ ...parameters, [name]: value })), name);

  function rename(typed: string) {
    if (!typed.trim() || typed.trim() === node.name) return;
    const name = graph.freeName(definition, typed.trim().slice(0, 90));
    edit((old) => graph.renameNode(old, node.name, name, catalogue.nodeTypes));
    onSelect(name);
  }

  return (
    <section className="panel" aria-label="Node">
      <div className="panel-form stack tight">
        <div className="row">
          <h2 className="grow">{type ? graph.labelOf(type, operation) : node.type}</h2>
          <button type="button" onClick={onTest}>
            Test up to here
          </button>
          <button type="button" className="danger" onClick={() => edit((old) => graph.remove(old, [node.name]))}>
            Delete
          </button>
        </div>
        <Labelled id="node-name" label="Name">
          <LooseInput id="node-name" text={node.name} onDone={rename} />
        </Labelled>
        <Flaws findings={findingsWhere(own, (flaw) => !(flaw.field && flaw.field in fields))} />
        {strays.map((name) => (
          <button key={name} type="button" onClick={() => setParameter(name, undefined)}>
            Remove the unknown parameter {name}
          </button>
        ))}
        {isSchedule && (
          <ScheduleForm parameters={parameters} onChange={(changed) => setParameters(changed, "schedule")} />
        )}
        {isSchedule && <TimeZoneField definition={definition} edit={edit} />}
        {node.type === "trigger:webhook" && (
          <p className="notice">
            Once this is published, POST JSON to <code>{page.webhook}</code> with the header{" "}
            <code>Authorization: Bearer SECRET</code>.
          </p>
        )}
        {operation && !isSchedule && (
          <ParameterForm
            operation={operation}
            parameters={parameters}
            findings={own}
            filters={catalogue.filters}
            onChange={setParameter}
          />
        )}
        <NodeSettings node={node} definition={definition} types={catalogue.nodeTypes} edit={edit} />
      </div>
      {(hasPreview || result) && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and holds nothing else that takes the focus
        <div className="panel-side stack" tabIndex={0}>
          {hasPreview && <Preview node={node} timezone={definition.timezone} />}
          {run && result && <Result run={run} name={node.name} result={result} />}
        </div>
      )}
    </section>
  );
}
