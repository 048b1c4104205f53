// Lines that stretch to fit any width.

import { h } from "./dom.js";

export const percent = (share) => `${(share * 100).toFixed(2)}%`;

/** Draws even steps from `low` to `high`, as a line over its area. A null leaves a gap. */
export function steps(selector, values, low, high) {
  const y = (value) => (1 - (Math.min(value, high) - low) / (high - low || 1)).toFixed(3);
  const floor = y(Math.max(low, Math.min(0, high)));
  let [line, area] = ["", ""];
  values.forEach((value, at) => {
    if (value == null) return;
    const [opens, closes] = [values[at - 1] == null, values[at + 1] == null];
    line += `${opens ? `M${at} ` : "V"}${y(value)}h1`;
    area += `${opens ? `M${at} ${floor}` : ""}V${y(value)}h1${closes ? `V${floor}z` : ""}`;
  });
  const frame = { viewBox: `0 -0.04 ${values.length} 1.08`, preserveAspectRatio: "none", width: "100%", height: "100%" };
  return h(selector, frame, h("path.area", { d: area }), h("path.line", { d: line }));
}

export const lane = (label, chart, selector = "div.lane") => h(selector, h("span", label), chart);
