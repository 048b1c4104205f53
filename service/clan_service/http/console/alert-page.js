// One alert: why it was raised, and what a carer can do about it.

import { get, path, send, zoneOf } from "./api.js";
import { commandButton, field, formButton, suggesting } from "./dialogs.js";
import { h } from "./dom.js";
import { evidenceChart } from "./evidence.js";
import { acknowledgeButton, actionList, back, panel, severityTag } from "./parts.js";
import { FACILITY, KINDS, ROOMS, counted, dayAndClock, link, spaced, standing } from "./words.js";

function alikeList(alike) {
  const line = (each) => h("li", h("div.row", severityTag(each.severity), h("span.muted", standing(each))), each.summary);
  return alike.length > 0 && [h("p", "These were like it, and will be settled too:"), h("ul.lines", alike.map(line))];
}

function buttons(alert, home, alike) {
  const command = (verb, body) => send("POST", path("alerts", alert.alert, verb), body);
  const taught = [...new Set(home?.taught.map(({ activity }) => activity))];
  const teach = {
    title: "What was the resident doing?",
    about: `From now on ${alert.home} shows this by its name, and raises no alert for it unless you ask. You can undo this.`,
    fields: () => [
      field("Activity", suggesting({ name: "activity", required: true, maxlength: 200, placeholder: "Physiotherapy" }, taught)),
      h("label.choice", h("input", { type: "checkbox", name: "always" }), "Always tell me when this happens"),
      alikeList(alike),
    ],
    confirm: "Teach",
    command: ({ activity, always }) =>
      command("teach", { activity: activity.trim(), always_tell: Boolean(always), shown: alike.map((each) => each.alert) }),
    done: "Taught.",
  };
  return h(
    "div.buttons",
    acknowledgeButton(alert),
    !alert.outcome && [
      alert.kind === "novel_activity" && formButton("button", "Teach this activity", teach),
      commandButton("button", "False alarm", () => command("dismiss"), "Marked as a false alarm."),
    ],
  );
}

function facts(alert, zone) {
  const known = {
    Ward: alert.ward,
    Began: dayAndClock(alert.start, zone),
    Ended: alert.end && dayAndClock(alert.end, zone),
    "Became urgent": alert.escalated_at && dayAndClock(alert.escalated_at, zone),
    Room: ROOMS[alert.room],
    Sensor: alert.sensor,
    Novelty: alert.novelty != null && `${alert.novelty.toFixed(1)} times the threshold`,
    "Closest known activity": alert.closest_activity && spaced(alert.closest_activity),
    "Happened before": alert.recurrences > 0 && counted(alert.recurrences, "time"),
    Delayed: alert.delayed && "Found in events that arrived late",
  };
  const rows = Object.entries(known).filter(([, value]) => value);
  return panel("Details", h("dl", rows.map(([name, value]) => [h("dt", name), h("dd", value)])));
}

export async function alertPage(attention, id) {
  const { alert, evidence, alike } = await get(path("alerts", id));
  const [home, { actions }] = await Promise.all([
    alert.home === FACILITY ? null : get(path("homes", alert.home), { windows: 1 }),
    get("actions", { home: alert.home }),
  ]);
  const zone = home ? zoneOf(home) : undefined;
  const title = KINDS[alert.kind] ?? alert.kind;
  return {
    title,
    content: [
      back("#/", "All homes"),
      h(
        `section.panel.alert.lead.${alert.outcome ? "" : alert.severity}`,
        h("div.row", severityTag(alert.severity), h("span.muted", { id: "standing" }, standing(alert))),
        h("h1", home ? h("a", { href: link("home", alert.home) }, h("bdi", alert.home)) : "Whole facility", ` · ${title}`),
        h("p", alert.summary),
        buttons(alert, home, alike),
      ),
      h(
        "div.detail",
        evidence && panel("What the sensors showed", evidenceChart(alert, evidence)),
        h("div.stack", facts(alert, zone), actionList(actions.filter((action) => action.alert === id || action.alerts.includes(id)), zone)),
      ),
    ],
  };
}
