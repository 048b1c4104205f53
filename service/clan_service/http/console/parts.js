// Pieces that several pages show.

import { path, send, zoneOf } from "./api.js";
import { commandButton } from "./dialogs.js";
import { h } from "./dom.js";
import { SILENCES, ago, counted, dayAndClock, heading, isWaiting, link, spaced, standing } from "./words.js";

export const severityTag = (severity) => severity && h(`span.tag.${severity}`, severity === "urgent" ? "Urgent" : "Check");

export const panel = (title, ...content) => h("section.panel", { "data-key": title }, h("h2", title), content);

export const back = (href, label) => h("a.back", { href }, "← ", h("bdi", label));

export function homeTags(home) {
  return [
    severityTag(home.severity),
    home.status === "set_aside" && h("span.tag.urgent", "Not watched"),
    home.status === "learning" && h("span.tag.learning", `Learning, ${counted(home.learning_days_left, "day")} left`),
    home.silences.map(({ kind, until }) => h("span.tag", `${SILENCES[kind]} until ${dayAndClock(until, zoneOf(home))}`)),
  ];
}

export function acknowledgeButton(alert) {
  const command = () => send("POST", path("alerts", alert.alert, "acknowledge"));
  return isWaiting(alert) && commandButton("button.primary", "Acknowledge", command, `Acknowledged for ${alert.home}.`);
}

export function alertCard(alert) {
  const href = link("alert", alert.alert);
  return h(
    `li.alert.${isWaiting(alert) ? alert.severity : ""}`,
    { "data-key": alert.alert },
    h("div.row", severityTag(alert.severity), h("span.muted", standing(alert)), h("span.muted.end", ago(alert.start))),
    h("h3", h("a", { href }, h("bdi", alert.home), ` · ${heading(alert)}`)),
    h("p", alert.summary),
    isWaiting(alert) && h("div.buttons", acknowledgeButton(alert), h("a.button", { href }, "Look closer")),
  );
}

export function alertLine(alert) {
  const name = h("a", { href: link("alert", alert.alert) }, h("bdi", alert.home), ` · ${heading(alert)}`);
  return h("li", { "data-key": alert.alert }, name, h("small.muted", `${ago(alert.start)} · ${standing(alert)}`));
}

const DEEDS = {
  acknowledge: "Acknowledged",
  dismiss: "Marked a false alarm",
  teach: "Taught",
  silence: "Silenced",
  undo: "Undid an action",
  configure: "Changed the settings",
  map_sensors: "Sensors corrected",
  take_back: "Taken back after a fault",
  reset: "Reset for a new resident",
};
const UNDOABLE = ["teach", "dismiss", "silence"];

export function actionList(actions, zone) {
  const item = (action) =>
    h(
      "li.row",
      { "data-key": action.id },
      h(
        action.undone ? "s" : "span",
        DEEDS[action.kind],
        action.silence && ` (${SILENCES[action.silence].toLowerCase()})`,
        action.reason && ` “${action.reason}”`,
        action.activity && ` “${spaced(action.activity)}”`,
        action.always_tell && ", always to be told",
        h("small.muted", dayAndClock(action.time, zone), action.by && ` by ${action.by}`, action.undone && ", undone"),
      ),
      UNDOABLE.includes(action.kind) &&
        !action.undone &&
        commandButton("button.end", "Undo", () => send("POST", path("actions", action.id, "undo")), "Undone."),
    );
  return panel("What carers did", actions.length ? h("ul.lines", actions.map(item)) : h("p.muted", "Nothing yet."));
}
