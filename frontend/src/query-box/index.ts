// The query box: an editor that highlights, completes and checks through the API.
import {
  acceptCompletion,
  completionStatus,
  moveCompletionSelection,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { history, historyKeymap, insertNewline, standardKeymap } from "@codemirror/commands";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import type { Validation } from "../api";
import { checking } from "./checking";
import { completing } from "./completing";

export interface QueryBoxOptions {
  text: string;
  label: string;
  placeholder: string;
  /** Whether plain words are a search, and not an error. */
  takesWords?: boolean;
  actor: () => string | undefined;
  onChange: (text: string) => void;
  onChecked: (validation: Validation) => void;
  onEnter: () => void;
}

/** Tab takes the first option of a word that has been begun. Otherwise it leaves the box, as everywhere. */
function acceptOnTab(view: EditorView): boolean {
  const { head } = view.state.selection.main;
  if (completionStatus(view.state) !== "active") return false;
  if (!selectedCompletion(view.state)) {
    if (!view.state.sliceDoc(head - 1, head).trim()) return false;
    moveCompletionSelection(true)(view);
  }
  return acceptCompletion(view);
}

/** Left to itself, Chromium copies the selection's colour into a style attribute, which our policy refuses. */
export function typeOverSelection(event: InputEvent, view: EditorView): boolean {
  if (event.inputType !== "insertText" || view.state.selection.main.empty) return false;
  view.dispatch(view.state.replaceSelection(event.data ?? ""), { userEvent: "input.type" });
  return true;
}

export function setQuery(view: EditorView, text: string): void {
  if (view.state.doc.toString() === text) return;
  view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text }, selection: { anchor: text.length } });
}

export function createQueryBox(options: QueryBoxOptions): EditorView {
  const enter = () => {
    options.onEnter();
    return true;
  };
  return new EditorView({
    doc: options.text,
    selection: { anchor: options.text.length },
    extensions: [
      completing(options.actor),
      checking(options.actor, options.onChecked, options.takesWords),
      history(),
      keymap.of([
        { key: "Enter", run: enter, shift: insertNewline },
        { key: "Tab", run: acceptOnTab },
        ...standardKeymap,
        ...historyKeymap,
      ]),
      placeholder(options.placeholder),
      EditorView.lineWrapping,
      EditorView.cspNonce.of(document.body.dataset.styleNonce ?? ""),
      EditorView.editorAttributes.of({ class: "query-box" }),
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorView.contentAttributes.of({ "aria-label": options.label }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) options.onChange(update.state.doc.toString());
      }),
    ],
  });
}
