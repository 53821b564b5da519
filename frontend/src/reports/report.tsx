// The report form's schedule, in the editor's controls. The form's own two fields stay, hidden, and are what it sends.
import "./report.css";
import { useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { ScheduleForm } from "../editor/panel/ScheduleForm";
import type { Parameters } from "../editor/types";
import { byId, fill } from "./fields";

const cron = byId<HTMLInputElement>("cron");
const interval = byId<HTMLInputElement>("interval");

/** The browser refills the fields after Back, and the page's script does after a login. */
function subscribe(onChange: () => void) {
  const listening = new AbortController();
  for (const event of ["input", "pageshow"]) addEventListener(event, onChange, { signal: listening.signal });
  return () => listening.abort();
}

function Schedule() {
  const cronText = useSyncExternalStore(subscribe, () => cron.value);
  const intervalText = useSyncExternalStore(subscribe, () => interval.value);
  // While a field is being retyped, both are empty.
  const [editsInterval, setEditsInterval] = useState(false);
  const isInterval = !cronText && (editsInterval || intervalText !== "");

  function write(parameters: Parameters) {
    setEditsInterval("interval" in parameters);
    for (const field of [cron, interval]) fill(field, String(parameters[field.name] ?? ""));
  }

  return <ScheduleForm parameters={isInterval ? { interval: intervalText } : { cron: cronText }} onChange={write} />;
}

const controls = Object.assign(document.createElement("div"), { className: "schedule" });
cron.parentElement?.before(controls);
createRoot(controls).render(<Schedule />);
