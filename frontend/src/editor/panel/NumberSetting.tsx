// One of a node's own numbers. A wrong one stays out of the draft, which the server would refuse to save.
import { useState } from "react";
import { Labelled } from "../fields/simple";
import { useRefusal } from "../fields/useRefusal";
import { labelFor } from "../labels";

interface NumberSchema {
  type: "integer" | "number";
  default: number;
  minimum?: number;
  exclusiveMinimum?: number;
  maximum: number;
}

const SCHEMAS: Record<string, NumberSchema> = JSON.parse(document.getElementById("node-settings")?.textContent ?? "");

function fits(number: number, { type, minimum, exclusiveMinimum, maximum }: NumberSchema): boolean {
  const isHighEnough = minimum === undefined ? number > (exclusiveMinimum as number) : number >= minimum;
  return isHighEnough && number <= maximum && (type === "number" || Number.isInteger(number));
}

function described({ type, minimum, exclusiveMinimum, maximum }: NumberSchema): string {
  const lowest = minimum === undefined ? `above ${exclusiveMinimum}, up` : `from ${minimum}`;
  return `a ${type === "integer" ? "whole number" : "number"} ${lowest} to ${maximum}`;
}

interface Props {
  name: string;
  value?: number;
  onChange: (value?: number) => void;
}

export function NumberSetting({ name, value, onChange }: Props) {
  const schema = SCHEMAS[name] as NumberSchema;
  const [typed, setTyped] = useState<string>();
  const [refusal, setRefusal] = useState("");
  const input = useRefusal(refusal);

  function finish() {
    if (typed === undefined) return;
    const number = typed.trim() ? Number(typed) : undefined;
    if (number !== undefined && !fits(number, schema)) {
      return setRefusal(`${labelFor(name)} takes ${described(schema)}. Write it in digits.`);
    }
    onChange(number);
    setTyped(undefined);
    setRefusal("");
  }

  return (
    <Labelled id={name} label={labelFor(name)}>
      <input
        ref={input}
        id={name}
        inputMode="decimal"
        autoComplete="off"
        aria-invalid={Boolean(refusal)}
        placeholder={String(schema.default)}
        value={typed ?? value ?? ""}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={finish}
        onKeyDown={(event) => event.key === "Enter" && finish()}
      />
      {refusal && <p className="problem error">{refusal}</p>}
    </Labelled>
  );
}
