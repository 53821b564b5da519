// Fills in the count, chart and facets that the explorer's first answer did not wait for.
import { useArrowKeys } from "./widgets";

/** Each element of the fragment takes the place of the page's element with the same id. */
async function fillFrom(address: string): Promise<void> {
  const response = await fetch(address, { redirect: "manual" }).catch(() => {
    throw new Error("The server could not be reached.");
  });
  if (response.type === "opaqueredirect") throw new Error("You are no longer logged in.");
  const answer = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) {
    throw new Error(answer.querySelector("[data-reason]")?.textContent ?? `The server answered ${response.status}.`);
  }
  for (const part of [...answer.body.children]) document.getElementById(part.id)?.replaceWith(part);
}

export async function fillTotals(placeholder: HTMLElement): Promise<void> {
  const { countFrom, statsFrom = "" } = placeholder.dataset;
  const say = (text: string) => placeholder.querySelector("[role=status]")?.replaceChildren(text);
  say("Adding up the posts…");
  try {
    if (countFrom) await fillFrom(countFrom);
    await fillFrom(statsFrom);
    document.querySelectorAll<SVGElement>("#chart [data-arrow-keys]").forEach(useArrowKeys);
  } catch (error) {
    const isCounted = !document.querySelector("#total[aria-busy]");
    say(`${isCounted ? "The chart is" : "The exact count and the chart are"} missing. ${(error as Error).message}`);
    placeholder.querySelector("a")?.removeAttribute("hidden");
    document.getElementById("total")?.removeAttribute("aria-busy");
    document.getElementById("facets")?.removeAttribute("aria-busy");
    placeholder.removeAttribute("aria-busy");
  }
}
