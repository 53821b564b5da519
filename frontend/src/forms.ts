// For every POST form: prevents a double submission, and keeps the input when the session has expired.

type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

const DOUBLE_CLICK_MS = 1000;
const STORED = "postsfilter-unsent";
const { login } = document.body.dataset;

const isTick = (field: Field): field is HTMLInputElement => ["checkbox", "radio"].includes(field.type);

function keyOf(field: Field): string {
  const form = field.form?.getAttribute("action") ?? "";
  return JSON.stringify([form, field.id, field.name, isTick(field) && field.value]);
}

function keptFields(): Field[] {
  return [...document.querySelectorAll<Field>("input[name], textarea[name], select[name]")].filter(
    (field) => !["password", "file"].includes(field.type) && field.name !== "csrfmiddlewaretoken",
  );
}

/** The form's own fields, the page's search, which it may act on, and the form that it names in `data-keeps`. */
function remember(form: HTMLFormElement): void {
  const forms = [form, document.getElementById(form.dataset.keeps ?? "")];
  const fields = keptFields().filter((field) => field.form?.method === "get" || forms.includes(field.form));
  const values = fields.map((field) => [keyOf(field), isTick(field) ? field.checked : field.value]);
  sessionStorage.setItem(STORED, JSON.stringify({ login, values: Object.fromEntries(values) }));
}

/** The server sends a page back with #unsent if the session had ended, and with #kept after a `data-keeps` form. */
export function restoreTypedFields(): void {
  if (!login) return;
  const stored = JSON.parse(sessionStorage.getItem(STORED) ?? "null");
  sessionStorage.removeItem(STORED);
  const { hash } = location;
  if (!["#unsent", "#kept"].includes(hash)) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (stored?.login !== login) return;
  if (hash === "#unsent") document.getElementById("unsent-notice")?.removeAttribute("hidden");
  for (const field of keptFields().filter((each) => keyOf(each) in stored.values)) {
    Object.assign(field, { [isTick(field) ? "checked" : "value"]: stored.values[keyOf(field)] });
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.dispatchEvent(new Event("change"));
    if (field.form?.method === "post") field.closest("details")?.setAttribute("open", "");
  }
}

export function guardForms(): void {
  document.addEventListener("click", (event) => {
    const question = (event.target as Element).closest<HTMLElement>("[data-confirm]")?.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });
  let sentAt = Number.NEGATIVE_INFINITY;
  document.addEventListener("submit", (event) => {
    const form = event.target as HTMLFormElement;
    if (form.method !== "post" || event.defaultPrevented) return;
    // Blocked only briefly, so that a cancelled submission can be retried. The server ignores a later repeat.
    if (event.timeStamp - sentAt < DOUBLE_CLICK_MS) return event.preventDefault();
    sentAt = event.timeStamp;
    if (login) remember(form);
  });
  // A page that Back takes from the browser's memory may be stale, and its forms have been used.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
