// The times that one new activity has happened, side by side.

import { getSeldom, path } from "./api.js";
import { steps } from "./charts.js";
import { h } from "./dom.js";
import { channelOf, scaleOf } from "./evidence.js";
import { panel } from "./parts.js";
import { dayAndClock } from "./times.js";
import { link } from "./words.js";

const SHOWN_CHANNELS = 3;

/** Each has a `time` and a `picture`, and an `alert` if it is known to have raised one. */
export async function otherTimes(evidence, alike) {
  if (evidence?.earlier.length)
    return evidence.earlier.map(({ time, observed }) => ({ time, picture: { channels: evidence.channels, observed } }));
  const details = await Promise.all(alike.map(({ alert }) => getSeldom(path("alerts", alert))));
  return details
    .filter((each) => each.evidence)
    .map((each) => ({ time: each.alert.start, picture: each.evidence, alert: each.alert.alert }));
}

/** The means of `values` in `count` even parts. */
function coarsened(values, count) {
  const size = values.length / count;
  if (size <= 1) return values;
  return Array.from(
    { length: count },
    (_, at) => values.slice(at * size, (at + 1) * size).reduce((sum, value) => sum + value, 0) / size,
  );
}

/** The most telling sensors, in steps and on scales that all the times share. */
export function sideBySide(own, evidence, others, channels, zone) {
  const times = [...others, { time: own.start, picture: evidence }].sort(
    (a, b) => Date.parse(a.time) - Date.parse(b.time),
  );
  const count = Math.min(...times.map(({ picture }) => picture.observed[0].length));
  const rows = channels.slice(0, SHOWN_CHANNELS).map(({ channel, name }) => {
    const values = times.map(({ picture }) => coarsened(channelOf(picture, "observed", channel), count));
    return { name, values, scale: scaleOf(values) };
  });
  const column = ({ time, picture, alert }, at) =>
    h(
      "li",
      h("h3", alert ? h("a", { href: link("alert", alert) }, dayAndClock(time, zone)) : dayAndClock(time, zone)),
      h("small", picture === evidence ? "This time" : Date.parse(time) < Date.parse(own.start) ? "Earlier" : "Later"),
      rows.map(({ name, values, scale }) => [
        h("small.muted", name),
        h("div.plot", h("svg.trace", { "aria-hidden": "true" }, steps("svg.observed", values[at], ...scale))),
      ]),
    );
  return panel(
    `This has now happened ${Math.max(times.length, own.recurrences + 1)} times`,
    h("ul.times", times.map(column)),
  );
}
