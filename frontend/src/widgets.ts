// Small behaviours that pages ask for with data attributes.
import { suggest } from "./api";

export function offerSuggestions(input: HTMLInputElement): void {
  const list = Object.assign(document.createElement("datalist"), { id: `${input.id}-values` });
  input.after(list);
  input.setAttribute("list", list.id);
  const refresh = async () => {
    const asked = input.value;
    const values = await suggest(input.dataset.suggest ?? "", asked).catch(() => []);
    const always = input.dataset.always?.split(" ") ?? [];
    if (input.value === asked) list.replaceChildren(...[...always, ...values].map((value) => new Option(value)));
  };
  input.addEventListener("focus", refresh);
  input.addEventListener("input", refresh);
}

/** A chart is one stop for Tab. The arrow keys move along its bars. */
export function useArrowKeys(chart: SVGElement): void {
  const bars = [...chart.querySelectorAll("a")];
  for (const bar of bars.slice(0, -1)) bar.tabIndex = -1;
  chart.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) bars[bars.indexOf(event.target as HTMLAnchorElement) + step]?.focus();
  };
}

export function closeMenusWhenLeft(): void {
  const openMenus = () => document.querySelectorAll<HTMLDetailsElement>("details.menu[open]");
  document.addEventListener("click", (event) => {
    for (const menu of openMenus()) menu.open = menu.contains(event.target as Node);
  });
  document.addEventListener("keydown", (event) => {
    for (const menu of event.key === "Escape" ? openMenus() : []) {
      menu.open = false;
      menu.querySelector("summary")?.focus();
    }
  });
  const focusField = (event: Event) => {
    const menu = event.target as Element;
    if (menu.matches("details.menu[open]")) menu.querySelector<HTMLElement>("input[required]")?.focus();
  };
  // The event does not bubble.
  document.addEventListener("toggle", focusField, { capture: true });
}
