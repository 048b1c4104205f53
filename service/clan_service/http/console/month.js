// Days against hours: a row for each day, and a colour for what the resident was doing.

import { axis, bar, lane, readable, runs } from "./charts.js";
import { h } from "./dom.js";
import { MINUTE_MS, clock, dayName } from "./times.js";

const QUARTERS = 96;
const QUARTER_MS = 15 * MINUTE_MS;
/** By the letters of a day's `quarter_hours`: a class, and a name. */
const STATES = {
  S: ["asleep", "Asleep"],
  B: ["bathroom", "Bathroom"],
  K: ["kitchen", "Kitchen"],
  A: ["active", "Moving about"],
  R: ["resting", "At home, still"],
  O: ["out", "Out"],
  "?": ["unheard", "Not heard"],
};

const timeOf = (quarter) => clock(quarter * QUARTER_MS, "UTC");
const hours = () => axis([0.125, 0.375, 0.625, 0.875].map((share) => [share, timeOf(share * QUARTERS)]));

function dayLane({ date, quarter_hours: letters }) {
  const stretches = runs([...letters]).filter(({ value }) => STATES[value]);
  function describe(quarter) {
    const run = stretches.find(({ start, end }) => start <= quarter && quarter < end);
    return `${dayName(date)}, ${run ? `${timeOf(run.start)} to ${timeOf(run.end)}: ${STATES[run.value][1].toLowerCase()}` : timeOf(quarter)}`;
  }
  return lane(
    dayName(date),
    h(
      "svg.day",
      { "aria-hidden": "true" },
      stretches.map((run) => bar(`rect.${STATES[run.value][0]}`, run, QUARTERS)),
    ),
    describe,
  );
}

export const monthPicture = (days) =>
  h(
    "div.month",
    h(
      "p.row",
      Object.values(STATES).map(([style, name]) => h(`span.swatch.${style}`, name)),
    ),
    readable(`${days[0].date} ${days.length}`, QUARTERS, [hours(), days.map(dayLane), hours()]),
  );
