// Turns a form's text area into a query box. Without script, the text area still works.
import { spoken, type Validation } from "./api";
import { createQueryBox } from "./query-box";

function paragraph(className: string, textContent: string): HTMLElement {
  return Object.assign(document.createElement("p"), { className, textContent });
}

function feedbackFor(validation: Validation): HTMLElement[] {
  return [
    ...(validation.description ? [paragraph("sentence", validation.description)] : []),
    ...validation.errors.map((problem) => paragraph("problem error", spoken(problem))),
    ...validation.warnings.map((problem) => paragraph("problem warning", spoken(problem))),
  ];
}

/** Save and Export act on what is in the box, and results that are not yet for it are dimmed. */
function follow(text: string, isChanged: boolean): void {
  document.querySelector(".explorer")?.classList.toggle("stale", isChanged);
  for (const follower of document.querySelectorAll("[data-follows-query]")) {
    if (follower instanceof HTMLInputElement) follower.value = text;
    if (follower instanceof HTMLAnchorElement) {
      const address = new URL(follower.href);
      address.searchParams.set("q", text);
      follower.href = address.href;
    }
  }
}

export function enhanceQueryField(area: HTMLTextAreaElement): void {
  const feedback = document.getElementById(area.dataset.feedback ?? "");
  const box = createQueryBox({
    text: area.value,
    label: area.ariaLabel ?? "Query",
    placeholder: area.placeholder,
    actor: () => document.body.dataset.viewAs,
    onChange: (text) => {
      area.value = text;
      follow(text, text !== area.defaultValue);
    },
    onChecked: (validation) => feedback?.replaceChildren(...feedbackFor(validation)),
    onEnter: () => area.form?.requestSubmit(),
  });
  area.hidden = true;
  area.after(box.dom);
}
