// One alert: why it was raised, and what a carer can do about it.

import { actionList } from "./action-list.js";
import { noteLine } from "./alert-list.js";
import { acknowledgeButton, noteButton, undoButton } from "./answers.js";
import { get, getSeldom, path, send } from "./api.js";
import { commandButton, field, formButton, suggesting } from "./dialogs.js";
import { nameOf, remember } from "./directory.js";
import { h } from "./dom.js";
import { channelsOf, evidenceChart } from "./evidence.js";
import { whoWasTold } from "./notifications.js";
import { back, panel, severityTag } from "./parts.js";
import { otherTimes, sideBySide } from "./recurrences.js";
import { dayAndClock, usableZone } from "./times.js";
import { isWaiting } from "./triage.js";
import { FACILITY, ROOMS, counted, dotted, kindOf, link, standing } from "./words.js";

function teachForm(alert, home, alike) {
  const taught = [...new Set(home.taught.map(({ activity }) => activity))];
  const line = (each) =>
    h("li", h("div.row", severityTag(each.severity), h("span.muted", standing(each))), each.summary);
  return {
    title: "What was the resident doing?",
    about: `From now on ${nameOf(alert.home)} shows this by its name, and raises no alert for it unless you ask. You can undo this.`,
    fields: () => [
      field(
        "Activity",
        suggesting({ name: "activity", required: true, maxlength: 200, placeholder: "Physiotherapy" }, taught),
      ),
      h("label.choice", h("input", { type: "checkbox", name: "always" }), "Always tell me when this happens"),
      alike.length > 0 && [
        h("p", "These were like it, and will be settled too:"),
        h("ul.lines.scrolls", alike.map(line)),
      ],
    ],
    confirm: "Teach",
    command({ values: { activity, always }, key }) {
      const lesson = { activity, always_tell: Boolean(always), shown: alike.map((each) => each.alert) };
      return send("POST", path("alerts", alert.alert, "teach"), lesson, key);
    },
    done: "Taught.",
  };
}

function buttons(alert, home, alike) {
  const dismiss = () => send("POST", path("alerts", alert.alert, "dismiss"));
  const teaching = alert.recurrences ? "Name this activity" : "Teach this activity";
  return h(
    "div.answers",
    acknowledgeButton(alert),
    noteButton(alert),
    alert.kind === "novel_activity" &&
      formButton("button", teaching, alert.outcome ? null : teachForm(alert, home, alike)),
    commandButton("button", "False alarm", alert.outcome ? null : dismiss, "Marked as a false alarm."),
    undoButton(alert),
  );
}

function facts(alert, sensors, zone) {
  const known = {
    Began: dayAndClock(alert.start, zone),
    Ended: alert.end && dayAndClock(alert.end, zone),
    "Became urgent": alert.escalated_at && dayAndClock(alert.escalated_at, zone),
    Room: ROOMS[alert.room],
    Sensor: sensors.find(({ sensor }) => sensor === alert.sensor)?.name ?? alert.sensor,
    Novelty: alert.novelty != null && `${alert.novelty.toFixed(1)} times the threshold`,
    "Happened before": alert.recurrences > 0 && counted(alert.recurrences, "time"),
    Delayed: alert.delayed && "Found in events that arrived late",
    "Times are in": zone,
  };
  const rows = Object.entries(known).filter(([, value]) => value);
  return panel(
    "Details",
    h(
      "dl",
      rows.map(([name, value]) => [h("dt", name), h("dd", value)]),
    ),
  );
}

async function loadHome(id) {
  if (id === FACILITY) return { home: null, sensors: [] };
  const [home, { sensors }] = await Promise.all([
    get(path("homes", id), { windows: 1 }),
    get(path("homes", id, "sensors")),
  ]);
  return { home: remember(home), sensors };
}

export async function alertPage({ id }) {
  const { alert, evidence, alike } = await get(path("alerts", id));
  const [{ home, sensors }, { actions }, { models }, notifications, others] = await Promise.all([
    loadHome(alert.home),
    get("actions", { home: alert.home }),
    getSeldom("models"),
    get("notifications", { alert: id }),
    otherTimes(evidence, alike),
  ]);
  const zone = usableZone(alert.timezone);
  const channels =
    evidence &&
    channelsOf(
      alert,
      evidence,
      sensors,
      models.find(({ name }) => name === alert.model),
    );
  const name = h("bdi", nameOf(alert.home));
  const draw = () => [
    back("#/", "All homes"),
    h(
      `section.panel.alert.lead.${isWaiting(alert) ? alert.severity : ""}`,
      h("div.row.single", severityTag(alert.severity), h("span.muted", { id: "standing" }, standing(alert))),
      h(
        "h1",
        home ? h("a", { href: link("home", alert.home) }, name) : name,
        ` · ${kindOf(alert)}`,
        h("small.muted", dotted(alert.ward, home?.name && alert.home)),
      ),
      h("p", alert.summary),
      buttons(alert, home, alike),
      noteLine(alert),
    ),
    h(
      "div.detail",
      evidence &&
        h(
          "div.stack",
          others.length > 0 && sideBySide(alert, evidence, others, channels, zone),
          panel("What the sensors showed", evidenceChart(evidence, channels, zone)),
        ),
      h(
        "div.stack",
        { "data-key": "facts" },
        facts(alert, sensors, zone),
        whoWasTold(notifications, zone),
        actionList(
          actions.filter((action) => action.alert === id || action.alerts.includes(id)),
          zone,
          false,
        ),
      ),
    ),
  ];
  return { title: kindOf(alert), draw };
}
