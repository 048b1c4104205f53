// An alert's sensors, drawn against the closest known episode.

import { lane, steps } from "./charts.js";
import { h } from "./dom.js";
import { MINUTE_MS, duration, spaced } from "./words.js";

const SHOWN_AT_FIRST = 6;

export function evidenceChart(alert, { channels, step_s: stepS, observed, known, known_activity: knownActivity }) {
  const rows = channels.map((name, at) => {
    const [now, then] = [observed[at], known[at]];
    const share = alert.sensors.find(({ sensor }) => name.startsWith(sensor))?.share ?? 0;
    const gap = now.reduce((sum, value, step) => sum + Math.abs((value ?? 0) - (then[step] ?? 0)), 0);
    return { name, now, then, share, gap };
  });
  const lanes = rows
    .sort((a, b) => b.share - a.share || b.gap - a.gap)
    .map(({ name, now, then }) => {
      const values = [0, 1, ...now, ...then].filter((value) => value != null);
      const scale = [Math.min(...values), Math.max(...values)];
      const mean = (row) => (row.reduce((sum, value) => sum + value, 0) / row.length).toFixed(2);
      const label = `Mean ${mean(now)}, against ${mean(then)} in the known episode`;
      const chart = h("svg.trace", { role: "img", "aria-label": label }, steps("svg.known", then, ...scale), steps("svg.observed", now, ...scale));
      return lane(name, chart, "div.lane.wide");
    });
  const spanMs = stepS * observed[0].length * 1_000;
  const span = spanMs < MINUTE_MS ? `${(spanMs / 1_000).toFixed(1)} s` : duration(spanMs);
  const rest = lanes.slice(SHOWN_AT_FIRST);
  return [
    h(
      "p.row",
      h("span.key.observed", "This episode"),
      h("span.key.known", "Closest known", knownActivity && `: ${spaced(knownActivity)}`),
      h("span.muted.end", `${span} from left to right`),
    ),
    lanes.slice(0, SHOWN_AT_FIRST),
    rest.length > 0 && h("details", h("summary", `${rest.length} more, which mattered less`), rest),
  ];
}
