// A home's day, or a part of it: for each model, its novelty above a lane for each activity, all on one axis.

import { getSeldom } from "./api.js";
import { bar, lane, percent, readable, runs, steps } from "./charts.js";
import { zoneOf } from "./directory.js";
import { h } from "./dom.js";
import { groupBy } from "./lists.js";
import { timeAxis } from "./time-axis.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, clock, dayAndClock, duration, exactClock } from "./times.js";
import { byName, capitalised, link, spaced } from "./words.js";

const STEPS = 360;
const SPANS_MS = [DAY_MS, 3 * HOUR_MS, 30 * MINUTE_MS, 6 * MINUTE_MS];

let pressedMs = null;

/** `view` is the address's: an `until` in Unix milliseconds, and a `zoom`. Without them it is the latest day. */
export async function loadTimeline(home, view) {
  if (!home.last_window) return null;
  const zoom = SPANS_MS[Number(view.zoom)] ? Number(view.zoom) : 0;
  const stepMs = SPANS_MS[zoom] / STEPS;
  const latestMs = Math.ceil(Date.parse(home.last_window) / stepMs) * stepMs;
  const untilMs = Math.min(Number(view.until) || latestMs, latestMs);
  const fromMs = untilMs - SPANS_MS[zoom];
  // The query changes only when the day has grown by a step.
  const { models } = await getSeldom("timeline", {
    home: home.home,
    from: new Date(fromMs).toISOString(),
    until: new Date(untilMs).toISOString(),
  });
  return { home: home.home, zoom, stepMs, fromMs, untilMs, latestMs, models };
}

function modelLanes({ model, novelty, activity }, stepMs, timeOf) {
  function describe(step) {
    if (novelty[step] == null) return `${timeOf(step)}: no result`;
    const judged = novelty[step] > 0 && `${novelty[step] >= 1 ? "unusual" : "usual"} (${novelty[step].toFixed(1)})`;
    return `${timeOf(step)}: ${[activity[step] ? spaced(activity[step]) : "no activity named", judged].filter(Boolean).join(", ")}`;
  }
  const peak = Math.max(...novelty);
  const top = Math.min(4, Math.max(1.5, peak));
  const threshold = percent((1.04 - 1 / top) / 1.08);
  const chart = h(
    "svg.novelty",
    { role: "img", "aria-label": `Most unusual at ${describe(novelty.indexOf(peak))}` },
    steps("svg.usual", novelty, 0, top),
    steps(
      "svg.observed",
      novelty.map((value) => (value >= 1 ? value : null)),
      0,
      top,
    ),
    h("line.threshold", { x2: "100%", y1: threshold, y2: threshold }),
  );
  const episodes = groupBy(
    runs(activity).filter(({ value }) => value),
    ({ value }) => value,
  );
  const lanes = [...episodes]
    .sort(([a], [b]) => byName(a, b))
    .map(([name, own]) => {
      const total = duration(activity.filter((each) => each === name).length * stepMs);
      return lane(
        spaced(name),
        h(
          "svg.bars",
          { role: "img", "aria-label": `${total} in all` },
          own.map((run) => bar("rect", run, STEPS)),
        ),
        describe,
      );
    });
  // A home that has no model yet has activities, and no novelty.
  return [
    peak > 0 && [
      h("h3", capitalised(model)),
      lane(["Novelty", h("small.muted", "unusual above the dashes")], chart, describe),
    ],
    lanes,
  ];
}

function controls({ home, zoom, fromMs, untilMs, latestMs }) {
  const button = (label, level, until, disabled = !SPANS_MS[level]) => {
    function onclick() {
      const endMs = until();
      location.replace(`${link("home", home)}?zoom=${level}${endMs < latestMs ? `&until=${endMs}` : ""}`);
    }
    return h("button", { onclick, disabled }, label);
  };
  const around = (level, ms) => Math.round((ms + SPANS_MS[level] / 2) / MINUTE_MS) * MINUTE_MS;
  const focusMs = () => (pressedMs > fromMs && pressedMs < untilMs ? pressedMs : untilMs);
  return h(
    "div.buttons",
    button("Earlier", zoom, () => fromMs),
    button("Later", zoom, () => untilMs + SPANS_MS[zoom], untilMs >= latestMs),
    button("Zoom in", zoom + 1, () => around(zoom + 1, focusMs())),
    button("Zoom out", zoom - 1, () => around(zoom - 1, (fromMs + untilMs) / 2)),
  );
}

export function timeline(day) {
  if (!day) return h("p.empty", "Nothing has been heard yet.");
  const { home, stepMs, fromMs, untilMs, models } = day;
  const zone = zoneOf(home);
  const timeOf = (step) => (stepMs < MINUTE_MS ? exactClock : clock)(fromMs + step * stepMs, zone);
  const heard = models.filter(({ novelty }) => novelty.some((value) => value != null));
  const lanes = heard.map((model) => [modelLanes(model, stepMs, timeOf), timeAxis(fromMs, untilMs, zone)]);
  // Only a press chooses where to zoom, since a mouse crosses the chart on its way to the button.
  const onpress = (step) => (pressedMs = fromMs + (step + 0.5) * stepMs);
  return h(
    "div.stack",
    controls(day),
    h("p.muted", `${dayAndClock(fromMs, zone)} to ${dayAndClock(untilMs, zone)}. Press on a time to zoom in there.`),
    heard.length
      ? readable(`${fromMs} ${untilMs}`, STEPS, lanes, onpress)
      : h("p.empty", "No results are kept for this time."),
  );
}
