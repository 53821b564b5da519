export const byId = <Found extends HTMLElement>(id: string) => document.getElementById(id) as Found;

/** As typing would, so that whatever stands in for the field follows. */
export function fill(field: HTMLInputElement | HTMLTextAreaElement, text: string): void {
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
