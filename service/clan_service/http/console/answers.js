// The ways to answer an alert. Each button keeps its place once it has been pressed, and Undo has a place of its own.

import { path, send } from "./api.js";
import { commandButton, field, formButton } from "./dialogs.js";
import { nameOf } from "./directory.js";
import { h } from "./dom.js";
import { clock } from "./times.js";
import { answeredWith, cameWith, isWaiting } from "./triage.js";
import { counted, dotted, kindOf } from "./words.js";

const MOST_AT_ONCE = 1_000;
const LEAST_TOGETHER = 3;

export const undo = (action) => () => send("POST", path("actions", action, "undo"));

const noteField = (note, required) =>
  field("Note", h("textarea", { name: "note", rows: 3, maxlength: 500, required }, note));

export function acknowledgeButton(alert) {
  if (!isWaiting(alert)) return commandButton("button", "✓ Seen");
  const command = () => send("POST", path("alerts", alert.alert, "acknowledge"));
  return commandButton("button.primary", "Acknowledge", command, `Acknowledged for ${nameOf(alert.home)}.`);
}

export const undoButton = (alert) =>
  alert.actions.length > 0 &&
  commandButton("button.undo", "Undo", undo(alert.actions.at(-1)), `Undone for ${nameOf(alert.home)}.`);

export const noteButton = (alert) =>
  formButton("button", alert.note ? "Change note" : "Add a note", {
    title: `A note for ${nameOf(alert.home)}`,
    about: `What you found, and what you did.${isWaiting(alert) ? " This also acknowledges the alert." : ""}`,
    fields: () => noteField(alert.note, true),
    confirm: "Save",
    command: ({ values, key }) => send("POST", path("alerts", alert.alert, "acknowledge"), values, key),
    done: "Noted.",
  });

/** A form with a tick for each of `alerts`. `command` gets those that are ticked, and so none that has come since. */
function severalForm(alerts, { about, moreFields, confirm, command, done }) {
  const listed = alerts.slice(0, MOST_AT_ONCE);
  const choice = ({ alert, home, ward, start, timezone }) =>
    h(
      "label.choice",
      h("input", { type: "checkbox", name: alert, checked: true }),
      h("span", h("bdi", nameOf(home)), h("small.muted", dotted(ward, `since ${clock(start, timezone)}`))),
    );
  return {
    title: `${kindOf(listed[0])}: ${counted(listed.length, "alert")}`,
    about,
    fields: () => [h("div.stack.scrolls", listed.map(choice)), moreFields?.()],
    onchange(form) {
      form.querySelector(".primary").disabled = !form.querySelector(":checked");
    },
    confirm,
    command: ({ values, key }) =>
      command(
        listed.filter(({ alert }) => values[alert]),
        values,
        key,
      ),
    done,
  };
}

const acknowledgeSeveral = {
  about: "These began at about the same time. Untick any that you have not looked into.",
  moreFields: noteField,
  confirm: "Acknowledge these",
  command: (ticked, { note }, key) =>
    send("POST", "alerts/acknowledge", { alerts: ticked.map(({ alert }) => alert), note: note || undefined }, key),
  done: "Acknowledged.",
};

const undoSeveral = {
  about: "These were answered together.",
  confirm: "Undo these",
  command: (ticked, _, key) =>
    send("POST", "actions/undo", { actions: ticked.map(({ actions }) => actions.at(-1)) }, key),
  done: "Undone.",
};

/** A card's last button: to answer the alert together with those of `others` that came with it, or to undo. */
export function lastButton(alert, others) {
  const together = isWaiting(alert) ? cameWith(alert, others) : answeredWith(alert, others);
  if (together.length < LEAST_TOGETHER) return undoButton(alert);
  if (isWaiting(alert))
    return formButton("button.together", `All ${together.length}…`, severalForm(together, acknowledgeSeveral));
  return formButton("button.undo", "Undo…", severalForm(together, undoSeveral));
}
