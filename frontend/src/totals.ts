// Fills in the count, chart and facets that the explorer's first answer did not wait for.
import { fetchPage, refusalOf } from "./page-updates";
import { useArrowKeys } from "./widgets";

/** Each element of the fragment takes the place of the page's element with the same id. */
export async function fillFrom(address: string, isWanted: () => boolean): Promise<void> {
  const page = await fetchPage(address);
  if (!page.ok) throw new Error(refusalOf(page));
  for (const part of isWanted() ? [...page.content.body.children] : []) {
    document.getElementById(part.id)?.replaceWith(part);
  }
}

export async function fillTotals(placeholder: HTMLElement): Promise<void> {
  const { countFrom, statsFrom = "" } = placeholder.dataset;
  // A control may have changed the query meanwhile.
  const isWanted = () => placeholder.isConnected && placeholder.dataset.statsFrom === statsFrom;
  const say = (text: string) => placeholder.querySelector("[role=status]")?.replaceChildren(text);
  say("Adding up the posts…");
  try {
    if (countFrom) await fillFrom(countFrom, isWanted);
    if (isWanted()) await fillFrom(statsFrom, isWanted);
    document.querySelectorAll<SVGElement>("#chart [data-arrow-keys]").forEach(useArrowKeys);
  } catch (error) {
    if (!isWanted()) return;
    const isCounted = !document.querySelector("#total[aria-busy]");
    say(`${isCounted ? "The chart is" : "The exact count and the chart are"} missing. ${(error as Error).message}`);
    placeholder.querySelector("a")?.removeAttribute("hidden");
    document.getElementById("total")?.removeAttribute("aria-busy");
    document.getElementById("facets")?.removeAttribute("aria-busy");
    placeholder.removeAttribute("aria-busy");
  }
}
