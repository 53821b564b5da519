// Bringing a part of the page up to date from the server's HTML, without loading the page again.
import { Idiomorph } from "idiomorph";
import { SESSION_ENDED, UNREACHABLE, unavailable } from "./api";

export interface FetchedPage {
  url: string;
  ok: boolean;
  status: number;
  content: Document;
}

/** Fetches a page, which may be an error page. Throws a readable error if the response is not one of ours. */
export async function fetchPage(address: string): Promise<FetchedPage> {
  const response = await fetch(address).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (new URL(response.url).pathname !== new URL(address, location.href).pathname) throw new Error(SESSION_ENDED);
  if (response.status >= 500) throw new Error(unavailable(response.status));
  const content = new DOMParser().parseFromString(await response.text(), "text/html");
  return { url: response.url, ok: response.ok, status: response.status, content };
}

export const refusalOf = (page: FetchedPage) =>
  page.content.querySelector("[data-reason]")?.textContent ?? unavailable(page.status);

/** Changes only what differs, so that focus, scrolling, open menus and typed text stay. */
export function morph(shown: Element, fresh: Element): void {
  Idiomorph.morph(shown, fresh, {
    callbacks: {
      beforeNodeMorphed: (node) => !(node instanceof Element && node.matches("[data-scripted]")),
      beforeAttributeUpdated: (name, element) =>
        name !== "open" && !(element instanceof HTMLInputElement && element.type !== "hidden"),
    },
  });
}

/** Polls an element every `data-live` milliseconds, until the server's copy no longer has that attribute. */
export async function keepLive(element: HTMLElement): Promise<void> {
  const trouble = Object.assign(document.createElement("p"), { className: "problem warning", role: "status" });
  while (element.dataset.live) {
    await new Promise((resume) => setTimeout(resume, Number(element.dataset.live) * (trouble.isConnected ? 5 : 1)));
    try {
      const page = await fetchPage(location.href);
      const fresh = page.content.getElementById(element.id);
      if (!fresh) throw new Error(refusalOf(page));
      trouble.remove();
      morph(element, fresh);
    } catch (error) {
      const reload = Object.assign(document.createElement("a"), { href: "", textContent: "Reload" });
      trouble.replaceChildren(`This page is not up to date. ${(error as Error).message} `, reload);
      element.before(trouble);
    }
  }
}
