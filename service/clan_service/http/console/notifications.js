// Who is told of alerts outside the console, and whether that works.

import { h } from "./dom.js";
import { panel } from "./parts.js";
import { clock, dayAndClock } from "./times.js";
import { counted } from "./words.js";

export const LINKS = {
  mqtt: "Events from MQTT",
  mqtt_output: "Publishing to MQTT",
  notifications: "Notifications",
  watchdog: "The watchdog",
};
export const NOBODY = "Notifications are off, so nobody is told of an alert outside this console.";

/** A sentence for all who cannot be reached, and one for each link that is down. */
export function deliveryProblems({ deliveries, links }) {
  const contacts = [...new Set(deliveries.map(({ contact }) => contact))];
  const sinceMs = Math.min(...deliveries.map((each) => Date.parse(each.failing_since)));
  return [
    contacts.length > 0 && `${contacts.join(", ")} cannot be notified, since ${clock(sinceMs)}. CLAN keeps trying.`,
    ...links.map(({ name, problem }) => problem && name !== "notifications" && `${LINKS[name] ?? name}: not working.`),
  ].filter(Boolean);
}

export function whoWasTold({ contacts, deliveries }, zone) {
  const line = ({ contact, sent, sent_at: sentAt, failing_since: failingSince, problem }) =>
    h(
      "li",
      h("bdi", contact),
      sent > 0 && h("small.muted", `${counted(sent, "message")}, the last at ${dayAndClock(sentAt, zone)}`),
      problem && h("small.problem", `Not delivered: ${problem}.`, failingSince && " CLAN keeps trying."),
    );
  return panel(
    "Who was told",
    deliveries.length ? h("ul.lines", deliveries.map(line)) : h("p.muted", contacts.length ? "Nobody so far." : NOBODY),
  );
}
