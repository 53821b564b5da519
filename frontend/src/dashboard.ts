// Fills in the dashboard's cards that its first answer did not wait for.
import { fillFrom } from "./totals";
import { useArrowKeys } from "./widgets";

const pendingCards = () => [...document.querySelectorAll<HTMLElement>("[data-card-from]")];
const say = (card: HTMLElement, text: string) => card.querySelector("[role=status]")?.replaceChildren(text);
const enhanceCharts = () => document.querySelectorAll<SVGElement>(".figures [data-arrow-keys]").forEach(useArrowKeys);

export async function enhanceDashboard(): Promise<void> {
  enhanceCharts();
  for (const card of pendingCards()) say(card, "Adding up the posts…");
  // One at a time, so that a page of many cards does not take every connection to the database.
  for (const address of new Set(pendingCards().map((card) => card.dataset.cardFrom ?? ""))) {
    try {
      await fillFrom(address, () => true);
      enhanceCharts();
    } catch (error) {
      for (const card of pendingCards().filter((each) => each.dataset.cardFrom === address)) {
        say(card, `These figures are missing. ${(error as Error).message}`);
        card.querySelector("a[hidden]")?.removeAttribute("hidden");
        card.removeAttribute("aria-busy");
      }
    }
  }
}
