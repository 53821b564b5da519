import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import type { NodeResult } from "../types";

export type CardNode = Node<{
  label: string;
  isTrigger: boolean;
  outputs: string[];
  problems: number;
  warnings: number;
  result?: NodeResult;
}>;

const counted = (count: number, noun: string) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function resultText(result: NodeResult): string {
  const count = Object.values(result.outputs).reduce((sum, each) => sum + each, 0);
  return result.status === "success" ? counted(count, "item") : result.status;
}

export function NodeCard({ id, data }: NodeProps<CardNode>) {
  const { label, isTrigger, outputs, problems, warnings, result } = data;
  return (
    <div className="node-card" data-trigger={isTrigger} data-status={result?.status} data-flawed={problems > 0}>
      {!isTrigger && <Handle type="target" position={Position.Top} />}
      <strong>{id}</strong>
      <div className="meta">
        <span className="grow">{label}</span>
        {problems > 0 && <span className="chip status-error">{counted(problems, "problem")}</span>}
        {!problems && !result && warnings > 0 && <span className="chip warning">{counted(warnings, "warning")}</span>}
        {!problems && result && <span className={`chip status-${result.status}`}>{resultText(result)}</span>}
      </div>
      {outputs.map((output, index) => (
        <Handle
          key={output}
          id={output}
          type="source"
          position={Position.Bottom}
          style={{ left: `${(100 * (index + 1)) / (outputs.length + 1)}%` }}
        >
          {outputs.length > 1 && <span>{output}</span>}
        </Handle>
      ))}
    </div>
  );
}
