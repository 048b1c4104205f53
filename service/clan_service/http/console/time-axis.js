// An axis with ticks at round times of a zone's own clocks.

import { axis } from "./charts.js";
import { MINUTE_MS, clock, localTime } from "./times.js";

const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 240, 360];
const MOST_TICKS = 5;
/** Every zone's offset is a multiple of it. */
const ZONE_GRID_MINUTES = 15;

export function timeAxis(fromMs, untilMs, zone) {
  const every = TICK_MINUTES.find((minutes) => minutes * MINUTE_MS * MOST_TICKS >= untilMs - fromMs);
  const gridMs = (every < ZONE_GRID_MINUTES ? 1 : ZONE_GRID_MINUTES) * MINUTE_MS;
  const ticks = [];
  for (let ms = Math.ceil(fromMs / gridMs) * gridMs; ms < untilMs; ms += gridMs) {
    const [hour, minute] = localTime(ms, zone).slice(-5).split(":").map(Number);
    if ((hour * 60 + minute) % every === 0) ticks.push([(ms - fromMs) / (untilMs - fromMs), clock(ms, zone)]);
  }
  return axis(ticks);
}
