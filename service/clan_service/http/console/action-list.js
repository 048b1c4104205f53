// Who did what.

import { undo } from "./answers.js";
import { commandButton } from "./dialogs.js";
import { h } from "./dom.js";
import { panel } from "./parts.js";
import { dayAndClock } from "./times.js";
import { SILENCES, spaced } from "./words.js";

const DEEDS = {
  acknowledge: "Acknowledged",
  dismiss: "Marked a false alarm",
  teach: "Taught",
  silence: "Silenced",
  configure: "Changed the settings",
  map_sensors: "Sensors corrected",
  take_back: "Taken back after a fault",
  reset: "Reset for a new resident",
  test: "Sent a test",
};
// A silence is ended where it is shown, and only while it lasts.
const UNDOABLE = ["acknowledge", "teach", "dismiss"];

function actionLine(action, zone, mayUndo) {
  const words = action.activity ? spaced(action.activity) : action.reason || action.note;
  return h(
    "li.row",
    { "data-key": action.id },
    h(
      action.undone ? "s" : "span",
      DEEDS[action.kind] ?? spaced(action.kind),
      action.silence && ` (${SILENCES[action.silence].toLowerCase()})`,
      words && [" “", h("bdi", words), "”"],
      action.always_tell && ", always to be told",
      h("small.muted", dayAndClock(action.time, zone), action.by && ` by ${action.by}`, action.undone && ", undone"),
    ),
    mayUndo &&
      UNDOABLE.includes(action.kind) &&
      commandButton("button.end", "Undo", action.undone ? null : undo(action.id), "Undone."),
  );
}

/** An undoing is shown by striking out what it undid, so that no line moves. */
export function actionList(actions, zone, mayUndo) {
  const lines = actions.filter(({ kind }) => kind !== "undo").map((action) => actionLine(action, zone, mayUndo));
  return panel("What carers did", lines.length ? h("ul.lines", lines) : h("p.muted", "Nothing yet."));
}
