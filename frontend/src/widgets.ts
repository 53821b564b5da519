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
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) bars[bars.indexOf(event.target as HTMLAnchorElement) + step]?.focus();
  });
}

export function closeWhenLeft(menu: HTMLDetailsElement): void {
  document.addEventListener("click", (event) => {
    if (!menu.contains(event.target as Node)) menu.open = false;
  });
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    menu.querySelector("summary")?.focus();
  });
  menu.addEventListener("toggle", () => menu.open && menu.querySelector<HTMLElement>("input[required]")?.focus());
}

export function askFirst(button: HTMLButtonElement): void {
  button.addEventListener("click", (event) => {
    if (!confirm(button.dataset.confirm)) event.preventDefault();
  });
}
