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

export function enhanceQueryField(area: HTMLTextAreaElement): void {
  const feedback = document.getElementById(area.dataset.feedback ?? "");
  const box = createQueryBox({
    text: area.value,
    label: area.ariaLabel ?? "Query",
    placeholder: area.placeholder,
    actor: () => document.body.dataset.viewAs,
    onChange: (text) => {
      area.value = text;
    },
    onChecked: (validation) => feedback?.replaceChildren(...feedbackFor(validation)),
    onEnter: () => area.form?.requestSubmit(),
  });
  area.hidden = true;
  area.after(box.dom);
}
