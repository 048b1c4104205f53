// A resident's daily measures, each against the range that is usual for them.

import { axis, lane, readable } from "./charts.js";
import { h } from "./dom.js";
import { DAY_MS, MINUTE_MS, clock, dayName, localTime } from "./times.js";

const TICKS = 4;

const asClock = (minutes) => clock(DAY_MS + minutes * MINUTE_MS, "UTC");
const asCount = (count) => String(Math.round(count));

function asLength(length) {
  const minutes = Math.round(length);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${String(minutes % 60).padStart(2, "0")}`;
}

/** Each has a label and a wording. Those of the night are whole by the morning. */
const MEASURES = {
  went_to_bed: { label: "Went to bed", inWords: asClock, isOfNight: true },
  got_up: { label: "Got up", inWords: asClock, isOfNight: true },
  sleep_minutes: { label: "Sleep", inWords: asLength, isOfNight: true },
  night_bathroom_visits: { label: "Bathroom at night", inWords: asCount, isOfNight: true },
  bathroom_visits: { label: "Bathroom visits", inWords: asCount },
  kitchen_visits: { label: "Kitchen visits", inWords: asCount },
  outings: { label: "Outings", inWords: asCount },
  minutes_out: { label: "Time out", inWords: asLength },
  active_minutes: { label: "Time active", inWords: asLength },
};

/** A time becomes minutes on the clock from the date's midnight, as its usual range is. */
function valueOf(day, name) {
  if (typeof day[name] !== "string") return day[name] ?? null;
  return (Date.parse(`${localTime(day[name], day.timezone)}Z`) - Date.parse(day.date)) / MINUTE_MS;
}

/** Those that the home's sensors can tell. A count is no measure of a day until the day is over. */
export function measuresOf(days, usual) {
  const measures = Object.entries(MEASURES).map(([name, measure]) => {
    const isWhole = (day) => day.is_complete || (measure.isOfNight && day.got_up);
    const range = usual[name];
    const isUnusual = (value) => Boolean(range) && value != null && (value < range.low || value > range.high);
    const usually = range
      ? `usually ${[...new Set([range.low, range.high].map(measure.inWords))].join(" to ")}`
      : "usual range not yet known";
    return {
      ...measure,
      range,
      usually,
      isUnusual,
      values: days.map((day) => (isWhole(day) ? valueOf(day, name) : null)),
    };
  });
  return measures.filter(({ values }) => values.some((value) => value != null));
}

function measureLane({ label, inWords, range, usually, isUnusual, values }, days) {
  const known = [...values, range?.low, range?.high].filter((value) => value != null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const height = (value) => (high > low ? 0.85 - (0.7 * (value - low)) / (high - low) : 0.5);
  // One path for many dots: each is a line of no length, with round ends.
  const dots = (isOutside) =>
    values
      .map((value, at) =>
        value != null && isUnusual(value) === isOutside ? `M${at + 0.5} ${height(value).toFixed(3)}h0` : "",
      )
      .join("");
  const band =
    range &&
    h("rect", {
      y: height(range.high) - 0.08,
      height: height(range.low) - height(range.high) + 0.16,
      width: days.length,
    });
  const frame = { viewBox: `0 0 ${days.length} 1`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const describe = (at) =>
    `${dayName(days[at].date)}, ${label.toLowerCase()}: ${values[at] == null ? "not known" : inWords(values[at])}; ${usually}`;
  const latest = values.findLast((value) => value != null);
  const caption = [
    h("strong", `${label}: `, h(`span.${isUnusual(latest) ? "outside" : ""}`, inWords(latest))),
    h("small.muted", usually),
  ];
  return lane(
    caption,
    h("svg.dots", frame, band, h("path", { d: dots(false) }), h("path.outside", { d: dots(true) })),
    describe,
  );
}

export function measureCharts(measures, days) {
  const places = new Set(Array.from({ length: TICKS }, (_, tick) => Math.floor(((tick + 0.5) / TICKS) * days.length)));
  const ticks = [...places].map((at) => [(at + 0.5) / days.length, dayName(days[at].date)]);
  return readable(`${days[0].date} ${days.length}`, days.length, [
    measures.map((measure) => measureLane(measure, days)),
    axis(ticks),
  ]);
}

export function measureTable(measures, days) {
  const cell = ({ values, inWords, isUnusual }, at) =>
    values[at] == null ? h("td.muted", "–") : h(`td.${isUnusual(values[at]) ? "outside" : ""}`, inWords(values[at]));
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        h("th", "Day"),
        measures.map(({ label }) => h("th", label)),
      ),
    ),
    h(
      "tbody",
      days.map(({ date }, at) =>
        h(
          "tr",
          h("th", dayName(date)),
          measures.map((measure) => cell(measure, at)),
        ),
      ),
    ),
  );
}
