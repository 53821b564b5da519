// The parts of the REST API that the pages use. Positions count code points, as Python does.

export interface Problem {
  message: string;
  start: number | null;
  end: number | null;
  suggestion: string | null;
}

export interface Validation {
  errors: Problem[];
  warnings: Problem[];
  description: string | null;
  tokens: { kind: string; start: number; end: number }[];
}

export interface Completions {
  start: number;
  end: number;
  options: { kind: string; label: string; text: string; detail: string }[];
}

export async function get<Answer>(route: string, parameters: Record<string, string>, actor?: string): Promise<Answer> {
  const query = new URLSearchParams({ ...parameters, ...(actor ? { as: actor } : {}) });
  const response = await fetch(`${document.body.dataset.api}${route}?${query}`);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.errors[0].message);
  return answer;
}

export const validate = (q: string, actor?: string) => get<Validation>("filters/validate/", { q }, actor);

export const complete = (q: string, position: number, actor?: string) =>
  get<Completions>("filters/complete/", { q, position: String(position) }, actor);

export const suggest = (key: string, prefix: string, actor?: string) =>
  get<string[]>(`filters/${key}/values/`, { prefix }, actor);

export const spoken = (problem: Problem) =>
  problem.suggestion ? `${problem.message} Did you mean ${problem.suggestion}?` : problem.message;
