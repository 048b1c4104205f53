// One home: its day, its alerts and its settings.

import { get, path, send, zoneOf } from "./api.js";
import { field, formButton, suggesting } from "./dialogs.js";
import { h } from "./dom.js";
import { actionList, alertCard, back, homeTags, panel } from "./parts.js";
import { loadDay, timeline } from "./timeline.js";
import { DAY_MS, HOUR_MS, ago, counted, link, spaced } from "./words.js";

const RECENT = 30;
const SILENCE_HOURS = [1, 2, 4, 8, 24, 48, 72, 168, 336];

function silenceForm(home) {
  const choice = (value, label, note) =>
    h("label.choice", h("input", { type: "radio", name: "kind", value, checked: value === "visitors" }), h("span", label, h("small.muted", note)));
  const lengths = () =>
    SILENCE_HOURS.map((value) => h("option", { value }, value < 24 ? counted(value, "hour") : counted(value / 24, "day")));
  return {
    title: `Silence ${home.home}`,
    about: "It ends by itself, and you can undo it sooner. A watch still raises alerts.",
    fields: () => [
      choice("visitors", "Visitors", "You are still told if the resident stops moving."),
      choice("away", "The resident is away", "You are not told, however long nothing moves."),
      field("For", h("select", { name: "hours" }, lengths())),
      field("Reason, if you wish", h("input", { name: "reason", maxlength: 200 })),
    ],
    confirm: "Silence",
    command: ({ hours, ...rest }) => send("POST", "silences", { ...rest, home: home.home, until: new Date(Date.now() + hours * HOUR_MS) }),
    done: "Silenced.",
  };
}

const settingsForm = (home) => ({
  title: `Settings of ${home.home}`,
  about: "The ward decides who is notified.",
  fields: () => [
    field("Ward", h("input", { name: "ward", value: home.ward, maxlength: 200 })),
    field("Time zone", suggesting({ name: "timezone", value: home.timezone, placeholder: zoneOf(home) }, Intl.supportedValuesOf("timeZone"))),
  ],
  confirm: "Save",
  command: ({ ward, timezone }) => send("PATCH", path("homes", home.home), { ward: ward.trim() || null, timezone: timezone.trim() || null }),
  done: "Saved.",
});

const resetForm = (home) => ({
  title: `A new resident in ${home.home}?`,
  about: "Its history, alerts, habits and taught activities are deleted, and it starts to learn again. This cannot be undone.",
  confirm: "Forget and start again",
  command: () => send("POST", path("homes", home.home, "reset")),
  done: "The home is learning again.",
});

function paging(home, before) {
  const shifted = (days) => Date.parse(before ?? home.last_window) + days * DAY_MS;
  const to = (ms) => link("home", home.home, ...(ms < Date.parse(home.last_window) ? [new Date(ms).toISOString()] : []));
  return (
    home.last_window &&
    h("div.buttons", h("a.button", { href: to(shifted(-1)) }, "← Earlier"), before && h("a.button", { href: to(shifted(1)) }, "Later →"))
  );
}

export async function homePage(attention, name, before) {
  const [{ home, day }, { alerts }, { actions }] = await Promise.all([
    loadDay(name, before),
    get("alerts", { home: name, limit: RECENT }),
    get("actions", { home: name, limit: RECENT }),
  ]);
  const zone = zoneOf(home);
  const episodes = new Map();
  for (const alert of [...attention.filter((each) => each.home === name), ...alerts]) {
    if (!episodes.has(alert.alert)) episodes.set(alert.alert, alert);
  }
  const taught = [...new Set(home.taught.map(({ activity }) => spaced(activity)))];
  const unknown = Object.keys(home.unknown_sensors);
  const about = [home.ward, home.activity && spaced(home.activity), home.last_event && `last event ${ago(home.last_event)}`, zone && `times in ${zone}`];
  return {
    title: "Home",
    content: [
      back("#/", "All homes"),
      h(
        "div.row.heading",
        h("div", h("div.row", h("h1", home.home), homeTags(home)), h("p.muted", about.filter(Boolean).join(" · "))),
        h(
          "div.buttons.end",
          formButton("button", "Silence", silenceForm(home)),
          h("a.button", { href: link("sensors", home.home) }, "Sensors"),
          h("a.button", { href: link("rules", home.home) }, "Rules"),
          formButton("button", "Settings", settingsForm(home)),
          formButton("button", "New resident", resetForm(home)),
        ),
      ),
      h(
        "div.detail",
        panel("The day", timeline(day, zone), paging(home, before)),
        h(
          "div.stack",
          panel("Recent alerts", episodes.size ? h("ul.stack", [...episodes.values()].map(alertCard)) : h("p.muted", "None.")),
          taught.length > 0 && panel("Taught activities", h("p.row", taught.map((each) => h("span.tag", each)))),
          actionList(actions, zone),
          unknown.length > 0 && panel("Sensors that no model knows", h("p", unknown.join(", "))),
        ),
      ),
    ],
  };
}
