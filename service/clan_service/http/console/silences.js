// Silencing a home, and the silences that go on.

import { undo } from "./answers.js";
import { send } from "./api.js";
import { commandButton, field } from "./dialogs.js";
import { nameOf, zoneOf } from "./directory.js";
import { h } from "./dom.js";
import { panel, silenceText } from "./parts.js";
import { DAY_MS, HOUR_MS, localTime } from "./times.js";
import { SILENCES, counted, dotted } from "./words.js";

const HOURS = [1, 2, 4, 8, 24, 48, 72, 168, 336, 672];
const CHOICES = { ...SILENCES, away: "The resident is away" };

/** The second argument is the service's account of silences. */
export function silenceForm(home, { kinds, longest_days: longestDays }) {
  const inHours = (hours) => localTime(Date.now() + hours * HOUR_MS, zoneOf(home));
  const choice = ({ kind, summary }, at) =>
    h(
      "label.choice",
      h("input", { type: "radio", name: "kind", value: kind, checked: at === 0 }),
      h("span", CHOICES[kind], h("small.muted", summary)),
    );
  const length = (value) => h("option", { value }, value < 24 ? counted(value, "hour") : counted(value / 24, "day"));
  const bounds = () => ({ min: inHours(0), max: localTime(Date.now() + longestDays * DAY_MS, zoneOf(home)) });
  return {
    title: `Silence ${nameOf(home)}`,
    about: "It ends by itself, and you can end it sooner.",
    fields: () => [
      kinds.map(choice),
      field("For", h("select", { name: "hours" }, HOURS.map(length), h("option", { value: "" }, "As set below"))),
      field(
        "Until, in the home's time",
        h("input", { type: "datetime-local", name: "until", required: true, value: inHours(HOURS[0]), ...bounds() }),
      ),
      field("Reason, if you wish", h("input", { name: "reason", maxlength: 200 })),
    ],
    onchange({ elements: { hours, until } }, edited) {
      if (edited === until) hours.value = "";
      if (edited === hours && hours.value) until.value = inHours(hours.value);
      until.setCustomValidity("");
    },
    confirm: "Silence",
    command: ({ values: { kind, until, reason }, key }) => send("POST", "silences", { home, kind, until, reason }, key),
    done: "Silenced.",
  };
}

export function silenceList(home, { kinds }) {
  const line = (silence) =>
    h(
      "li",
      { "data-key": silence.id },
      h(
        "div.row",
        h(
          "div",
          h("strong", silenceText(home.home, silence)),
          h("small.muted", dotted(silence.by && `by ${silence.by}`, silence.reason)),
        ),
        commandButton("button.end", "End now", undo(silence.id), "The silence is over."),
      ),
      h("small", kinds.find(({ kind }) => kind === silence.kind).summary),
    );
  return home.silences.length > 0 && panel("Silenced", h("ul.lines", home.silences.map(line)));
}
