// Colours and underlines, both from the server's parser: the browser has no grammar.
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { type Extension, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin } from "@codemirror/view";
import { type Problem, spoken, type Validation, validate } from "../api";
import { offsetsOf } from "./positions";

const PAUSE_MS = 150;

const setColours = StateEffect.define<DecorationSet>();

const colours = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, change) => change.effects.find((effect) => effect.is(setColours))?.value ?? marks.map(change.changes),
  provide: (field) => EditorView.decorations.from(field),
});

function show(view: EditorView, validation: Validation): void {
  const offset = offsetsOf(view.state.doc.toString());
  const marks = validation.tokens.map((token) =>
    Decoration.mark({ class: `token-${token.kind}` }).range(offset(token.start), offset(token.end)),
  );
  const underline = (severity: Diagnostic["severity"]) => (problem: Problem) => ({
    from: offset(problem.start ?? 0),
    to: offset(problem.end ?? Number.POSITIVE_INFINITY),
    severity,
    message: spoken(problem),
  });
  const diagnostics = [...validation.errors.map(underline("error")), ...validation.warnings.map(underline("warning"))];
  view.dispatch({ effects: setColours.of(Decoration.set(marks, true)) }, setDiagnostics(view.state, diagnostics));
}

function unchecked(error: Error): Validation {
  const problem = { message: `The query could not be checked: ${error.message}`, start: 0, end: 0, suggestion: null };
  return { errors: [], warnings: [problem], canonical: null, description: null, tokens: [] };
}

export function checking(
  actor: () => string | undefined,
  onChecked: (validation: Validation) => void,
  takesWords?: boolean,
): Extension {
  const checker = ViewPlugin.define((view) => {
    const check = async () => {
      const asked = view.state.doc;
      const validation = await validate(asked.toString(), actor(), takesWords).catch(unchecked);
      if (view.state.doc !== asked) return;
      show(view, validation);
      onChecked(validation);
    };
    let timer = setTimeout(check);
    return {
      update(update) {
        if (!update.docChanged) return;
        clearTimeout(timer);
        timer = setTimeout(check, PAUSE_MS);
      },
      destroy: () => clearTimeout(timer),
    };
  });
  return [colours, checker];
}
