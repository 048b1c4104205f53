// An alert's sensors, drawn against the closest known episode.

import { axis, lane, readable, steps } from "./charts.js";
import { h } from "./dom.js";
import { timeAxis } from "./time-axis.js";
import { MINUTE_MS, SECOND_MS, dayAndClock, duration, exactClock } from "./times.js";
import { spaced } from "./words.js";

const SHOWN_AT_FIRST = 6;

const number = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 }).format;
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** Gives a function that says what some values of a channel come to.
 * An ambient window holds a reading scaled to its sensor's usual range, or the share of a step for which it was on. */
function wordingOf(channel, model) {
  const range = (values) => [...new Set([Math.min(...values), Math.max(...values)].map(number))].join(" to ");
  if (model?.modality !== "ambient") return range;
  const { kind, low = 0, high = 1 } = model.sensors.find(({ name }) => name === channel) ?? {};
  if (kind === "numeric") return (values) => range(values.map((value) => low + value * (high - low)));
  if (kind === "firing") return (values) => (mean(values) > 0 ? "used" : "not used");
  return (values) =>
    mean(values) >= 1 ? "on" : mean(values) > 0 ? `on ${Math.ceil(mean(values) * 100)}% of the time` : "off";
}

/** The most telling first. `sensors` is the home's map, and `model` the one that raised the alert, if it is still in use. */
export function channelsOf(alert, { channels, observed, known }, sensors, model) {
  const rows = channels.map((channel, at) => ({
    channel,
    name: sensors.find(({ sensor }) => sensor === channel)?.name ?? channel,
    share: alert.sensors.find(({ sensor }) => channel.startsWith(sensor))?.share ?? 0,
    gap: observed[at].reduce((sum, value, step) => sum + Math.abs((value ?? 0) - (known[at][step] ?? 0)), 0),
    inWords: wordingOf(channel, model),
  }));
  return rows.sort((a, b) => b.share - a.share || b.gap - a.gap);
}

export const channelOf = (evidence, which, channel) => evidence[which][evidence.channels.indexOf(channel)] ?? [];

export function scaleOf(rows) {
  const values = [0, 1, ...rows.flat()].filter((value) => value != null);
  return [Math.min(...values), Math.max(...values)];
}

/** Evidence from before its time was kept has only a length. */
function clockOf({ end, step_s: stepS, observed }, zone) {
  const spanMs = stepS * observed[0].length * SECOND_MS;
  const fromMs = Date.parse(end) - spanMs;
  const length = spanMs < MINUTE_MS ? `${number(spanMs / SECOND_MS)} s` : duration(spanMs);
  const fromStart = (step) => `${number(step * stepS)} s in`;
  if (!end) return { caption: length, timeOf: fromStart, ticks: () => axis([[0.5, `${length} from left to right`]]) };
  const caption = `The ${length} up to ${dayAndClock(end, zone)}`;
  if (spanMs < 2 * MINUTE_MS)
    return {
      caption,
      timeOf: fromStart,
      ticks: () =>
        axis([
          [0.1, exactClock(fromMs, zone)],
          [0.9, `+ ${length}`],
        ]),
    };
  return {
    caption,
    timeOf: (step) => exactClock(fromMs + step * stepS * SECOND_MS, zone),
    ticks: () => timeAxis(fromMs, fromMs + spanMs, zone),
  };
}

export function evidenceChart(evidence, channels, zone) {
  const { caption, timeOf, ticks } = clockOf(evidence, zone);
  const lanes = channels.map(({ channel, name, inWords }) => {
    const [now, then] = ["observed", "known"].map((which) => channelOf(evidence, which, channel));
    const scale = scaleOf([now, then]);
    const read = (...values) =>
      values.some((value) => value != null) ? inWords(values.filter((value) => value != null)) : "no reading";
    const chart = h(
      "svg.trace",
      { "aria-hidden": "true" },
      steps("svg.known", then, ...scale),
      steps("svg.observed", now, ...scale),
    );
    return lane(
      [name, h("small.muted", read(...now))],
      chart,
      (step) => `${timeOf(step)}, ${name}: ${read(now[step])}; closest known: ${read(then[step])}`,
    );
  });
  const count = evidence.observed[0].length;
  const rest = lanes.slice(SHOWN_AT_FIRST);
  return h(
    "div.evidence",
    h(
      "p.row",
      h("span.key.observed", "This episode"),
      h("span.key.known", "Closest known", evidence.known_activity && `: ${spaced(evidence.known_activity)}`),
      h("span.muted.end", caption),
    ),
    readable(evidence.end, count, [lanes.slice(0, SHOWN_AT_FIRST), ticks()]),
    rest.length > 0 &&
      h(
        "details",
        h("summary", `${rest.length} more, which mattered less`),
        readable(evidence.end, count, [rest, ticks()]),
      ),
  );
}
