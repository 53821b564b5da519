// Turns a form's text area into a query box. Without script, the text area still works.
import { type Problem, spoken, type Validation } from "./api";
import { createQueryBox, setQuery } from "./query-box";

function paragraph(className: string, ...content: (string | Node)[]): HTMLElement {
  const made = Object.assign(document.createElement("p"), { className });
  made.append(...content);
  return made;
}

function explained(problem: Problem): (string | Node)[] {
  if (!problem.suggestion || typeof problem.fixed_query !== "string") return [spoken(problem)];
  const fix = Object.assign(document.createElement("button"), { type: "button", textContent: problem.suggestion });
  fix.dataset.fixedQuery = problem.fixed_query;
  return [`${problem.message} Did you mean `, fix, "?"];
}

function feedbackFor(validation: Validation): HTMLElement[] {
  return [
    ...(validation.description ? [paragraph("sentence", validation.description)] : []),
    ...validation.errors.map((problem) => paragraph("problem error", ...explained(problem))),
    ...validation.warnings.map((problem) => paragraph("problem warning", ...explained(problem))),
  ];
}

export function enhanceQueryField(area: HTMLTextAreaElement): void {
  const feedback = document.getElementById(area.dataset.feedback ?? "");
  const search = () => "enterSubmits" in area.dataset && area.form?.requestSubmit();
  const box = createQueryBox({
    text: area.value,
    label: area.ariaLabel ?? "Query",
    placeholder: area.placeholder,
    takesWords: "plainWords" in area.dataset,
    actor: () => document.body.dataset.viewAs,
    onChange: (text) => {
      area.value = text;
      area.dispatchEvent(new Event("input", { bubbles: true }));
    },
    onChecked: (validation) => {
      feedback?.replaceChildren(...feedbackFor(validation));
      area.dispatchEvent(new CustomEvent("checked", { detail: validation }));
    },
    onEnter: search,
  });
  area.hidden = true;
  area.after(box.dom);

  // The text area is what gets sent. After Back, the browser puts its old text back once this script has run.
  const showArea = () => setQuery(box, area.value);
  for (const change of ["input", "change"]) area.addEventListener(change, showArea);
  addEventListener("pageshow", showArea);

  feedback?.addEventListener("click", (event) => {
    const fixed = (event.target as HTMLElement).dataset.fixedQuery;
    if (fixed === undefined) return;
    event.preventDefault();
    setQuery(box, fixed);
    box.focus();
    search();
  });
}
