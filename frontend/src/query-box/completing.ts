import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import type { Extension } from "@codemirror/state";
import { complete } from "../api";
import { offsetsOf, toCodePoints } from "./positions";

export function completing(actor: () => string | undefined): Extension {
  async function source(context: CompletionContext): Promise<CompletionResult | null> {
    const text = context.state.doc.toString();
    // A failed check is already shown under the box.
    const answer = await complete(text, toCodePoints(text, context.pos), actor()).catch(() => null);
    if (!answer) return null;
    const offset = offsetsOf(text);
    const [from, to] = [offset(answer.start), offset(answer.end)];
    const options = answer.options.map((option) => ({
      label: option.label,
      apply: option.text,
      detail: option.detail,
      type: option.kind,
    }));
    const isTypedOut = options.length === 1 && options[0]?.apply === text.slice(from, to);
    return isTypedOut ? null : { from, to, options, filter: false };
  }

  return autocompletion({
    override: [source],
    icons: false,
    // So that Enter searches, unless an option was chosen with the arrow keys.
    selectOnOpen: false,
    activateOnCompletion: (completion) => completion.type === "key",
  });
}
