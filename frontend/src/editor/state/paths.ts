// What an expression can refer to, from the last output of the nodes before.
import { createContext } from "react";
import { ancestors } from "../graph";
import type { Definition } from "../types";

const ALWAYS = ["run.date", "run.now", "run.workflow", "run.id", "items", "len(items)", "index", "warnings"];

export const Paths = createContext<string[]>([]);

const step = (key: string) => (/^[a-z_]\w*$/i.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);

function pathsIn(value: unknown, path: string, depth = 3): string[] {
  if (!depth || !value || typeof value !== "object" || Array.isArray(value)) return [path];
  return Object.entries(value).flatMap(([key, inner]) => pathsIn(inner, path + step(key), depth - 1));
}

export function pathsFor(definition: Definition, name: string, samples: Record<string, unknown>): string[] {
  const parents = definition.connections.filter((each) => each.to === name).map((each) => each.from);
  const own = parents.flatMap((parent) =>
    ["json", "item.json"].flatMap((root) => pathsIn(samples[parent] ?? {}, root)),
  );
  const earlier = ancestors(definition, name).flatMap((each) =>
    pathsIn(samples[each] ?? {}, `nodes${step(each)}.items[0].json`),
  );
  return [...new Set([...own, ...ALWAYS, ...earlier])];
}

/** The input's fields, as the nodes without code name them: post.like_count. */
export const fieldsAmong = (paths: string[]) =>
  paths.filter((path) => path.startsWith("json.") && !path.includes("[")).map((path) => path.slice("json.".length));
