// Controls that need no editor and no server.
import "./simple.css";
import { type ReactNode, useState } from "react";
import { DATE_PRESETS } from "../../date-presets";

export const readable = (word: string) => word.replace(/^./, (first) => first.toUpperCase());

export function Labelled({ id, label, children }: { id: string; label: string; children: ReactNode }) {
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children}
    </div>
  );
}

interface TextProps {
  id: string;
  text: string;
  onChange: (text: string) => void;
}

const PRESETS = [{ label: "The run's time", value: "@now" }, ...DATE_PRESETS];

export function DateField({ id, label, text, onChange }: TextProps & { label: string }) {
  return (
    <div className="date-field">
      <input id={id} placeholder="Any time" value={text} onChange={(event) => onChange(event.target.value)} />
      <select aria-label={`${label}, from a preset`} value="" onChange={(event) => onChange(event.target.value)}>
        <option value="" hidden>
          Preset
        </option>
        {PRESETS.map((preset) => (
          <option key={preset.value} value={preset.value}>
            {preset.label}
          </option>
        ))}
      </select>
      <input
        type="date"
        aria-label={`${label}, from a calendar`}
        value={/^\d{4}-\d\d-\d\d$/.test(text) ? text : ""}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}

/** Keeps what is typed while it has the focus, so that "0." is not turned into "0" on the way to "0.5". */
export function LooseInput({
  id,
  text,
  hint,
  onChange,
  onDone,
}: Partial<TextProps> & { text: string; hint?: string; onDone?: (text: string) => void }) {
  const [typed, setTyped] = useState<string>();
  function finish() {
    if (typed !== undefined) onDone?.(typed);
    setTyped(undefined);
  }
  return (
    <input
      id={id}
      autoComplete="off"
      placeholder={hint}
      value={typed ?? text}
      onChange={(event) => {
        setTyped(event.target.value);
        onChange?.(event.target.value);
      }}
      onBlur={finish}
      onKeyDown={(event) => event.key === "Enter" && finish()}
    />
  );
}

export function Select({ id, text, options, onChange }: TextProps & { options: [string, string][] }) {
  const all = options.some(([value]) => value === text) ? options : [[text, text], ...options];
  return (
    <select id={id} value={text} onChange={(event) => onChange(event.target.value)}>
      {all.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface CheckboxesProps {
  label: string;
  options: [string, string][];
  values: string[];
  onChange: (values: string[]) => void;
}

export function Checkboxes({ label, options, values, onChange }: CheckboxesProps) {
  const strays = values
    .filter((value) => !options.some(([each]) => each === value))
    .map((value) => [value, value] as const);
  return (
    <fieldset className="checkboxes" aria-label={label}>
      {[...options, ...strays].map(([value, name]) => (
        <label key={value} className="check">
          <input
            type="checkbox"
            checked={values.includes(value)}
            onChange={(event) =>
              onChange(event.target.checked ? [...values, value] : values.filter((each) => each !== value))
            }
          />
          {name}
        </label>
      ))}
    </fieldset>
  );
}
