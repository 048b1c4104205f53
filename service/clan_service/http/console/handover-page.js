// What the next shift needs to know, on a page that prints.

import { alertRecord } from "./alert-list.js";
import { getAll } from "./api.js";
import { loadHomes, nameOf } from "./directory.js";
import { h } from "./dom.js";
import { groupBy } from "./lists.js";
import { back, pageHeading, panel, printButton, silenceText } from "./parts.js";
import { DAY_MS, dayAndClock } from "./times.js";
import { worstFirst } from "./triage.js";
import { chosenWard, inWard, wardFilter } from "./ward-filter.js";
import { dotted, link } from "./words.js";

const list = (title, lines) => panel(title, lines.length ? h("ul.lines", lines) : h("p.muted", "None."));

const silenceLine = ({ home }, silence) =>
  h(
    "li.record",
    h("a", { href: link("home", home) }, h("bdi", nameOf(home))),
    h("small.muted", dotted(silenceText(home, silence), silence.by && `by ${silence.by}`, silence.reason)),
  );

export async function handoverPage({ attention }) {
  const [homes, messages] = await Promise.all([
    loadHomes(),
    getAll("alerts", { from: new Date(Date.now() - DAY_MS).toISOString() }),
  ]);
  const open = new Set(attention.map(({ alert }) => alert));
  const over = [...groupBy(messages, ({ alert }) => alert).values()]
    .map(([newest]) => newest)
    .filter(({ alert }) => !open.has(alert));
  function draw() {
    const isInWard = inWard(chosenWard());
    return [
      back("#/", "All homes"),
      pageHeading(
        "Handover",
        dotted(chosenWard() || "All wards", `as of ${dayAndClock(Date.now())}`),
        wardFilter(),
        printButton(),
      ),
      h(
        "div.stack",
        list("Going on, or not yet seen", attention.filter(isInWard).sort(worstFirst).map(alertRecord)),
        list(
          "Silenced homes",
          homes.filter(isInWard).flatMap((home) => home.silences.map((silence) => silenceLine(home, silence))),
        ),
        list("Over, in the last 24 hours", over.filter(isInWard).map(alertRecord)),
      ),
    ];
  }
  return { title: "Handover", draw };
}
