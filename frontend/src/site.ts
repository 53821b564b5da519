import "./styles/base.css";
import "./styles/forms.css";
import "./styles/query-box.css";
import "./styles/explorer.css";
import "./styles/dashboard.css";
import "./styles/posts.css";
import "./styles/workflows.css";
import "./styles/sync.css";
import { enhanceDashboard } from "./dashboard";
import { addDatePicker } from "./date-picker";
import { enhanceExplorer } from "./explorer";
import { guardForms, restoreTypedFields } from "./forms";
import { keepLive } from "./page-updates";
import { enhanceQueryField } from "./query-field";
import { closeMenusWhenLeft, offerSuggestions } from "./widgets";

const all = <Found extends Element>(selector: string) => document.querySelectorAll<Found>(selector);

all<HTMLTextAreaElement>("[data-query-box]").forEach(enhanceQueryField);
all<HTMLInputElement>("[data-suggest]").forEach(offerSuggestions);
all<HTMLInputElement>("[data-date]").forEach(addDatePicker);
all<HTMLFormElement>(".explorer #search").forEach(enhanceExplorer);
all<HTMLElement>("main.dashboard").forEach(enhanceDashboard);
all<HTMLElement>("[data-live]").forEach(keepLive);
for (const panel of all<HTMLDetailsElement>("[data-closed-when-narrow]")) {
  panel.open = matchMedia("(min-width: 50rem)").matches;
}
closeMenusWhenLeft();
guardForms();
restoreTypedFields();
document.querySelector("[data-target]")?.scrollIntoView();
