// A calendar and presets beside a text field that takes a date.
import { DATE_PRESETS } from "./date-presets";

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: Node[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function addDatePicker(input: HTMLInputElement): void {
  const choose = (value: string) => {
    menu.open = false;
    calendar.value = "";
    input.value = value;
    input.focus();
    input.dispatchEvent(new Event("change", { bubbles: true }));
  };
  // The minimum makes a half-typed year invalid, so that it is ignored.
  const calendar = element("input", { type: "date", min: "1000-01-01", max: "9999-12-31", ariaLabel: "Day" });
  calendar.addEventListener("change", () => calendar.value && calendar.validity.valid && choose(calendar.value));
  const presets = DATE_PRESETS.map(({ label, value }) =>
    element("button", { type: "button", className: "quiet", textContent: label, onclick: () => choose(value) }),
  );
  const menu = element(
    "details",
    { className: "menu" },
    element("summary", { className: "button", textContent: "▾", ariaLabel: "Pick a date" }),
    element("div", { className: "card" }, calendar, ...presets),
  );
  const row = element("div", { className: "date-picker" });
  input.replaceWith(row);
  row.append(input, menu);
}
