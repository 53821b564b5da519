import { Control, kindOf } from "../fields/Control";
import { Labelled } from "../fields/simple";
import { labelFor } from "../labels";
import type { FieldSchema, FilterInfo, Findings, Operation, Parameters } from "../types";
import { Flaws, findingsWhere } from "./Flaws";
import { Group } from "./Group";

const GROUPS = [
  "",
  "Date range",
  "Scope",
  "Post type",
  "Status",
  "Text search",
  "More filters",
  "Ordering",
  "Limits",
  "Actor",
  "Advanced",
];

interface Props {
  operation: Operation;
  parameters: Parameters;
  findings: Findings;
  filters: FilterInfo[];
  onChange: (name: string, value: unknown) => void;
}

function Field({
  name,
  schema,
  parameters,
  findings,
  filters,
  onChange,
}: Props & { name: string; schema: FieldSchema }) {
  const [id, label, value] = [`parameter-${name}`, labelFor(name), parameters[name]];
  const own = findingsWhere(findings, (flaw) => flaw.field === name);
  const control = (
    <Control
      id={id}
      label={label}
      schema={schema}
      value={value}
      filters={filters}
      onChange={(changed) => onChange(name, changed)}
    />
  );
  const help = <p className="help">{schema.description?.replaceAll("`", "")}</p>;
  return (
    <div className="parameter" data-parameter={name} data-flawed={own.errors.length > 0}>
      {schema.widget === "filters" ? (
        control
      ) : kindOf(schema) === "boolean" && typeof value !== "string" ? (
        <div>
          <label className="check">
            <input
              type="checkbox"
              checked={Boolean(value ?? schema.default)}
              onChange={(event) => onChange(name, event.target.checked)}
            />
            {label}
          </label>
          {help}
        </div>
      ) : (
        <Labelled id={id} label={label}>
          {control}
          {help}
        </Labelled>
      )}
      <Flaws findings={own} />
    </div>
  );
}

export function ParameterForm(props: Props) {
  const { operation, parameters, findings } = props;
  const isRequired = (name: string) => Number(operation.schema.required?.includes(name) ?? false);
  // What must be filled in comes first, and a title before its text.
  const fields = Object.entries(operation.schema.properties).sort(
    ([first, a], [second, b]) =>
      isRequired(second) - isRequired(first) || Number(a.widget === "markdown") - Number(b.widget === "markdown"),
  );
  const groups = new Set([...GROUPS, ...fields.map(([, schema]) => schema.group ?? "")]);

  return [...groups].map((group) => {
    const members = fields.filter(([, schema]) => (schema.group ?? "") === group);
    const shown = members.map(([name, schema]) => <Field key={name} {...props} name={name} schema={schema} />);
    if (!group || !members.length) return shown;
    const set = members.filter(([name]) => parameters[name] !== undefined).length;
    const isFlawed = findings.errors.some((flaw) => members.some(([name]) => name === flaw.field));
    return (
      <Group
        key={group}
        title={group}
        startsOpen={set > 0 || group === "Date range"}
        badge={
          isFlawed ? (
            <span className="chip status-error">problem</span>
          ) : (
            set > 0 && <span className="chip category">{set} set</span>
          )
        }
      >
        {shown}
      </Group>
    );
  });
}
