import { useEffect, useState } from "react";
import { get } from "../api";
import { Canvas } from "./canvas/Canvas";
import { Palette } from "./canvas/Palette";
import * as graph from "./graph";
import { NodePanel } from "./panel/NodePanel";
import { WorkflowPanel } from "./panel/WorkflowPanel";
import { RunBar } from "./RunBar";
import { placedText, send, workflowRoute } from "./requests";
import { Paths, pathsFor } from "./state/paths";
import { useAnswer } from "./state/useAnswer";
import { useDraft } from "./state/useDraft";
import { useHistory } from "./state/useHistory";
import { useRun } from "./state/useRun";
import { Toolbar } from "./Toolbar";
import type { Catalogue, Definition, Findings, NodeType, Operation, Parameters, Run, Workflow } from "./types";

interface Props {
  opened: Workflow;
  unsaved?: Definition;
  stale?: Definition;
  catalogue: Catalogue;
}

const WRITE_TEXT = ["action:template", "action:ai_agent", "action:research", "action:report"];

function useUndoKeys(undo: () => void, redo: () => void) {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const key = event.key.toLowerCase();
      const isTyping = (event.target as Element).closest("input:not([type=checkbox]), .cm-editor");
      if (isTyping || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
      event.preventDefault();
      (key === "y" || event.shiftKey ? redo : undo)();
    }
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, [undo, redo]);
}

/** So that the usual next step works without being typed. */
function firstParameters(type: NodeType, operation: Operation, afterTemplate: boolean): Parameters {
  const text = Object.entries(operation.schema.properties).find(([, schema]) => schema.widget === "markdown")?.[0];
  return {
    ...(operation.name && { operation: operation.name }),
    ...(type.type === "trigger:schedule" && { cron: "0 9 * * mon" }),
    ...(text && afterTemplate && { [text]: "{{ json.text }}" }),
  };
}

export function Editor({ opened, unsaved, stale, catalogue }: Props) {
  const history = useHistory(() => unsaved ?? graph.laidOut(opened.definition));
  const { definition, edit } = history;
  const draft = useDraft(opened, definition, Boolean(unsaved));
  const [selected, select] = useState<string>();
  const [tidyings, setTidyings] = useState(0);
  const [refusal, setRefusal] = useState("");
  const [run, setRun] = useRun();
  useUndoKeys(history.undo, history.redo);

  const meaning = JSON.stringify({
    ...definition,
    nodes: definition.nodes.map((each) => ({ ...each, position: undefined })),
  });
  const check = () => send<Findings>("POST", "workflows/check/", { definition });
  const findings = useAnswer(meaning, check).answer ?? { errors: [], notes: [] };
  const samples = useAnswer(
    `${run?.finished_at}`,
    () => get<Record<string, unknown>>(`${workflowRoute}samples/`, {}),
    0,
  );
  const node = definition.nodes.find((each) => each.name === selected);

  function add(type: NodeType, operation: Operation) {
    const after = graph.isTrigger(type.type) ? undefined : (node ?? definition.nodes.at(-1));
    const name = graph.freeName(definition, operation.name === "list" ? `${type.label}s` : type.label);
    const parameters = firstParameters(type, operation, WRITE_TEXT.includes(after?.type ?? ""));
    edit((old) => graph.addNode(old, { name, type: type.type, parameters }, after));
    select(name);
  }

  /** The server acts on its own copy, so the draft is saved first. */
  async function act(action: () => Promise<void>) {
    setRefusal("");
    if (await draft.save()) await action().catch((error: Error) => setRefusal(error.message));
  }

  const start = (body: object) => act(async () => setRun(await send<Run>("POST", `${workflowRoute}runs/`, body)));
  const test = (until?: string) => start({ dry_run: true, draft: true, until });
  const changeState = (action: string) =>
    act(async () => {
      const [first, ...others] = action === "publish" ? (await check()).errors : [];
      if (!first) return draft.setWorkflow(await send<Workflow>("POST", `${workflowRoute}${action}/`));
      select(first.node ?? undefined);
      setRefusal(`It cannot be published yet. ${placedText(first)}${others.length ? ` (${others.length} more)` : ""}`);
    });

  function onTidy() {
    edit(graph.tidy);
    setTidyings(tidyings + 1);
  }

  return (
    <>
      <Toolbar
        history={history}
        draft={draft}
        onTidy={onTidy}
        onTest={() => test()}
        onRun={() => start({})}
        onChangeState={changeState}
      />
      <div className="editor-messages nokey">
        {draft.failure && !draft.isSaved && (
          <p className="problem error" role="alert">
            Your changes are not saved. {draft.failure}{" "}
            <button type="button" onClick={draft.save}>
              Try again
            </button>{" "}
            <button type="button" onClick={() => location.reload()}>
              Reload
            </button>
          </p>
        )}
        {stale && !history.canUndo && (
          <p className="notice">
            This is the newer draft. Your unsaved changes were made to an older one.{" "}
            <button type="button" onClick={() => edit(() => stale)}>
              Use mine instead
            </button>
          </p>
        )}
        {refusal && (
          <p className="problem error" role="alert">
            {refusal}
          </p>
        )}
        {run && (
          <RunBar
            run={run}
            onCancel={() => act(async () => setRun(await send<Run>("POST", `runs/${run.id}/cancel/`)))}
          />
        )}
      </div>
      <div className="editor-body">
        <Palette types={catalogue.nodeTypes} onAdd={add} />
        <div className="canvas">
          <Canvas
            definition={definition}
            types={catalogue.nodeTypes}
            errors={findings.errors}
            run={run}
            selected={node?.name}
            fitKey={`${definition.nodes.length} ${tidyings}`}
            onSelect={select}
            edit={edit}
          />
        </div>
        {node ? (
          <Paths value={pathsFor(definition, node.name, samples.answer ?? {})}>
            <NodePanel
              key={node.name}
              node={node}
              definition={definition}
              catalogue={catalogue}
              findings={findings}
              run={run}
              edit={edit}
              onSelect={select}
              onTest={() => test(node.name)}
            />
          </Paths>
        ) : (
          <WorkflowPanel
            workflow={draft.workflow}
            definition={definition}
            findings={findings}
            edit={edit}
            onSelect={select}
          />
        )}
      </div>
    </>
  );
}
