// Every alert that is kept, with filters. They are in the address, so that a view can be bookmarked.

import { alertRecord } from "./alert-list.js";
import { get } from "./api.js";
import { choices, field, valuesOf } from "./dialogs.js";
import { nameOf, wards } from "./directory.js";
import { h } from "./dom.js";
import { back, csvButton, pageHeading, panel, printButton } from "./parts.js";
import { addDays } from "./times.js";
import { KINDS, counted, link } from "./words.js";

const MOST_SHOWN = 200;

const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && Date.parse(text) > Date.parse("1972");
/** In this device's zone. */
const midnight = (date) => new Date(`${date}T00:00`).toISOString();

function filters(view) {
  function oninput({ currentTarget: form }) {
    const chosen = Object.entries({ home: view.home, ...valuesOf(form) }).filter(([, value]) => value);
    location.replace(`${link("alerts")}?${new URLSearchParams(chosen)}`);
  }
  return h(
    "form.filters",
    { oninput },
    field("From", h("input", { type: "date", name: "from", value: view.from })),
    field("To", h("input", { type: "date", name: "to", value: view.to })),
    field("Kind", choices("kind", { "": "Any", ...KINDS }, view.kind)),
    field("Severity", choices("severity", { "": "Any", urgent: "Urgent", warning: "Check" }, view.severity)),
    field(
      "Ward",
      choices("ward", { "": "Any", ...Object.fromEntries(wards().map((ward) => [ward, ward])) }, view.ward ?? ""),
    ),
  );
}

export async function alertsPage({ view }) {
  const { home, kind, severity, ward, from, to } = view;
  const query = {
    latest: true,
    home,
    kind,
    severity,
    ward,
    from: isDate(from) && midnight(from),
    until: isDate(to) && midnight(addDays(to, 1)),
  };
  const isBackwards = query.from && query.until && from > to;
  const { alerts, next } = isBackwards ? { alerts: [] } : await get("alerts", { ...query, limit: MOST_SHOWN });
  const found = next ? `The latest ${alerts.length}; the CSV has them all` : counted(alerts.length, "alert");
  const draw = () => [
    home ? back(link("home", home), nameOf(home)) : back("#/", "All homes"),
    pageHeading(
      home ? `${nameOf(home)} · Alerts` : "All alerts",
      "Newest first.",
      printButton(),
      csvButton("CSV", "alerts", query, "alerts.csv"),
    ),
    filters(view),
    panel(found, h("ul.lines", alerts.map(alertRecord))),
  ];
  return { title: "Alerts", draw };
}
