// "Suggest a query" without leaving the page. Cancelling, or closing the tab, aborts the request and the model's call.
import { type Problem, type RequestError, request } from "../api";
import { byId, fill } from "./fields";

const question = byId<HTMLInputElement>("question");
const goals = byId<HTMLTextAreaElement>("goals");
const suggest = byId<HTMLButtonElement>("suggest");
const cancel = byId("cancel-suggestion");
const status = byId("suggestion-status");
const suggested = byId("suggested");

function say(className: string, textContent: string): void {
  Object.assign(status, { className, textContent, hidden: false });
}

function setWaiting(isWaiting: boolean): void {
  const hadFocus = [suggest, cancel].includes(document.activeElement as HTMLElement);
  suggest.disabled = isWaiting;
  cancel.hidden = !isWaiting;
  if (hadFocus) (isWaiting ? cancel : suggest).focus();
}

function accept(query: string, asked: string): void {
  fill(byId("query"), query);
  if (!goals.value.trim()) fill(goals, asked);
  const link = suggested.querySelector("a") as HTMLAnchorElement;
  link.search = `${new URLSearchParams({ q: query })}`;
  status.hidden = true;
  suggested.hidden = false;
}

async function ask(): Promise<void> {
  const asked = question.value.trim();
  suggested.hidden = true;
  if (!asked) return say("problem error", "Type a question into “Ask in plain words” first.");
  const asking = new AbortController();
  cancel.onclick = () => asking.abort();
  window.onpagehide = () => asking.abort();
  setWaiting(true);
  say("notice", "Asking the model…");
  let hasSessionEnded = false;
  try {
    const body = { question: asked, keep_alive: true };
    const answer = await request<{ query: string } | { errors: Problem[] }>("POST", "research/query/", body, {
      signal: asking.signal,
    });
    if ("errors" in answer) say("problem error", answer.errors.map((problem) => problem.message).join(" "));
    else accept(answer.query, asked);
  } catch (error) {
    const { loginUrl, message } = error as RequestError;
    hasSessionEnded = loginUrl !== undefined;
    if (asking.signal.aborted) say("notice", "The suggestion was cancelled.");
    else say("problem error", message);
  }
  setWaiting(false);
  // Submitting the form leads through the login page, and back to the filled-in form.
  if (hasSessionEnded) suggest.form?.requestSubmit(suggest);
}

suggest.addEventListener("click", (event) => {
  event.preventDefault();
  ask();
});
// Enter starts no paid work. It leads to the button that does.
question.addEventListener("keyup", (event) => {
  if (event.key === "Enter" && !event.isComposing) suggest.focus();
});
if ("asksAtOnce" in suggest.dataset) ask();
