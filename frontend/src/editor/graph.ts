// Changes to a workflow. Each gives a new definition, which is what makes undo simple.
import dagre from "@dagrejs/dagre";
import { withRenamedReferences } from "./references";
import type { Connection, Definition, NodeType, Operation, WorkflowNode } from "./types";

export const NODE_SIZE = { width: 220, height: 64 };
const GAP = 44;

export const isTrigger = (type: string) => type.startsWith("trigger:");

export const typeOf = (node: WorkflowNode, types: NodeType[]) => types.find((each) => each.type === node.type);

export const operationOf = (node: WorkflowNode, type?: NodeType) =>
  type?.operations.find((each) => each.name === null || each.name === node.parameters?.operation);

export const labelOf = (type: NodeType, operation?: Operation) =>
  operation?.name ? `${type.label}: ${operation.name.replaceAll("_", " ")}` : type.label;

/** The trigger at which a manual run starts. */
export const manualTrigger = ({ nodes }: Definition) =>
  nodes.find((node) => node.type === "trigger:manual") ?? nodes.find((node) => isTrigger(node.type));

export function ancestors(definition: Definition, name: string): string[] {
  const found = new Set([name]);
  for (const each of found) {
    for (const connection of definition.connections) if (connection.to === each) found.add(connection.from);
  }
  return [...found].slice(1);
}

export const changeNode = (definition: Definition, name: string, change: Partial<WorkflowNode>): Definition => ({
  ...definition,
  nodes: definition.nodes.map((node) => (node.name === name ? { ...node, ...change } : node)),
});

export function freeName(definition: Definition, wanted: string): string {
  const taken = new Set(definition.nodes.map((node) => node.name));
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = `${wanted} ${number}`;
  return name;
}

/** A new node's position: below its parent, and moved right until it overlaps no other. */
export function addNode(definition: Definition, node: WorkflowNode, after?: WorkflowNode): Definition {
  let [x, y] = after?.position ? [after.position[0], after.position[1] + NODE_SIZE.height + GAP] : [0, 0];
  const covers = ({ position }: WorkflowNode) =>
    position && Math.abs(position[0] - x) < NODE_SIZE.width && Math.abs(position[1] - y) < NODE_SIZE.height;
  while (definition.nodes.some(covers)) x += NODE_SIZE.width + GAP;
  const connections = after ? [...definition.connections, { from: after.name, to: node.name }] : definition.connections;
  return { ...definition, nodes: [...definition.nodes, { ...node, position: [x, y] }], connections };
}

export function renameNode(definition: Definition, from: string, to: string, types: NodeType[]): Definition {
  const renamed = (name: string) => (name === from ? to : name);
  return {
    ...definition,
    nodes: definition.nodes.map((node) => ({
      ...node,
      name: renamed(node.name),
      parameters:
        node.parameters && withRenamedReferences(node.parameters, operationOf(node, typeOf(node, types)), { from, to }),
      include_outputs_from: node.include_outputs_from?.map(renamed),
    })),
    connections: definition.connections.map((each) => ({ ...each, from: renamed(each.from), to: renamed(each.to) })),
  };
}

export const connectionId = (each: Connection) => JSON.stringify([each.from, each.output ?? null, each.to]);

/** `ids` holds names of nodes and ids of connections. */
export const remove = (definition: Definition, ids: string[]): Definition => ({
  ...definition,
  nodes: definition.nodes.filter((node) => !ids.includes(node.name)),
  connections: definition.connections.filter(
    (each) => ![each.from, each.to, connectionId(each)].some((id) => ids.includes(id)),
  ),
});

export const mayConnect = (definition: Definition, added: Connection) =>
  ![added.from, ...ancestors(definition, added.from)].includes(added.to) &&
  !definition.connections.some((each) => connectionId(each) === connectionId(added));

/** A node's first output needs no name. */
export const connectionFrom = (from: string, output: string, to: string, type?: NodeType): Connection =>
  output === type?.outputs[0] ? { from, to } : { from, to, output };

export const connect = (definition: Definition, added: Connection): Definition =>
  mayConnect(definition, added) ? { ...definition, connections: [...definition.connections, added] } : definition;

export function tidy(definition: Definition): Definition {
  const layout = new dagre.graphlib.Graph().setGraph({ ranksep: GAP, nodesep: GAP }).setDefaultEdgeLabel(() => ({}));
  const ids = new Map(definition.nodes.map((node, index) => [node.name, `n${index}`]));
  for (const id of ids.values()) layout.setNode(id, { ...NODE_SIZE });
  for (const { from, to } of definition.connections) {
    const [source, target] = [ids.get(from), ids.get(to)];
    if (source && target) layout.setEdge(source, target);
  }
  dagre.layout(layout);
  const nodes = definition.nodes.map((node, index): WorkflowNode => {
    const { x, y } = layout.node(`n${index}`);
    return { ...node, position: [x, y] };
  });
  return { ...definition, nodes };
}

/** Lays the graph out if any node has no position, as in a workflow that was written as JSON. */
export const laidOut = (definition: Definition) =>
  definition.nodes.every((node) => node.position) ? definition : tidy(definition);
