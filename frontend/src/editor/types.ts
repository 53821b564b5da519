// The workflow format, and the API's answers.

export type Parameters = Record<string, unknown>;

export interface WorkflowNode {
  name: string;
  type: string;
  parameters?: Parameters;
  position?: [number, number];
  include_outputs_from?: string[];
  retries?: number;
  retry_wait_seconds?: number;
  timeout_seconds?: number;
  on_error?: "stop" | "continue";
}

export interface Connection {
  from: string;
  to: string;
  output?: string;
}

export interface Definition {
  format: 1;
  name: string;
  description?: string;
  timezone: string;
  nodes: WorkflowNode[];
  connections: Connection[];
}

export interface Workflow {
  id: number;
  state: "draft" | "published" | "paused";
  revision: number;
  version: number | null;
  has_unpublished_changes: boolean;
  max_runs_per_hour: number | null;
  is_over_limit: boolean;
  queued_runs: number;
  /** By node, why a trigger is failing. */
  trigger_errors: Record<string, string>;
  definition: Definition;
}

export interface Version {
  number: number;
  created_at: string;
  definition: Definition;
}

export interface FieldSchema {
  title: string;
  description?: string;
  type?: string;
  anyOf?: { type?: string }[];
  default?: unknown;
  enum?: string[];
  options?: string[];
  widget?: string;
  group?: string;
}

export interface Operation {
  name: string | null;
  schema: { properties: Record<string, FieldSchema>; required?: string[] };
  /** What a new node is given on this site. */
  initial: Parameters;
}

export interface NodeType {
  type: string;
  label: string;
  description: string;
  outputs: string[];
  deprecated: boolean;
  operations: Operation[];
}

export interface Flaw {
  message: string;
  suggestion: string | null;
  node?: string | null;
  field?: string | null;
  level?: "warning";
}

export interface Findings {
  errors: Flaw[];
  notes: Flaw[];
}

export interface NodeResult {
  status: string;
  outputs: Record<string, number>;
  log: { level: string; message: string }[];
  seconds: number | null;
}

export interface Run {
  id: number;
  status: string;
  error: string | null;
  dry_run: boolean;
  version: number | null;
  /** Set for a test in which no action ran. */
  note: string | null;
  /** Set while the run waits for a time, an approval, the mirror or its paused workflow. */
  waiting: string | null;
  finished_at: string | null;
  nodes: Record<string, NodeResult>;
}

export interface PostOutline {
  id: number;
  topic_title: string;
  username: string | null;
  excerpt: string;
}

export interface Choice {
  value: string;
  label: string;
  depth?: number;
}

export interface FilterInfo {
  key: string;
  label: string;
  description: string;
  choices: string[];
  plugin: boolean;
}

/** What the editor is given when it opens. */
export interface Catalogue {
  nodeTypes: NodeType[];
  filters: FilterInfo[];
}
