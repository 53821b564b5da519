import { withLabels } from "./labels";
import type { Flaw } from "./types";

export const page = document.getElementById("editor")?.dataset ?? {};
export const workflowRoute = `workflows/${page.workflow}/`;

export const flawText = (flaw: Flaw) =>
  withLabels(flaw.suggestion ? `${flaw.message} Did you mean ${flaw.suggestion}?` : flaw.message);

export const placedText = (flaw: Flaw) => [flaw.node, flawText(flaw)].filter(Boolean).join(": ");

export async function send<Answer>(method: string, route: string, body: unknown = {}): Promise<Answer> {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": page.csrfToken ?? "" };
  const response = await fetch(document.body.dataset.api + route, { method, headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.errors.map(placedText).join(" "));
  return answer;
}
