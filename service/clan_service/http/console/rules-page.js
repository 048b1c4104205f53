// Carers' rules, and the form that tries one on the last week before it is saved.

import { Refusal, get, path, send } from "./api.js";
import { choices, commandButton, field, formButton, inPlainWords, suggesting, valuesOf } from "./dialogs.js";
import { nameOf, remember, wards } from "./directory.js";
import { h } from "./dom.js";
import { back, pageHeading, panel, severityTag } from "./parts.js";
import { dayAndClock } from "./times.js";
import { ROOMS, counted, link } from "./words.js";

const TEMPLATES = {
  unused: "Is not used",
  used: "Is used",
  lasts: "Is in use for too long",
  below: "Reads below",
  above: "Reads above",
};
const NEEDS = { minutes: ["lasts", "below", "above"], value: ["below", "above"] };
const TYPING_MS = 400;

function sentence({ when, room, sensor, from, until, minutes, value }) {
  const what = { lasts: "is in use", below: `reads below ${value}`, above: `reads above ${value}` }[when];
  const parts = [sensor ?? ROOMS[room], what ?? TEMPLATES[when].toLowerCase()];
  return [...parts, minutes && `for ${minutes} min`, from && `between ${from} and ${until}`].filter(Boolean).join(" ");
}

function ruleOf({ scope, room, sensor, ...given }) {
  const rule = { ...given, ...JSON.parse(scope), ...(room ? { room } : { sensor }) };
  const filled = Object.entries(rule).filter(
    ([name, value]) => value !== "" && (NEEDS[name]?.includes(given.when) ?? true),
  );
  return Object.fromEntries(filled.map(([name, value]) => [name, name in NEEDS ? Number(value) : value]));
}

async function outlook(rule, form) {
  try {
    const { fired, days, homes, latest } = await send("POST", "rules/preview", rule);
    if (fired === null) return "There is no history to try this on yet.";
    const past = `${counted(Math.round((10 * days) / homes) / 10, "day")} of ${counted(homes, "home")}`;
    return `It would have fired ${counted(fired, "time")} in ${past}.${fired ? ` The last: ${latest[0].summary}` : ""}`;
  } catch (error) {
    return error instanceof Refusal ? `Not yet a rule. ${inPlainWords(error, form)}` : "The service did not answer.";
  }
}

function ruleForm(scopes, sensors) {
  let [timer, turn] = [null, 0];
  function onchange(form) {
    const [values, own] = [valuesOf(form), ++turn];
    const shown = form.querySelector(".outlook");
    form.elements.sensor.closest("label").hidden = Boolean(values.room);
    for (const [name, templates] of Object.entries(NEEDS))
      form.elements[name].closest("label").hidden = !templates.includes(values.when);
    shown.textContent = "Trying it on the last week…";
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const text = await outlook(ruleOf(values), form);
      if (own === turn) shown.textContent = text;
    }, TYPING_MS);
  }
  return {
    title: "Add a rule",
    about: "Times are those in each home. A room's readings are its temperature.",
    fields: () => [
      field("In", choices("scope", scopes)),
      field("Tell me when", choices("room", { ...ROOMS, "": "One sensor…" }, "kitchen")),
      field("Sensor", suggesting({ name: "sensor", maxlength: 200 }, sensors)),
      field("Condition", choices("when", TEMPLATES)),
      field("Value", h("input", { name: "value", type: "number", step: "any" })),
      field("For at least, in minutes", h("input", { name: "minutes", type: "number", min: 0 })),
      h(
        "div.row",
        field("From", h("input", { name: "from", type: "time" })),
        field("Until", h("input", { name: "until", type: "time" })),
      ),
      field("As", choices("severity", { warning: "A warning", urgent: "Urgent" })),
      h("p.outlook", { role: "status" }),
    ],
    onchange,
    confirm: "Save",
    command: ({ values, key }) => send("POST", "rules", ruleOf(values), key),
    done: "Saved.",
  };
}

function ruleLine(rule) {
  const scope = rule.home ? nameOf(rule.home) : rule.ward ? `Ward ${rule.ward}` : "All homes";
  const origin =
    rule.source === "file"
      ? "from the service's file"
      : `added ${dayAndClock(rule.time)}${rule.by ? ` by ${rule.by}` : ""}`;
  return h(
    "li.row",
    { "data-key": rule.id },
    h(
      "div",
      h("div.row", h("strong", sentence(rule)), severityTag(rule.severity)),
      h("p.muted", h("bdi", scope), ` · ${origin}`),
    ),
    rule.source !== "file" &&
      commandButton("button.end", "Delete", () => send("DELETE", path("rules", rule.id)), "Deleted."),
  );
}

export async function rulesPage({ id: name }) {
  const [{ rules }, home, { sensors }] = await Promise.all([
    get("rules"),
    name && get(path("homes", name), { windows: 1 }).then(remember),
    name ? get(path("homes", name, "sensors")) : { sensors: [] },
  ]);
  const ownWards = name ? [home.ward].filter(Boolean) : wards();
  const scopes = [
    ...(name ? [[{ home: name }, nameOf(name)]] : []),
    [{}, "All homes"],
    ...ownWards.map((ward) => [{ ward }, `Ward ${ward}`]),
  ];
  const form = ruleForm(
    Object.fromEntries(scopes.map(([scope, label]) => [JSON.stringify(scope), label])),
    sensors.map(({ sensor }) => sensor),
  );
  const own = rules.filter((rule) => !name || (rule.home ? rule.home === name : !rule.ward || rule.ward === home.ward));
  return {
    title: "Rules",
    draw: () => [
      name ? back(link("home", name), nameOf(name)) : back("#/", "All homes"),
      pageHeading(
        "Rules",
        "What you and your colleagues have asked to be told.",
        formButton("button.primary", "Add a rule", form),
      ),
      panel(
        "Tell me when",
        own.length
          ? h("ul.lines", own.map(ruleLine))
          : h("p.muted", "No rules yet. Alarms, stillness and night exits need none."),
      ),
    ],
  };
}
