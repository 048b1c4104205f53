// A home's sensor map, and the form that corrects one row of it.

import { get, path, send } from "./api.js";
import { choices, field, formButton, suggesting } from "./dialogs.js";
import { nameOf } from "./directory.js";
import { h } from "./dom.js";
import { back, csvButton, pageHeading, panel } from "./parts.js";
import { ROOMS, link } from "./words.js";

const TYPES = {
  motion: "Movement",
  presence: "Presence",
  exit: "Door to the outside",
  door: "Other door or drawer",
  bed: "Bed",
  seat: "Seat",
  appliance: "Appliance",
  water: "Water",
  hob: "Hob or oven",
  alarm: "Alarm or call button",
  climate: "Temperature or air",
  meter: "Meter",
  ignore: "Ignored",
};

function correctionForm(home, row, rows) {
  const url = path("homes", home, "sensors");
  const others = rows.map(({ sensor }) => sensor).filter((sensor) => sensor !== row.sensor);
  async function command({ changed }) {
    // Read afresh, so that what someone else has corrected meanwhile is kept.
    const { sensors } = await get(url);
    const edits = Object.fromEntries(Object.entries(changed).map(([name, value]) => [name, value || null]));
    const corrected = { ...row, ...sensors.find(({ sensor }) => sensor === row.sensor), ...edits };
    if (changed.type) corrected.source = "person";
    const kept = sensors.filter(({ sensor }) => sensor !== row.sensor);
    return send("PUT", url, { sensors: [...kept, corrected] });
  }
  return {
    title: `Correct ${row.sensor}`,
    about: "It holds from the next minute, and no history is lost.",
    fields: () => [
      field("Name", h("input", { name: "name", value: row.name, maxlength: 200 })),
      field("Room", choices("room", ROOMS, row.room)),
      field("Type", choices("type", TYPES, row.type)),
      field("If it was renamed, its former name", suggesting({ name: "was", value: row.was, maxlength: 200 }, others)),
    ],
    confirm: "Save",
    command,
    done: "Saved.",
  };
}

export async function sensorsPage({ id: home }) {
  const { sensors } = await get(path("homes", home, "sensors"));
  const item = (row) =>
    h(
      "li.row",
      { "data-key": row.sensor },
      h(
        "div",
        h("strong", h("bdi", row.name)),
        h("p.muted", TYPES[row.type], row.source === "person" ? "" : " (guessed)", " · ", h("bdi", row.sensor)),
      ),
      formButton("button.end", "Correct", correctionForm(home, row, sensors)),
    );
  const rooms = Object.entries(ROOMS).map(([room, label]) => [label, sensors.filter((row) => row.room === room)]);
  return {
    title: "Sensors",
    draw: () => [
      back(link("home", home), nameOf(home)),
      pageHeading(
        "Sensors",
        sensors.length
          ? "Rooms and types decide what counts as movement, and as going out."
          : "None has been heard yet.",
        csvButton("Events as CSV", path("homes", home, "events"), {}, `events ${home}.csv`),
      ),
      h(
        "div.stack",
        rooms.map(([label, own]) => own.length > 0 && panel(label, h("ul.lines", own.map(item)))),
      ),
    ],
  };
}
