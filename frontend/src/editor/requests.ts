import { RequestError, type RequestOptions, request } from "../api";
import { labelFor, withLabels } from "./labels";
import type { Flaw } from "./types";

export const page = document.getElementById("editor")?.dataset ?? {};
export const workflowRoute = `workflows/${page.workflow}/`;

export const flawText = (flaw: Flaw) =>
  withLabels(flaw.suggestion ? `${flaw.message} Did you mean ${flaw.suggestion}?` : flaw.message);

/** A problem's message with its node and control named, for lists that show neither. */
export function placedText(flaw: Flaw): string {
  const [text, label] = [flawText(flaw), labelFor(flaw.field?.replace(/\..*/, "") ?? "")];
  const place = [flaw.node, !text.includes(`“${label}”`) && label].filter(Boolean).join(", ");
  return place ? `${place}: ${text}` : text;
}

export async function send<Answer>(method: string, route: string, body: unknown = {}, options?: RequestOptions) {
  try {
    return await request<Answer>(method, route, body, options);
  } catch (error) {
    if (error instanceof RequestError && error.errors.length) error.message = error.errors.map(placedText).join(" ");
    throw error;
  }
}

const unanswered = new Map<string, string>();

/** The server acts once, even if the answer is lost and the user tries again. */
export async function postOnce<Answer>(route: string, body: unknown): Promise<Answer> {
  const action = JSON.stringify([route, body]);
  // crypto.randomUUID is missing on plain HTTP.
  const idempotencyKey = unanswered.get(action) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(action, idempotencyKey);
  const answer = await send<Answer>("POST", route, body, { idempotencyKey });
  unanswered.delete(action);
  return answer;
}
