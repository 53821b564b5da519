// Renames a node in the other nodes' expressions, templates and code. Plain text is left alone.
import { pythonLanguage } from "@codemirror/lang-python";
import type { Operation, Parameters } from "./types";

type SyntaxNode = ReturnType<typeof pythonLanguage.parser.parse>["topNode"];

interface Renaming {
  from: string;
  to: string;
}

const WITHOUT_EXPRESSIONS = ["instructions", "fixed"];
// A capitalized name is safe after a dot: only these three Python keywords begin with a capital.
const ATTRIBUTE = /^(?!(?:None|True|False)$)[A-Z]\w*$/;
const MOST_CLOSINGS = 20;

const quoted = (name: string, quote: string) =>
  quote + name.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`) + quote;

function inPython(source: string, { from, to }: Renaming): string {
  const textOf = (part?: SyntaxNode | null) => (part ? source.slice(part.from, part.to) : "");
  const isNodes = (part?: SyntaxNode | null) => part?.name === "VariableName" && textOf(part) === "nodes";

  /** As in nodes["A"], nodes.get("A") and "A" in nodes. */
  function isKey({ parent }: SyntaxNode): boolean {
    if (parent?.name === "Subscript") return isNodes(parent.prevSibling);
    if (parent?.name === "BinaryExpression") return isNodes(parent.lastChild) && Boolean(parent.getChild("in"));
    return parent?.name === "ArgList" && textOf(parent.prevSibling) === "nodes.get";
  }

  /** Before Python 3.12, an f-string cannot hold its own kind of quote. */
  function freeQuote(part: SyntaxNode | null): string {
    if (!part) return '"';
    return part.name === "FormatString" && textOf(part).endsWith('"') ? "'" : freeQuote(part.parent);
  }

  let [result, position] = ["", 0];
  function replace(start: number, end: number, text: string) {
    result += source.slice(position, start) + text;
    position = end;
  }
  pythonLanguage.parser.parse(source).iterate({
    enter({ node: part }) {
      const holder = part.name === "PropertyName" ? part.parent?.firstChild : undefined;
      if (holder && isNodes(holder) && textOf(part) === from) {
        replace(holder.to, part.to, ATTRIBUTE.test(to) ? `.${to}` : `[${quoted(to, freeQuote(part))}]`);
      }
      const quote = source.charAt(part.from);
      if (part.name === "String" && textOf(part) === quoted(from, quote) && isKey(part)) {
        replace(part.from, part.to, quoted(to, quote));
      }
    },
  });
  return result + source.slice(position);
}

function isWhole(expression: string): boolean {
  const cursor = pythonLanguage.parser.parse(`(${expression}\n)`).cursor();
  while (!cursor.type.isError) if (!cursor.next()) return true;
  return false;
}

/** An expression may hold }} itself, so it ends at the first }} outside its strings and brackets. */
function endOfExpression(text: string, start: number): number {
  const first = text.indexOf("}}", start);
  for (let end = first, tries = 0; end >= 0 && tries < MOST_CLOSINGS; end = text.indexOf("}}", end + 1), tries++) {
    if (isWhole(text.slice(start, end))) return end;
  }
  return first;
}

function inText(text: string, renaming: Renaming, isTemplate: boolean): string {
  const openings = isTemplate ? /\{\{|\{%\s*(?:for\s.*?\sin\s|(?:el)?if\s)/g : /\{\{/g;
  let [result, position] = ["", 0];
  for (const { 0: opening, index } of text.matchAll(openings)) {
    const start = index + opening.length;
    if (index < position) continue;
    const end = opening === "{{" ? endOfExpression(text, start) : text.indexOf("%}", start);
    if (end < 0) continue;
    result += text.slice(position, start) + inPython(`(${text.slice(start, end)}\n)`, renaming).slice(1, -2);
    position = end;
  }
  return result + text.slice(position);
}

function inValue(value: unknown, widget: string, renaming: Renaming): unknown {
  if (WITHOUT_EXPRESSIONS.includes(widget)) return value;
  if (typeof value === "string") {
    return widget === "code" ? inPython(value, renaming) : inText(value, renaming, widget === "template");
  }
  if (Array.isArray(value)) return value.map((inner) => inValue(inner, widget, renaming));
  if (!value || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, inValue(inner, widget, renaming)]));
}

export function withRenamedReferences(parameters: Parameters, operation: Operation | undefined, renaming: Renaming) {
  const widgetOf = (name: string) => operation?.schema.properties[name]?.widget ?? "";
  return Object.fromEntries(
    Object.entries(parameters).map(([name, value]) => [name, inValue(value, widgetOf(name), renaming)]),
  );
}
