import { useState } from "react";
import type { Problem } from "../../api";
import { createQueryBox } from "../../query-box";
import { useEditorView, useLatest } from "./useEditorView";

interface Props {
  label: string;
  text: string;
  onChange: (text: string) => void;
}

/** The explorer's query box. It validates as system; errors for the node's actor appear under the field. */
export function QueryField(props: Props) {
  const latest = useLatest(props);
  const [checked, setChecked] = useState<{ text: string; problems: Problem[] }>();
  const holder = useEditorView(props.text, () =>
    createQueryBox({
      text: props.text,
      label: props.label,
      placeholder: "tag:bug OR likes:>5",
      actor: () => "system",
      onChange: (text) => text !== latest.current.text && latest.current.onChange(text),
      onChecked: ({ errors, warnings }) =>
        setChecked({ text: latest.current.text, problems: [...errors, ...warnings] }),
      onEnter: () => {},
    }),
  );
  // Its underlines and hints would take an expression for a mistake.
  const hasExpressions = props.text.includes("{{");
  const problems = checked?.text === props.text && !hasExpressions ? checked.problems : [];
  const fixes = new Map(
    problems.flatMap(({ fixed_query, suggestion }) => (fixed_query ? [[fixed_query, suggestion]] : [])),
  );
  return (
    <>
      <div ref={holder} className={hasExpressions ? "has-expressions" : undefined} />
      {[...fixes].map(([query, suggestion]) => (
        <button key={query} type="button" onClick={() => props.onChange(query)}>
          Use {suggestion}
        </button>
      ))}
    </>
  );
}
