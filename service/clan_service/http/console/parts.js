// Pieces that several pages show.

import { getCsv } from "./api.js";
import { explain, notify } from "./dialogs.js";
import { zoneOf } from "./directory.js";
import { h } from "./dom.js";
import { MINUTE_MS, dayAndClock } from "./times.js";
import { ROOMS, SILENCES, spaced } from "./words.js";

/** An activity is only the last that was seen, once the home has been quiet for this long. */
const CURRENT_MS = 30 * MINUTE_MS;

export const severityTag = (severity) =>
  severity && h(`span.tag.${severity}`, severity === "urgent" ? "Urgent" : "Check");

export const panel = (title, ...content) => h("section.panel", { "data-key": title }, h("h2", title), content);

export const back = (href, label) => h("a.back", { href }, "← ", h("bdi", label));

export const pageHeading = (title, about, ...controls) =>
  h("div.row.heading", h("div", h("h1", title), h("p.muted", about)), h("div.buttons.end", controls));

export const printButton = () => h("button", { onclick: () => print() }, "Print");

/** A plain link could not carry the token. */
export function csvButton(label, url, query, fileName) {
  async function download() {
    const href = URL.createObjectURL(await getCsv(url, query));
    h("a", { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), MINUTE_MS);
  }
  return h("button", { onclick: () => download().catch((error) => notify(explain(error), true)) }, label);
}

/** What the resident is doing or else where they are, as far as that is known. */
export function doing({ doubt, status, activity, presence, room, novelty, last_event: lastEvent }) {
  if (doubt === "unheard" || status === "set_aside") return "Not heard";
  if (doubt === "no_movement") return "No movement";
  const place = presence === "out" ? "Out" : presence && (room && room !== "other" ? ROOMS[room] : "At home");
  const state = activity ? spaced(activity) : place;
  if (!state) return "No activity named";
  if (Date.now() - Date.parse(lastEvent) > CURRENT_MS) return `Last seen: ${state}`;
  return novelty >= 1 ? "Something unusual" : state;
}

export const silenceText = (home, { kind, until }) => `${SILENCES[kind]} until ${dayAndClock(until, zoneOf(home))}`;

export const homeTags = (home) => [
  home.status === "set_aside" && h("span.tag.urgent", "Not watched"),
  home.silences.map((silence) => h("span.tag", silenceText(home.home, silence))),
];
