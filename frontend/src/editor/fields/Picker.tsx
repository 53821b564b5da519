// A searchable list of names. Enter also takes typed text that is in no list, such as a new tag.
import { type KeyboardEvent, useContext, useState } from "react";
import { Paths } from "../state/paths";
import { useAnswer } from "../state/useAnswer";
import type { Choice } from "../types";
import { useLatest } from "./useEditorView";
import { useRefusal } from "./useRefusal";

interface Props {
  id: string;
  values: string[];
  isMultiple: boolean;
  hint?: string;
  search?: (text: string) => Promise<Choice[]>;
  onChange: (values: string[]) => void;
}

export function Picker({ id, values, isMultiple, hint, search, onChange }: Props) {
  const [text, setText] = useState("");
  const [isOpen, setOpen] = useState(false);
  const [active, setActive] = useState(-1);
  const [untaken, setUntaken] = useState("");
  const paths = useContext(Paths);
  const isExpression = text.startsWith("{{");
  const found = useAnswer(
    isOpen && search && !isExpression ? text : null,
    async () => (await search?.(text)) ?? [],
    80,
  );
  const expressions = paths
    .filter((path) => path.includes(text.slice(2).trim()))
    .map((path) => ({ value: `{{ ${path} }}`, label: path }));
  const offered: Choice[] = isExpression ? expressions : (found.answer ?? []);
  const choices = isOpen ? offered.filter((choice) => !values.includes(choice.value)) : [];
  const refusal =
    untaken && `“${untaken}” has not been added. Choose from the list, or press Enter to add it as typed.`;
  const input = useRefusal(refusal);
  const latestTake = useLatest(take);

  function take(value: string) {
    if (value && !values.includes(value)) onChange(isMultiple ? [...values, value] : [value]);
    setText("");
    setUntaken("");
    setActive(-1);
    setOpen(false);
  }

  /** A half-typed name is neither accepted nor dropped: it stays in the box with a warning. */
  async function leave() {
    const typed = text.trim();
    if (!typed || (isExpression ? typed.endsWith("}}") : !search)) return take(typed);
    const named = (among: Choice[]) =>
      among.find(({ value, label }) => [value, label].some((name) => name.toLowerCase() === typed.toLowerCase()));
    const known = named(offered);
    if (known) return take(known.value);
    setOpen(false);
    setUntaken(typed);
    // The answer for the last letters may not have arrived yet.
    const late = found.isCurrent ? undefined : named((await search?.(typed).catch(() => [])) ?? []);
    if (late && input.current?.value === text) latestTake.current(late.value);
  }

  function onKeyDown(event: KeyboardEvent) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      setOpen(true);
      const next = Math.max(0, Math.min(active + step, choices.length - 1));
      setActive(next);
      document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
    }
    if (event.key === "Enter") take(choices[active]?.value ?? text.trim());
    if (event.key === "Tab" && choices[active]) take(choices[active].value);
    if (event.key === "Escape") setOpen(false);
    if (event.key === "Backspace" && !text) onChange(values.slice(0, -1));
  }

  return (
    <>
      <div className="picker">
        {values.map((value) => (
          <button
            key={value}
            type="button"
            className="chip category"
            aria-label={`Remove ${value}`}
            onClick={() => onChange(values.filter((each) => each !== value))}
          >
            {value} ×
          </button>
        ))}
        <input
          ref={input}
          id={id}
          aria-invalid={Boolean(refusal)}
          role="combobox"
          autoComplete="off"
          aria-autocomplete="list"
          aria-expanded={choices.length > 0}
          aria-controls={`${id}-list`}
          aria-activedescendant={choices[active] && `${id}-${active}`}
          placeholder={values.length ? undefined : hint}
          value={text}
          onChange={(event) => {
            setText(event.target.value);
            setUntaken("");
            setActive(-1);
            setOpen(true);
          }}
          onClick={() => setOpen(true)}
          onBlur={leave}
          onKeyDown={onKeyDown}
        />
        <div
          id={`${id}-list`}
          role="listbox"
          aria-label="Choices"
          aria-busy={!isExpression && !found.isCurrent}
          hidden={!choices.length}
          tabIndex={-1}
        >
          {choices.map((choice, index) => (
            <div
              key={choice.value}
              id={`${id}-${index}`}
              role="option"
              tabIndex={-1}
              aria-selected={index === active}
              style={{ paddingLeft: `${0.6 + (choice.depth ?? 0)}rem` }}
              onMouseDown={(event) => {
                event.preventDefault();
                take(choice.value);
              }}
            >
              {choice.label}
            </div>
          ))}
        </div>
      </div>
      {refusal && <p className="problem warning">{refusal}</p>}
    </>
  );
}
