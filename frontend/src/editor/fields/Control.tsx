// The control for one parameter, chosen by its schema alone. A plugin's node therefore needs no code here.
import { useContext } from "react";
import { get } from "../../api";
import { labelFor } from "../labels";
import { fieldsAmong, Paths } from "../state/paths";
import type { Choice, FieldSchema, FilterInfo } from "../types";
import { CodeBox } from "./CodeBox";
import { FilterFields, PairFields } from "./compound";
import { Picker } from "./Picker";
import { QueryField } from "./QueryField";
import { Checkboxes, DateField, LooseInput, Select } from "./simple";

const SEARCHABLE = ["category", "tag", "member", "actor", "group", "topic", "secret"];
const LONG_TEXTS = ["markdown", "json", "prompt", "instructions"];

// An example must work on an empty list too, and a topic or an e-mail needs some text.
const HINTS: Record<string, string> = {
  code: 'return {"count": len(items)}',
  template:
    "{% for item in items %}\n- {{ item.json.post.topic_title }}\n{% endfor %}\n{% if not items %}\nNothing matched.\n{% endif %}",
  markdown: "Markdown. Type {{ for earlier nodes' fields",
  expression: "{{ json.post.like_count > 5 }}",
};

interface Props {
  id: string;
  label: string;
  schema: FieldSchema;
  value: unknown;
  filters: FilterInfo[];
  /** Undefined returns the parameter to its default. */
  onChange: (value: unknown) => void;
}

export const kindOf = (schema: FieldSchema) => schema.type ?? schema.anyOf?.[0]?.type;

const searchFor = (kind: string) => async (text: string) =>
  (await get<{ results: Choice[] }>("workflows/choices/", { kind, text })).results;

/** The text parsed as JSON if it is a dictionary or a list, else the text itself. */
function structured(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

export function Control({ id, label, schema, value, filters, onChange }: Props) {
  const { widget = "" } = schema;
  const kind = kindOf(schema);
  const paths = useContext(Paths);
  const text = value == null ? "" : typeof value === "object" ? JSON.stringify(value, null, 2) : String(value);
  const values = [value ?? []].flat().map(String).filter(Boolean);
  const setText = (typed: string) => onChange(typed || undefined);
  const setValues = (chosen: string[]) => onChange(kind === "array" && chosen.length ? chosen : chosen[0]);
  const options = (schema.enum ?? schema.options)?.map((each): [string, string] => [each, labelFor(each)]);

  if (widget === "query") return <QueryField label={label} text={text} onChange={setText} />;
  if (widget === "date") return <DateField id={id} label={label} text={text} onChange={setText} />;
  if (kind === "object" && typeof value !== "string" && (widget === "filters" || widget === "pairs")) {
    const fields = { id, value: (value ?? {}) as Record<string, string>, onChange };
    return widget === "filters" ? <FilterFields {...fields} filters={filters} /> : <PairFields {...fields} />;
  }
  if (options && kind === "array")
    return <Checkboxes label={label} options={options} values={values} onChange={setValues} />;
  if (options) {
    const all: [string, string][] = schema.default ? options : [["", "Default"], ...options];
    return <Select id={id} text={text || String(schema.default ?? "")} options={all} onChange={setText} />;
  }
  if (widget === "field") {
    const fields = fieldsAmong(paths);
    const search = async (typed: string) =>
      fields.filter((each) => each.includes(typed.trim())).map((each) => ({ value: each, label: each }));
    const hint = fields.length ? "Search…" : "Type a field, or test the node before to list them";
    return (
      <Picker id={id} values={values} isMultiple={kind === "array"} hint={hint} search={search} onChange={setValues} />
    );
  }
  if (kind === "array" || SEARCHABLE.includes(widget)) {
    const search = SEARCHABLE.includes(widget) ? searchFor(widget) : undefined;
    const hint = kind !== "array" && schema.default ? String(schema.default) : search ? "Search…" : "Type, then Enter";
    return (
      <Picker id={id} values={values} isMultiple={kind === "array"} hint={hint} search={search} onChange={setValues} />
    );
  }
  if ((kind === "integer" || kind === "number") && schema.default !== undefined) {
    const setNumber = (typed: string) =>
      onChange(!typed.trim() ? undefined : Number.isFinite(Number(typed)) ? Number(typed) : typed);
    return <LooseInput id={id} text={text} hint={String(schema.default ?? "")} onChange={setNumber} />;
  }
  const isStructured = widget === "json" || kind === "object";
  return (
    <CodeBox
      label={label}
      text={text}
      kind={
        widget === "code"
          ? "python"
          : widget === "template"
            ? "template"
            : LONG_TEXTS.includes(widget)
              ? "text"
              : "line"
      }
      hint={HINTS[widget] ?? (typeof schema.default === "string" ? schema.default : "")}
      onChange={(typed) => onChange(isStructured && typed ? structured(typed) : typed || undefined)}
    />
  );
}
