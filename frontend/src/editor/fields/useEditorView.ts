import type { EditorView } from "@codemirror/view";
import { useEffect, useRef } from "react";

/** Holds a CodeMirror editor, made once, and keeps its text equal to `text`, which undo may change. */
export function useEditorView(text: string, create: () => EditorView) {
  const holder = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const make = useRef(create);

  useEffect(() => {
    const made = make.current();
    view.current = made;
    holder.current?.append(made.dom);
    return () => made.destroy();
  }, []);

  useEffect(() => {
    const doc = view.current?.state.doc;
    // While it has the focus, the editor is ahead of `text`, never behind.
    if (doc && !view.current?.hasFocus && doc.toString() !== text) {
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: text } });
    }
  }, [text]);

  return holder;
}

export function useLatest<Value>(value: Value) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}
