import { useEffect, useState } from "react";
import { get } from "../api";
import { Canvas } from "./canvas/Canvas";
import { Palette } from "./canvas/Palette";
import { useDialog } from "./Dialog";
import * as graph from "./graph";
import { Messages } from "./Messages";
import { NodePanel } from "./panel/NodePanel";
import { WorkflowPanel } from "./panel/WorkflowPanel";
import { workflowRoute } from "./requests";
import { Paths, pathsFor } from "./state/paths";
import { check, useActions } from "./state/useActions";
import { useAnswer } from "./state/useAnswer";
import { useDraft } from "./state/useDraft";
import { useHistory } from "./state/useHistory";
import { Toolbar } from "./Toolbar";
import type { Catalogue, Definition, NodeType, Operation, Parameters, Workflow } from "./types";

interface Props {
  opened: Workflow;
  unsaved?: Definition;
  stale?: Definition;
  catalogue: Catalogue;
}

const WRITE_TEXT = ["template", "table", "chart", "ai_agent", "research", "report"].map((name) => `action:${name}`);

function useUndoKeys(undo: () => void, redo: () => void) {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const key = event.key.toLowerCase();
      const isTyping = (event.target as Element).closest("input:not([type=checkbox]), .cm-editor, dialog");
      if (isTyping || !(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
      event.preventDefault();
      (key === "y" || event.shiftKey ? redo : undo)();
    }
    document.addEventListener("keydown", onKeyDown);
    return () => document.removeEventListener("keydown", onKeyDown);
  }, [undo, redo]);
}

/** Default parameters for a new node, so that the most common next step needs no typing. */
function firstParameters(type: NodeType, operation: Operation, afterTemplate: boolean): Parameters {
  const text = Object.entries(operation.schema.properties).find(([, schema]) => schema.widget === "markdown")?.[0];
  return {
    ...(operation.name && { operation: operation.name }),
    ...operation.initial,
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
  const [ask, dialog] = useDialog();
  const actions = useActions(draft, ask, select);
  const { run } = actions;
  useUndoKeys(history.undo, history.redo);

  const meaning = JSON.stringify({
    ...definition,
    nodes: definition.nodes.map((each) => ({ ...each, position: undefined })),
  });
  const findings = useAnswer(meaning, () => check(definition)).answer ?? { errors: [], notes: [] };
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

  function onTidy() {
    edit(graph.tidy);
    setTidyings(tidyings + 1);
  }

  return (
    <>
      <Toolbar history={history} draft={draft} actions={actions} onTidy={onTidy} />
      <Messages
        draft={draft}
        actions={actions}
        onUseStale={stale && !history.canUndo ? () => edit(() => stale) : undefined}
      />
      {dialog}
      <div className="editor-body">
        <Palette types={catalogue.nodeTypes} onAdd={add} />
        <div className="canvas">
          <Canvas
            definition={definition}
            types={catalogue.nodeTypes}
            findings={findings}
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
              onTest={() => actions.test(node.name)}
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
