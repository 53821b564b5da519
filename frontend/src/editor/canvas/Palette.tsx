import { useState } from "react";
import { isTrigger, labelOf } from "../graph";
import type { NodeType, Operation } from "../types";

interface Props {
  types: NodeType[];
  onAdd: (type: NodeType, operation: Operation) => void;
}

export function Palette({ types, onAdd }: Props) {
  const [search, setSearch] = useState("");
  const words = search.toLowerCase().split(/[\s:]+/);
  const holdsWords = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const entries = types
    .filter((type) => !type.deprecated)
    .flatMap((type) => type.operations.map((operation) => ({ type, operation, label: labelOf(type, operation) })));
  // A match at the start of a word comes first, so that Enter adds "move" and not "remove tags".
  const startsWords = (text: string) => Number(words.every((word) => ` ${text.toLowerCase()}`.includes(` ${word}`)));
  const byLabel = entries
    .filter((entry) => holdsWords(entry.label))
    .sort((a, b) => startsWords(b.label) - startsWords(a.label));
  const shown = byLabel.length ? byLabel : entries.filter((entry) => holdsWords(entry.type.description));

  function add(entry?: (typeof entries)[number]) {
    if (entry) onAdd(entry.type, entry.operation);
    setSearch("");
  }

  return (
    <section className="palette" aria-label="Add a node">
      <input
        type="search"
        aria-label="Search nodes"
        placeholder="Add a node…"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && search && add(shown[0])}
      />
      {["Triggers", "Actions"].map((heading) => {
        const group = shown.filter((entry) => isTrigger(entry.type.type) === (heading === "Triggers"));
        return (
          group.length > 0 && (
            <div key={heading}>
              <h2>{heading}</h2>
              {group.map((entry) => (
                <button key={entry.label} type="button" title={entry.type.description} onClick={() => add(entry)}>
                  {entry.label}
                </button>
              ))}
            </div>
          )
        );
      })}
      {!shown.length && <p className="muted">No node matches.</p>}
    </section>
  );
}
