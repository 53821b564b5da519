import { createQueryBox } from "../../query-box";
import { useEditorView, useLatest } from "./useEditorView";

interface Props {
  label: string;
  text: string;
  onChange: (text: string) => void;
}

/** The explorer's own box. It asks as system; what the node's actor may not use is said under the field. */
export function QueryField(props: Props) {
  const latest = useLatest(props);
  const holder = useEditorView(props.text, () =>
    createQueryBox({
      text: props.text,
      label: props.label,
      placeholder: "tag:bug OR likes:>5",
      actor: () => "system",
      onChange: (text) => text !== latest.current.text && latest.current.onChange(text),
      onChecked: () => {},
      onEnter: () => {},
    }),
  );
  // Its underlines would take an expression for a mistake.
  return <div ref={holder} className={props.text.includes("{{") ? "has-expressions" : undefined} />;
}
