// The explorer's controls apply as soon as they change, and the rest of the page follows in place.
import type { Validation } from "./api";
import { fetchPage, morph } from "./page-updates";
import { fillTotals } from "./totals";
import { useArrowKeys } from "./widgets";

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

// The facets and bars have ids, so that a morph never turns one into another.
const ACTS_ON_QUERY = ".toolbar :is(a, button), #facets a, #chart a, button[name=ask]";

const valuesOf = (form: HTMLFormElement) => new URLSearchParams(new FormData(form) as never);

function enhanceResults(): void {
  document.querySelectorAll<SVGElement>("[data-arrow-keys]").forEach(useArrowKeys);
  document.querySelectorAll<HTMLElement>("[data-stats-from]").forEach(fillTotals);
}

/** Save, Export and "Use in a workflow" act on what is in the box. Results of an older query are dimmed. */
function follow(box: HTMLTextAreaElement): void {
  document.querySelector(".explorer")?.classList.toggle("stale", box.value !== box.defaultValue);
  for (const link of document.querySelectorAll<HTMLAnchorElement>("[data-follows-text]")) {
    const address = new URL(link.href);
    address.searchParams.set("q", box.value);
    link.href = address.href;
  }
  fillQueryFields(box.value);
}

function fillQueryFields(query: string): void {
  for (const field of document.querySelectorAll<HTMLInputElement>("[data-follows-query]")) field.value = query;
}

/** A saved filter or a workflow takes no plain words, so its form gets the query that they stand for. */
function followChecked({ canonical, has_words }: Validation): void {
  if (has_words && canonical) fillQueryFields(canonical);
}

/** A control that has been changed since `sent` keeps its value, and is applied next. */
function showControls(form: HTMLFormElement, fresh: HTMLFormElement, sent: URLSearchParams): void {
  for (const name of sent.keys()) {
    const control = form.elements.namedItem(name) as Control;
    const source = fresh.elements.namedItem(name) as Control;
    const value = control.value === sent.get(name) ? source.value : control.value;
    // The options of a select, or the text that a text area counts as unchanged.
    control.replaceChildren(...source.childNodes);
    if (control.value !== value) control.value = value;
    control.dispatchEvent(new Event("input"));
  }
}

async function applyControls(form: HTMLFormElement): Promise<void> {
  const sent = valuesOf(form);
  const page = await fetchPage(`${form.action}?${sent}`);
  if (valuesOf(form).get("q") !== sent.get("q")) return applyControls(form);
  const freshForm = page.content.forms.namedItem(form.id);
  const [main, freshMain] = [document, page.content].map((each) => each.querySelector("main"));
  if (!(freshForm && main && freshMain)) throw new Error("The answer is not the explorer.");
  if (page.url !== location.href) history.pushState(null, "", page.url);
  document.title = page.content.title;
  showControls(form, freshForm, sent);
  morph(main, freshMain);
  enhanceResults();
}

export function enhanceExplorer(form: HTMLFormElement): void {
  const box = form.elements.namedItem("q") as HTMLTextAreaElement;
  let applying: Promise<void> | undefined;
  let isLeaving = false;
  const load = () => isLeaving || form.requestSubmit();

  enhanceResults();
  box.addEventListener("input", () => follow(box));
  box.addEventListener("checked", (event) => followChecked((event as CustomEvent<Validation>).detail));
  form.addEventListener("submit", () => {
    isLeaving = true;
  });
  addEventListener("popstate", () => location.search !== shownSearch && location.reload());
  let shownSearch = location.search;

  document.addEventListener("change", (event) => {
    const control = event.target as Control;
    if (control.form !== form || control === box) return;
    // Enter in a field sends the form just after this event.
    const apply = async () => {
      await new Promise((resume) => setTimeout(resume));
      if (control.name === "as") load();
      else if (!isLeaving) await applyControls(form).catch(load);
      shownSearch = location.search;
      if (applying === turn) applying = undefined;
    };
    const turn: Promise<void> = (applying ?? Promise.resolve()).then(apply);
    applying = turn;
  });

  // A click that leaves a control also changes it, so the click must wait for the resulting query.
  document.addEventListener("click", async (event) => {
    const action = (event.target as Element).closest(ACTS_ON_QUERY);
    if (!(action && applying)) return;
    event.preventDefault();
    await applying;
    if (action.isConnected && !isLeaving) action.dispatchEvent(new MouseEvent("click", event));
  });
}
