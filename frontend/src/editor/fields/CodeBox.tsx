// An editor for Python, or for a text whose {{ expressions }} are marked and completed.
import { autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { Decoration, EditorView, keymap, lineNumbers, MatchDecorator, placeholder, ViewPlugin } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useContext } from "react";
import { typeOverSelection } from "../../query-box";
import { Paths } from "../state/paths";
import { useEditorView, useLatest } from "./useEditorView";

const marker = new MatchDecorator({
  regexp: /\{\{.*?\}\}|\{%.*?%\}/g,
  decoration: Decoration.mark({ class: "expression" }),
});

const markExpressions = ViewPlugin.define(
  (view) => ({
    marks: marker.createDeco(view),
    update(update) {
      this.marks = marker.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);

/** A template runs on an empty list too, which has no first item. */
function guarded(path: string): string {
  const [list, rest] = path.split(".items[0]");
  return rest === undefined ? path : `${path} if ${list}.items else ""`;
}

function completePaths(context: CompletionContext, paths: string[], isTemplate: boolean) {
  const typed = context.matchBefore(/[\w.]*/);
  if (!typed || !context.matchBefore(/\{[{%][^}]*/)) return null;
  const isClosed = /^[^{]*[}%]\}/.test(context.state.sliceDoc(context.pos, context.pos + 200));
  const isAlone = Boolean(context.matchBefore(/\{\{\s*[\w.]*/));
  const closed = (path: string) => `${isTemplate ? guarded(path) : path} }}`;
  const options = paths.map((label) => ({ label, apply: isAlone && !isClosed ? closed(label) : label }));
  return { from: typed.from, options, validFor: /^[\w.]*$/ };
}

interface Props {
  label: string;
  text: string;
  kind: "line" | "text" | "template" | "python";
  hint?: string;
  onChange: (text: string) => void;
}

export function CodeBox(props: Props) {
  const { label, text, kind, hint } = props;
  const latest = useLatest({ ...props, paths: useContext(Paths) });
  const language =
    kind === "python"
      ? [
          python(),
          lineNumbers(),
          indentUnit.of("    "),
          bracketMatching(),
          syntaxHighlighting(classHighlighter),
          autocompletion(),
        ]
      : [
          markExpressions,
          autocompletion({
            icons: false,
            override: [(context) => completePaths(context, latest.current.paths, kind === "template")],
          }),
        ];
  const holder = useEditorView(
    text,
    () =>
      new EditorView({
        doc: text,
        extensions: [
          language,
          history(),
          keymap.of([
            ...(kind === "line" ? [{ key: "Enter", run: () => true }] : []),
            ...defaultKeymap,
            ...historyKeymap,
          ]),
          placeholder(hint ?? ""),
          EditorView.lineWrapping,
          EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
          EditorView.cspNonce.of(document.body.dataset.styleNonce ?? ""),
          EditorView.editorAttributes.of({ class: `query-box code-box ${kind}` }),
          EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
          EditorView.updateListener.of((update) => {
            const typed = update.state.doc.toString();
            if (update.docChanged && typed !== latest.current.text) latest.current.onChange(typed);
          }),
        ],
      }),
  );
  return <div ref={holder} />;
}
