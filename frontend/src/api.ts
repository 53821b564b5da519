// The parts of the REST API that the pages use. Positions count code points, as Python does.

export interface Problem {
  message: string;
  start: number | null;
  end: number | null;
  suggestion: string | null;
  /** In a query's validation: the whole query with the suggestion applied. */
  fixed_query?: string | null;
}

export interface Validation {
  errors: Problem[];
  warnings: Problem[];
  canonical: string | null;
  has_words?: boolean;
  description: string | null;
  tokens: { kind: string; start: number; end: number }[];
}

export interface Completions {
  start: number;
  end: number;
  options: { kind: string; label: string; text: string; detail: string }[];
}

/** Its message is for the user. */
export class RequestError extends Error {
  constructor(
    message: string,
    /** 0 if there was no answer. */
    readonly status = 0,
    /** The API's own list, where it gave one. */
    readonly errors: Problem[] = [],
  ) {
    super(message);
  }

  /** Where to log in and come back to this page, if the session has ended. */
  get loginUrl(): string | undefined {
    if (this.status !== 401) return undefined;
    const address = new URL(document.body.dataset.loginUrl ?? "", location.href);
    address.searchParams.set("next", location.pathname + location.search);
    return address.href;
  }
}

export const UNREACHABLE = "The server could not be reached. Check your connection, and try again.";
export const SESSION_ENDED = "You are no longer logged in.";
export const unavailable = (status: number) => `The server is not available just now (${status}). Try again shortly.`;

export interface RequestOptions {
  /** The same for every try of one intended action, which the server then performs once. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

/** From the cookie where script may read it, because a login in another tab changes the token. */
function csrfToken(): string {
  const { csrfCookie, csrfToken = "" } = document.body.dataset;
  const cookie = document.cookie.split("; ").find((each) => each.startsWith(`${csrfCookie}=`));
  return cookie?.split("=")[1] ?? csrfToken;
}

export async function request<Answer>(
  method: string,
  route: string,
  body?: unknown,
  { idempotencyKey, signal }: RequestOptions = {},
): Promise<Answer> {
  const headers = {
    ...(method === "GET" ? {} : { "Content-Type": "application/json", "X-CSRFToken": csrfToken() }),
    ...(idempotencyKey ? { "Idempotency-Key": idempotencyKey } : {}),
  };
  const options = { method, headers, signal, body: JSON.stringify(body) };
  const response = await fetch(document.body.dataset.api + route, options).catch((error) => {
    throw signal?.aborted ? error : new RequestError(UNREACHABLE);
  });
  if (response.status === 401) throw new RequestError(SESSION_ENDED, 401);
  if (response.status === 204) return undefined as Answer;
  // A proxy in front answers with a page of its own.
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer !== undefined) return answer;
  const errors: Problem[] = answer?.errors ?? [];
  throw new RequestError(errors.map(spoken).join(" ") || unavailable(response.status), response.status, errors);
}

export function get<Answer>(route: string, parameters: Record<string, string>, actor?: string): Promise<Answer> {
  return request("GET", `${route}?${new URLSearchParams({ ...parameters, ...(actor ? { as: actor } : {}) })}`);
}

export const validate = (text: string, actor?: string, takesWords = false) =>
  get<Validation>("filters/validate/", takesWords ? { search: text } : { q: text }, actor);

export const complete = (q: string, position: number, actor?: string) =>
  get<Completions>("filters/complete/", { q, position: String(position) }, actor);

export const suggest = (key: string, prefix: string, actor?: string) =>
  get<string[]>(`filters/${key}/values/`, { prefix }, actor);

export const spoken = (problem: Problem) =>
  problem.suggestion ? `${problem.message} Did you mean ${problem.suggestion}?` : problem.message;
