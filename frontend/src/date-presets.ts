// Dates as the query language writes them, offered wherever a date is asked for.
export const DATE_PRESETS = [
  { label: "Today", value: "today" },
  { label: "Yesterday", value: "yesterday" },
  { label: "This week", value: "monday" },
  { label: "7 days ago", value: "7 days ago" },
  { label: "30 days ago", value: "30 days ago" },
  { label: "This month", value: "this month" },
  { label: "Last month", value: "last month" },
  { label: "This quarter", value: "this quarter" },
  { label: "Last quarter", value: "last quarter" },
  { label: "This year", value: "this year" },
  { label: "Last year", value: "last year" },
];
