// Alerts as cards to answer, and as lines to read.

import { acknowledgeButton, lastButton } from "./answers.js";
import { getSeldom, path } from "./api.js";
import { nameOf } from "./directory.js";
import { h } from "./dom.js";
import { severityTag } from "./parts.js";
import { SteadyList } from "./steady.js";
import { ago, dayAndClock } from "./times.js";
import { isWaiting } from "./triage.js";
import { dotted, heading, link, standing } from "./words.js";

/** The episode as it now stands; null if it has been deleted. */
async function reread({ alert }) {
  try {
    return (await getSeldom(path("alerts", alert))).alert;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export class AlertList extends SteadyList {
  constructor(name) {
    super(name, ({ alert }) => alert);
  }

  /** A card that is held in place after its alert has left `current` must still say what has become of it. */
  async catchUp(current) {
    const listed = new Set(current.map(this.keyOf));
    const isStale = (alert) => this.isHeld && !listed.has(alert.alert);
    this.shown = (await Promise.all(this.shown.map((alert) => (isStale(alert) ? reread(alert) : alert)))).filter(
      Boolean,
    );
  }
}

const titleLink = (alert) =>
  h("a", { href: link("alert", alert.alert) }, h("bdi", nameOf(alert.home)), ` · ${heading(alert)}`);

export const noteLine = ({ note }) => note && h("p.note", h("bdi", note));

/** `others` are the cards beside it. */
export function alertCard(alert, others = []) {
  return h(
    `li.alert.${isWaiting(alert) ? alert.severity : ""}`,
    { "data-key": alert.alert },
    h("div.row.single", severityTag(alert.severity), h("span.muted", standing(alert))),
    h("h3", titleLink(alert), h("small.muted", dotted(alert.ward, ago(alert.start)))),
    h(
      "div.answers",
      acknowledgeButton(alert),
      h("a.button", { href: link("alert", alert.alert) }, "Details"),
      lastButton(alert, others),
    ),
    // Below the buttons, since these change as an alert goes on.
    h("p", alert.summary),
    noteLine(alert),
  );
}

export const alertLine = (alert) =>
  h(
    "li",
    { "data-key": alert.alert },
    titleLink(alert),
    h("small.muted", dotted(alert.ward, ago(alert.start), standing(alert))),
    noteLine(alert),
  );

/** In full and with its date, for a page that may be printed. */
export const alertRecord = (alert) =>
  h(
    "li.record",
    { "data-key": alert.alert },
    h("p", severityTag(alert.severity), " ", titleLink(alert)),
    h("small.muted", dotted(alert.ward, dayAndClock(alert.start, alert.timezone), standing(alert))),
    h("p", alert.summary),
    noteLine(alert),
  );
