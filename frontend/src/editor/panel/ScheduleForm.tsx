// A schedule in plain controls. The cron field appears only for schedules that they cannot express.
import { useState } from "react";
import { Checkboxes, Labelled, LooseInput, readable, Select } from "../fields/simple";
import type { Parameters } from "../types";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const KINDS: [string, string][] = [
  ["daily", "Every day"],
  ["weekly", "Every week"],
  ["monthly", "Every month"],
  ["interval", "At an interval"],
  ["cron", "By a cron expression"],
];
const DAYS_OF_MONTH = Array.from({ length: 28 }, (_, index): [string, string] => [`${index + 1}`, `${index + 1}`]);
const PLAIN_CRON = /^(\d{1,2}) (\d{1,2}) (?:\* \* \*|\* \* ([a-z]{3}(?:,[a-z]{3})*)|(\d{1,2}|L) \* \*)$/;

function read({ cron, interval }: Parameters) {
  const [, minute, hour, days, day] = PLAIN_CRON.exec(String(cron)) ?? [];
  return {
    kind: interval !== undefined ? "interval" : !hour ? "cron" : days ? "weekly" : day ? "monthly" : "daily",
    time: hour ? `${hour.padStart(2, "0")}:${minute?.padStart(2, "0")}` : "09:00",
    days: days?.split(",") ?? ["mon"],
    day: day ?? "1",
  };
}

function write({ kind, time, days, day }: ReturnType<typeof read>): Parameters {
  const [hour, minute] = time.split(":").map(Number);
  const when = { weekly: `* * ${days.join(",")}`, monthly: `${day} * *` }[kind] ?? "* * *";
  return kind === "interval" ? { interval: "1 hour" } : { cron: `${minute} ${hour} ${when}` };
}

export function ScheduleForm({
  parameters,
  onChange,
}: {
  parameters: Parameters;
  onChange: (parameters: Parameters) => void;
}) {
  const [wantsCron, setWantsCron] = useState(false);
  const plain = read(parameters);
  const kind = wantsCron ? "cron" : plain.kind;
  const change = (part: Partial<typeof plain>) => onChange(write({ ...plain, ...part }));

  function changeKind(chosen: string) {
    setWantsCron(chosen === "cron");
    if (chosen !== "cron" || !parameters.cron) change({ kind: chosen });
  }

  return (
    <>
      <Labelled id="repeat" label="Repeat">
        <Select id="repeat" text={kind} options={KINDS} onChange={changeKind} />
      </Labelled>
      {kind === "weekly" && (
        <Checkboxes
          label="Days"
          options={DAYS.map((day) => [day, readable(day)])}
          values={plain.days}
          onChange={(days) => days.length && change({ days })}
        />
      )}
      {kind === "monthly" && (
        <Labelled id="day" label="On day">
          <Select
            id="day"
            text={plain.day}
            options={[...DAYS_OF_MONTH, ["L", "The last"]]}
            onChange={(day) => change({ day })}
          />
        </Labelled>
      )}
      {kind === "interval" || kind === "cron" ? (
        <Labelled id="when" label={kind === "cron" ? "Cron expression" : "Every"}>
          <LooseInput
            id="when"
            text={String(parameters[kind] ?? "")}
            hint={kind === "cron" ? "0 9 * * mon" : "15 minutes"}
            onChange={(text) => {
              // The cron field stays visible even if, while being typed, it briefly matches a plain schedule.
              setWantsCron(kind === "cron");
              onChange({ [kind]: text });
            }}
          />
        </Labelled>
      ) : (
        <Labelled id="time" label="At">
          <input
            id="time"
            type="time"
            required
            value={plain.time}
            onChange={(event) => event.target.value && change({ time: event.target.value })}
          />
        </Labelled>
      )}
    </>
  );
}
