import { flawText } from "../requests";
import type { Findings, Flaw } from "../types";

export const findingsWhere = (findings: Findings, keep: (flaw: Flaw) => boolean): Findings => ({
  errors: findings.errors.filter(keep),
  notes: findings.notes.filter(keep),
});

export const isWarning = (note: Flaw) => note.level === "warning";

export function Flaws({ findings }: { findings: Findings }) {
  const lines = (flaws: Flaw[], className: string) =>
    [...new Set(flaws.map(flawText))].map((text) => (
      <p key={text} className={className}>
        {text}
      </p>
    ));
  const information = findings.notes.filter((note) => !isWarning(note));
  return [
    ...lines(findings.errors, "problem error"),
    ...lines(findings.notes.filter(isWarning), "problem warning"),
    ...lines(information, "notice"),
  ];
}
