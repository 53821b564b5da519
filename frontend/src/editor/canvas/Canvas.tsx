import { Background, Controls, type Edge, type NodeChangeset, ReactFlow, useReactFlow } from "@xyflow/react";
import { type KeyboardEvent, useEffect, useState } from "react";
import * as graph from "../graph";
import { findingsWhere, isWarning } from "../panel/Flaws";
import type { Edit } from "../state/useHistory";
import type { Definition, Findings, NodeType, Run } from "../types";
import { type CardNode, NodeCard } from "./NodeCard";

const CARDS = { card: NodeCard };
const FIT = { maxZoom: 1.1, padding: "28px" } as const;

interface Props {
  definition: Definition;
  types: NodeType[];
  findings: Findings;
  run?: Run;
  selected?: string;
  /** The view is fitted to the nodes whenever this changes. */
  fitKey: string;
  onSelect: (name?: string) => void;
  edit: Edit;
}

export function Canvas({ definition, types, findings, run, selected, fitKey, onSelect, edit }: Props) {
  const { fitView } = useReactFlow();
  const [selectedEdge, selectEdge] = useState<string>();
  const typeByName = new Map(definition.nodes.map((node) => [node.name, graph.typeOf(node, types)]));
  useEffect(() => void (fitKey && fitView(FIT)), [fitKey, fitView]);

  const nodes = definition.nodes.map((node): CardNode => {
    const type = typeByName.get(node.name);
    const own = findingsWhere(findings, (flaw) => flaw.node === node.name);
    return {
      id: node.name,
      type: "card",
      position: { x: node.position?.[0] ?? 0, y: node.position?.[1] ?? 0 },
      ...graph.NODE_SIZE,
      measured: graph.NODE_SIZE,
      selected: node.name === selected,
      ariaLabel: node.name,
      data: {
        label: type ? graph.labelOf(type, graph.operationOf(node, type)) : node.type,
        isTrigger: graph.isTrigger(node.type),
        outputs: type?.outputs ?? ["main"],
        problems: own.errors.length,
        warnings: own.notes.filter(isWarning).length,
        result: run?.nodes[node.name],
      },
    };
  });

  const edges = definition.connections.map(
    (each): Edge => ({
      id: graph.connectionId(each),
      source: each.from,
      sourceHandle: each.output ?? typeByName.get(each.from)?.outputs[0],
      target: each.to,
      selected: graph.connectionId(each) === selectedEdge,
      animated: run?.nodes[each.to]?.status === "running",
    }),
  );

  function onNodesChange(changes: NodeChangeset<CardNode>) {
    for (const change of changes) {
      if (change.type === "select" && change.selected) onSelect(change.id);
      if (change.type === "position" && change.position) {
        const position: [number, number] = [Math.round(change.position.x), Math.round(change.position.y)];
        edit((old) => graph.changeNode(old, change.id, { position }), `move ${change.id}`);
      }
    }
  }

  /** React Flow's own delete key listens on the whole page, also after a click on the panel's text. */
  function onKeyDown(event: KeyboardEvent) {
    const isOnGraph = (event.target as Element).closest(".react-flow__node, .react-flow__edge");
    const chosen = selected ?? selectedEdge;
    if (isOnGraph && chosen && ["Backspace", "Delete"].includes(event.key)) edit((old) => graph.remove(old, [chosen]));
  }

  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={CARDS}
      onNodesChange={onNodesChange}
      onEdgesChange={(changes) => {
        for (const change of changes) if (change.type === "select" && !change.selected) selectEdge(undefined);
        for (const change of changes) {
          if (change.type === "select" && change.selected) {
            selectEdge(change.id);
            onSelect(undefined);
          }
        }
      }}
      onPaneClick={() => onSelect(undefined)}
      onConnect={({ source, sourceHandle, target }) =>
        edit((old) =>
          graph.connect(old, graph.connectionFrom(source, sourceHandle ?? "", target, typeByName.get(source))),
        )
      }
      onKeyDown={onKeyDown}
      deleteKeyCode={null}
      panActivationKeyCode={null}
      multiSelectionKeyCode={null}
      selectionKeyCode={null}
      minZoom={0.2}
      fitView
      fitViewOptions={FIT}
    >
      <Background gap={20} />
      <Controls showInteractive={false} fitViewOptions={FIT} />
      {!nodes.length && (
        <div className="empty canvas-hint">
          <h2>Start with a trigger</h2>
          <p>Choose Schedule or Manual on the left. Each node that you add then follows the selected one.</p>
        </div>
      )}
    </ReactFlow>
  );
}
