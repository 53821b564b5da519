import "./styles/base.css";
import "./styles/forms.css";
import "./styles/query-box.css";
import "./styles/explorer.css";
import "./styles/posts.css";
import "./styles/workflows.css";
import { enhanceQueryField } from "./query-field";
import { fillTotals } from "./totals";
import { askFirst, closeWhenLeft, offerSuggestions, useArrowKeys } from "./widgets";

const all = <Found extends Element>(selector: string) => document.querySelectorAll<Found>(selector);

all<HTMLTextAreaElement>("[data-query-box]").forEach(enhanceQueryField);
all<HTMLInputElement>("[data-suggest]").forEach(offerSuggestions);
all<SVGElement>("[data-arrow-keys]").forEach(useArrowKeys);
all<HTMLElement>("[data-stats-from]").forEach(fillTotals);
all<HTMLDetailsElement>("details.menu").forEach(closeWhenLeft);
all<HTMLButtonElement>("[data-confirm]").forEach(askFirst);
for (const panel of all<HTMLDetailsElement>("[data-closed-when-narrow]")) {
  panel.open = matchMedia("(min-width: 50rem)").matches;
}
const reloadAfter = document.querySelector<HTMLMetaElement>("meta[name=reload-after]");
if (reloadAfter) setTimeout(() => location.reload(), Number(reloadAfter.content));
document.querySelector("[data-target]")?.scrollIntoView();
