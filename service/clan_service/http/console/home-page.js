// One home: its day, its alerts and its settings.

import { actionList } from "./action-list.js";
import { AlertList, alertCard, alertLine } from "./alert-list.js";
import { undo } from "./answers.js";
import { get, getSeldom, path, send } from "./api.js";
import { checkList } from "./checks.js";
import { commandButton, field, formButton, suggesting } from "./dialogs.js";
import { nameOf, remember, wards, zoneOf } from "./directory.js";
import { h } from "./dom.js";
import { back, doing, homeTags, pageHeading, panel } from "./parts.js";
import { silenceForm, silenceList } from "./silences.js";
import { loadTimeline, timeline } from "./timeline.js";
import { ago } from "./times.js";
import { worstFirst } from "./triage.js";
import { dotted, link, spaced } from "./words.js";

const RECENT = 10;

const alertList = new AlertList("home's alerts");

const settingsForm = (home) => ({
  title: `Settings of ${home.home}`,
  about: "The name is shown in the console and in notifications. The ward decides who is notified.",
  fields: () => [
    field("Name", h("input", { name: "name", value: home.name, maxlength: 200, placeholder: home.home })),
    field("Ward", suggesting({ name: "ward", value: home.ward, maxlength: 200 }, wards())),
    field(
      "Time zone",
      suggesting(
        { name: "timezone", value: home.timezone, placeholder: home.zone },
        Intl.supportedValuesOf("timeZone"),
      ),
    ),
  ],
  confirm: "Save",
  // Only what was changed is sent, so that what someone else has set meanwhile stays.
  command({ changed, key }) {
    const settings = Object.entries(changed).map(([name, value]) => [name, value || null]);
    return settings.length ? send("PATCH", path("homes", home.home), Object.fromEntries(settings), key) : home;
  },
  done: "Saved.",
});

const resetForm = (home) => ({
  title: `A new resident in ${nameOf(home)}?`,
  about:
    "Its name, days, alerts, habits and taught activities are deleted, and it starts to learn again. This cannot be undone.",
  confirm: "Forget and start again",
  command: ({ key }) => send("POST", path("homes", home, "reset"), undefined, key),
  done: "The home is learning again.",
});

function lessonList({ taught }) {
  const line = ({ action, activity, alert, always_tell: isAlwaysTold }) =>
    h(
      "li.row",
      { "data-key": action },
      h(
        "div",
        h("a", { href: link("alert", alert) }, spaced(activity)),
        isAlwaysTold && h("small.muted", "always to be told"),
      ),
      commandButton("button.end", "Forget", undo(action), "Forgotten."),
    );
  return taught.length > 0 && panel("Taught activities", h("ul.lines", taught.map(line)));
}

export async function homePage({ attention, id, view }) {
  const own = attention.filter(({ home }) => home === id).sort(worstFirst);
  const home = remember(await get(path("homes", id), { windows: 1 }));
  const [day, { alerts: latest }, { actions }, { checks }, silencing] = await Promise.all([
    loadTimeline(home, view),
    get("alerts", { home: id, latest: true, limit: RECENT }),
    get("actions", { home: id, limit: 2 * RECENT }),
    get(path("homes", id, "checks")),
    getSeldom("silences/kinds"),
    alertList.catchUp(own),
  ]);
  const unknown = Object.keys(home.unknown_sensors);
  function draw() {
    const cards = alertList.arrange(own);
    const earlier = latest.filter(({ alert }) => !cards.some((card) => card.alert === alert));
    return [
      back("#/", "All homes"),
      pageHeading(
        nameOf(id),
        [
          h("span.row", h("strong.doing", doing(home)), homeTags(home)),
          dotted(
            home.name && id,
            home.ward,
            home.last_event && `heard ${ago(home.last_event)}`,
            `times in ${zoneOf(id)}`,
          ),
        ],
        h("a.button", { href: link("days", id) }, "Days"),
        formButton("button", "Silence", silenceForm(id, silencing)),
        h("a.button", { href: link("sensors", id) }, "Sensors"),
        h("a.button", { href: link("rules", id) }, "Rules"),
        formButton("button", "Settings", settingsForm(home)),
        formButton("button", "New resident", resetForm(id)),
      ),
      h(
        "ul.cards",
        { "data-list": alertList.name },
        cards.map((alert) => alertCard(alert)),
      ),
      h(
        "div.detail",
        panel("The day", timeline(day)),
        h(
          "div.stack",
          silenceList(home, silencing),
          panel(
            "Earlier alerts",
            earlier.length ? h("ul.lines", earlier.map(alertLine)) : h("p.muted", "None."),
            latest.length === RECENT &&
              h("a.back", { href: `${link("alerts")}?${new URLSearchParams({ home: id })}` }, "All of them"),
          ),
          checkList(id, checks),
          lessonList(home),
          actionList(actions, zoneOf(id), true),
          unknown.length > 0 && panel("Sensors that no model knows", h("p", unknown.join(", "))),
        ),
      ),
    ];
  }
  return { title: "Home", draw };
}
