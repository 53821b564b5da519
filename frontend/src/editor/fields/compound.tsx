// Controls whose value is a dictionary.
import { suggest } from "../../api";
import type { FilterInfo } from "../types";
import { CodeBox } from "./CodeBox";
import { Picker } from "./Picker";
import { Labelled, LooseInput } from "./simple";

interface Props<Value> {
  id: string;
  value: Record<string, Value>;
  onChange: (value: Record<string, Value>) => void;
}

/** A control for each plugin's filter, from its metadata, and for any other that is in use. */
export function FilterFields({ id, value, onChange, filters }: Props<string | string[]> & { filters: FilterInfo[] }) {
  const keys = new Set([...filters.filter((each) => each.plugin).map((each) => each.key), ...Object.keys(value)]);
  return [...keys].map((key) => {
    const info = filters.find((each) => each.key === key);
    const { [key]: chosen, ...others } = value;
    return (
      <Labelled key={key} id={`${id}-${key}`} label={info?.label ?? key}>
        <Picker
          id={`${id}-${key}`}
          values={[chosen ?? []].flat()}
          isMultiple
          hint="Any"
          search={
            info && (async (text) => (await suggest(key, text, "system")).map((each) => ({ value: each, label: each })))
          }
          onChange={(values) => onChange(values.length ? { ...value, [key]: values } : others)}
        />
        <p className="help">{info?.description}</p>
      </Labelled>
    );
  });
}

export function PairFields({ id, value, onChange }: Props<string>) {
  return (
    <>
      {Object.entries(value).map(([name, text]) => (
        <div key={name} className="pair">
          <code>{name}</code>
          <CodeBox label={name} kind="line" text={text} onChange={(typed) => onChange({ ...value, [name]: typed })} />
          <button
            type="button"
            className="quiet"
            aria-label={`Remove ${name}`}
            onClick={() => onChange(Object.fromEntries(Object.entries(value).filter(([each]) => each !== name)))}
          >
            ×
          </button>
        </div>
      ))}
      <LooseInput
        id={id}
        text=""
        hint="Type a name, then Enter"
        onDone={(name) => name.trim() && onChange({ ...value, [name.trim()]: value[name.trim()] ?? "" })}
      />
    </>
  );
}
