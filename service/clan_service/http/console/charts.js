// Charts that stretch to fit any width, in lanes that share one axis.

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
  const frame = {
    viewBox: `0 -0.04 ${values.length} 1.08`,
    preserveAspectRatio: "none",
    width: "100%",
    height: "100%",
  };
  return h(selector, frame, h("path.area", { d: area }), h("path.line", { d: line }));
}

/** The stretches over which `values` stay the same, each with its `value`, `start` and `end`. */
export function runs(values) {
  const found = [];
  values.forEach((value, at) => {
    if (found.at(-1)?.value === value) found.at(-1).end = at + 1;
    else found.push({ value, start: at, end: at + 1 });
  });
  return found;
}

export const bar = (selector, { start, end }, count) =>
  h(selector, { x: percent(start / count), width: percent((end - start) / count), height: "100%" });

/** `describe` says in words what the lane shows at one step. */
export function lane(label, chart, describe) {
  const plot = h("div.plot", chart);
  plot.describe = describe;
  return h("div.lane", h("span", label), plot);
}

/** `ticks` are pairs of a share of the width and a label. */
export const axis = (ticks) =>
  h(
    "div.lane",
    h("span"),
    h(
      "svg.axis",
      { "aria-hidden": "true" },
      ticks.map(([share, label]) => h("text", { x: percent(share), y: 14 }, label)),
    ),
  );

/** Lanes of `count` steps that can be read by pointing, touching or the arrow keys. A new `key` clears the reading.
 * `onpress` gets the step that is chosen by a press or a key. */
export function readable(key, count, lanes, onpress) {
  const content = h("div", lanes);
  const describers = [...content.querySelectorAll(".plot")].map((plot) => plot.describe);
  function read(chart, row, step) {
    chart.place = [Math.max(0, Math.min(describers.length - 1, row)), Math.max(0, Math.min(count - 1, step))];
    const plots = chart.querySelectorAll(".plot");
    plots.forEach((plot, at) => plot.style.setProperty("--cursor", at === chart.place[0] ? 1 : 0.25));
    chart.style.setProperty("--at", percent((chart.place[1] + 0.5) / count));
    chart.querySelector("output").textContent = describers[chart.place[0]](chart.place[1]);
  }
  function point({ currentTarget: chart, target, clientX, type }) {
    const plot = target.closest(".lane")?.querySelector(".plot");
    if (!plot) return;
    const { left, width } = plot.getBoundingClientRect();
    read(chart, [...chart.querySelectorAll(".plot")].indexOf(plot), Math.floor(((clientX - left) / width) * count));
    if (type === "pointerdown") onpress?.(chart.place[1]);
  }
  function onkeydown(event) {
    const [down, right] =
      { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
    if (down === undefined) return;
    event.preventDefault();
    const [row, step] = event.currentTarget.place ?? [0, count];
    read(event.currentTarget, row + down, step + right * (event.shiftKey ? 10 : 1));
    onpress?.(event.currentTarget.place[1]);
  }
  return h(
    "div.chart",
    {
      "data-key": key,
      tabindex: 0,
      role: "group",
      "aria-label": "Chart: the arrow keys read it",
      onpointerdown: point,
      onpointermove: point,
      onkeydown,
    },
    h("output", "Point at the chart, or touch it, to read it."),
    content,
  );
}
