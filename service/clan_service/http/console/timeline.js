// A home's day: for each model, its novelty above a lane for each activity.

import { get, path } from "./api.js";
import { lane, percent, steps } from "./charts.js";
import { h } from "./dom.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, byName, clock, dayAndClock, duration, spaced } from "./words.js";

const MOST_WINDOWS = 3_600;
const LATEST = 60;
const BINS = 360;
const TICKS_MS = [1, 2, 5, 15, 30, 60, 120, 240, 360].map((minutes) => minutes * MINUTE_MS);

let held = new Map();
let heldFor = null;

/** The home, and each model's results for the day up to `before` or up to its latest. Later calls read only the newest. */
export async function loadDay(name, before) {
  const read = (windows) => get(path("homes", name), { windows, before: before ?? "" });
  const of = (model, { timeline }) => timeline.filter((moment) => moment.model === model);
  let home = await read(LATEST);
  if (heldFor !== `${before} ${name}`) held.clear();
  const older = (model) => {
    const [first] = of(model, home);
    const at = held.get(model)?.findLastIndex(({ id }) => id === first?.id) ?? -1;
    return at >= 0 ? held.get(model).slice(0, at) : of(model, home).length < LATEST ? [] : null;
  };
  const joinsUp = home.models.every(older);
  if (!joinsUp) home = await read(MOST_WINDOWS);
  const sinceMs = Date.parse(before ?? home.last_window) - DAY_MS;
  const day = home.models.map((model) => {
    const fresh = of(model, home).map((moment) => ({ ...moment, ms: Date.parse(moment.end) }));
    return [model, [...(joinsUp ? older(model) : []), ...fresh].slice(-MOST_WINDOWS)];
  });
  [held, heldFor] = [new Map(day), `${before} ${name}`];
  return { home, day: day.map(([model, moments]) => [model, moments.filter(({ ms }) => ms > sinceMs)]) };
}

function episodesOf(moments, hopMs) {
  const byActivity = new Map();
  for (const { ongoing: activity, ms } of moments.filter((moment) => moment.ongoing)) {
    if (!byActivity.has(activity)) byActivity.set(activity, []);
    const last = byActivity.get(activity).at(-1);
    if (last && ms - last.end <= 1.5 * hopMs) last.end = ms;
    else byActivity.get(activity).push({ start: ms - hopMs, end: ms });
  }
  return byActivity;
}

function axis(startMs, endMs, zone) {
  const every = TICKS_MS.find((ms) => (endMs - startMs) / ms <= 5) ?? 6 * HOUR_MS;
  const ticks = [];
  for (let ms = Math.ceil(startMs / every) * every; ms < endMs; ms += every) {
    ticks.push(h("text", { x: percent((ms - startMs) / (endMs - startMs)), y: 14 }, clock(ms, zone)));
  }
  return lane("", h("svg.axis", { "aria-hidden": "true" }, ticks));
}

function modelChart(model, moments, zone) {
  const gaps = moments.slice(1).map(({ ms }, at) => ms - moments[at].ms);
  const hopMs = gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? MINUTE_MS;
  const [startMs, endMs] = [moments[0].ms - hopMs, moments.at(-1).ms];
  const share = (ms) => (ms - startMs) / (endMs - startMs);
  const peaks = Array(Math.min(BINS, Math.round((endMs - startMs) / hopMs))).fill(null);
  for (const { ms, novelty } of moments) {
    const bin = Math.min(peaks.length - 1, Math.floor(share(ms - hopMs / 2) * peaks.length));
    peaks[bin] = Math.max(peaks[bin] ?? 0, novelty);
  }
  const peak = moments.reduce((a, b) => (b.novelty > a.novelty ? b : a));
  const top = Math.min(4, Math.max(1.5, peak.novelty));
  const threshold = percent((1.04 - 1 / top) / 1.08);
  const novelty = h(
    "svg.novelty",
    { role: "img", "aria-label": `Novelty peaked at ${peak.novelty.toFixed(1)} at ${clock(peak.ms, zone)}` },
    steps("svg.usual", peaks, 0, top),
    steps("svg.observed", peaks.map((value) => (value >= 1 ? value : null)), 0, top),
    h("line.threshold", { x2: "100%", y1: threshold, y2: threshold }),
  );
  const lanes = [...episodesOf(moments, hopMs)].sort(([a], [b]) => byName(a, b)).map(([activity, episodes]) => {
    const total = duration(episodes.reduce((sum, { start, end }) => sum + end - start, 0));
    const bars = episodes.map(({ start, end }) => {
      const place = { x: percent(share(start)), width: percent(Math.max(0.003, share(end) - share(start))) };
      return h("rect", { ...place, height: "100%", rx: 2 }, h("title", `${clock(start, zone)} to ${clock(end, zone)}`));
    });
    return lane(spaced(activity), h("svg.bars", { role: "img", "aria-label": `${total} in all` }, bars));
  });
  return h(
    "figure",
    { "data-key": model },
    h("figcaption.row", h("h3", model), h("span.muted.end", `${dayAndClock(startMs, zone)} to ${dayAndClock(endMs, zone)}`)),
    lane(["Novelty", h("small.muted", "unusual above the dashes")], novelty),
    lanes,
    axis(startMs, endMs, zone),
  );
}

export function timeline(day, zone) {
  const charts = day.filter(([, moments]) => moments.length).map(([model, moments]) => modelChart(model, moments, zone));
  return charts.length ? charts : h("p.empty", "No results are kept for this time.");
}
