export const byId = <Found extends HTMLElement>(id: string) => document.getElementById(id) as Found;

/** Sets a field's value and fires its events, so that a widget that replaces the field is updated too. */
export function fill(field: HTMLInputElement | HTMLTextAreaElement, text: string): void {
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
