// What every node has besides its parameters. Inputs are here too, so that connecting needs no mouse.
import { Checkboxes, Labelled, Select } from "../fields/simple";
import * as graph from "../graph";
import { labelFor } from "../labels";
import type { Edit } from "../state/useHistory";
import type { Definition, NodeType, WorkflowNode } from "../types";
import { Group } from "./Group";
import { NumberSetting } from "./NumberSetting";

const NUMBERS = ["retries", "retry_wait_seconds", "timeout_seconds"] as const;

interface Props {
  node: WorkflowNode;
  definition: Definition;
  types: NodeType[];
  edit: Edit;
}

export function NodeSettings({ node, definition, types, edit }: Props) {
  const change = (part: Partial<WorkflowNode>) => edit((old) => graph.changeNode(old, node.name, part));
  const incoming = definition.connections.filter((each) => each.to === node.name);
  const ways = definition.nodes.flatMap((source) => {
    const type = graph.typeOf(source, types);
    return (type?.outputs ?? []).map((output) => {
      const existing = incoming.find(
        (each) => each.from === source.name && (each.output ?? type?.outputs[0]) === output,
      );
      const connection = existing ?? graph.connectionFrom(source.name, output, node.name, type);
      const label = type?.outputs.length === 1 ? source.name : `${source.name} (${output})`;
      return {
        connection,
        id: graph.connectionId(connection),
        label,
        isOffered: existing || graph.mayConnect(definition, connection),
      };
    });
  });
  const earlier = [...new Set([...graph.ancestors(definition, node.name), ...(node.include_outputs_from ?? [])])];

  function setInputs(ids: string[]) {
    const chosen = ids.flatMap((id) => ways.find((way) => way.id === id)?.connection ?? []);
    edit((old) => ({ ...old, connections: [...old.connections.filter((each) => each.to !== node.name), ...chosen] }));
  }

  return (
    <>
      {!graph.isTrigger(node.type) && (
        <Group title="Inputs" startsOpen={!incoming.length}>
          <p className="help">Takes the items of:</p>
          <Checkboxes
            label="Takes the items of"
            options={ways.filter((way) => way.isOffered).map((way) => [way.id, way.label])}
            values={incoming.map(graph.connectionId)}
            onChange={setInputs}
          />
          <p className="help">Its expressions see only these earlier nodes (with none chosen, all):</p>
          <Checkboxes
            label={labelFor("include_outputs_from")}
            options={earlier.map((name) => [name, name])}
            values={node.include_outputs_from ?? []}
            onChange={(names) => change({ include_outputs_from: names })}
          />
        </Group>
      )}
      <Group title={labelFor("on_error")}>
        <Labelled id="on-error" label="Then">
          <Select
            id="on-error"
            text={node.on_error ?? "stop"}
            options={[
              ["stop", "Fail the run"],
              ["continue", "Go on with the error as an item"],
            ]}
            onChange={(chosen) => change({ on_error: chosen as "stop" })}
          />
        </Labelled>
        {NUMBERS.map((name) => (
          <NumberSetting key={name} name={name} value={node[name]} onChange={(value) => change({ [name]: value })} />
        ))}
      </Group>
    </>
  );
}
