// What the editor calls parameters. The page gives the labels, and the pattern that finds names, from labels.py.
const given: { labels: Record<string, string>; pattern: string } = JSON.parse(
  document.getElementById("labels")?.textContent ?? "",
);
const labels = new Map(Object.entries(given.labels));
const names = new RegExp(given.pattern, "gm");

export const labelFor = (name: string) => labels.get(name) ?? name;

/** A node's error or warning, with each parameter named as its control is. */
export const withLabels = (message: string) =>
  message.replace(names, (found, subject?: string, mentioned?: string) => {
    const label = labels.get(subject ?? mentioned ?? "");
    return label === undefined ? found : subject ? label : `“${label}”`;
  });
