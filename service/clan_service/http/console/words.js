// How things are named for carers.

export const FACILITY = "(facility)";

export const KINDS = {
  novel_activity: "Unusual activity",
  activity_of_concern: "Activity of concern",
  inactivity: "No movement",
  alarm: "Alarm",
  rule: "Carers' rule",
  night_exit: "Night exit",
  not_returned: "Not returned",
  sensor_silent: "Sensor silent",
  sensor_fault: "Sensor fault",
  outage: "Outage",
  unheard: "Cannot be heard",
  set_aside: "Fault in the service",
  downtime: "Service was down",
  routine_change: "Change of routine",
  kitchen_unused: "Kitchen not used",
  test: "Test",
};
export const ROOMS = {
  bedroom: "Bedroom",
  bathroom: "Bathroom",
  kitchen: "Kitchen",
  living: "Living room",
  hall: "Hall",
  outside: "Outside",
  other: "Elsewhere, or not known",
};
export const SILENCES = { visitors: "Visitors", away: "Away" };

export const spaced = (name) => name.replaceAll("_", " ");
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

const sameLetters = new Intl.Collator("en", { sensitivity: "base" }).compare;
const bare = (text) => text.normalize("NFKD").replace(/[^\p{L}\p{N}]/gu, "");

/** Whatever the case, accents, spacing and punctuation of each. */
export function contains(text, sought) {
  const [whole, part] = [bare(text), bare(sought)];
  for (let at = 0; at + part.length <= whole.length; at++) {
    if (sameLetters(whole.slice(at, at + part.length), part) === 0) return true;
  }
  return false;
}

export const kindOf = (alert) => KINDS[alert.kind] ?? capitalised(spaced(alert.kind));

/** What an alert is about, and where. */
export const heading = (alert) =>
  dotted(kindOf(alert), alert.room !== "other" && alert.kind !== "kitchen_unused" && ROOMS[alert.room]);

/** What has become of an alert. */
export function standing(alert) {
  if (alert.outcome === "taught") return `Taught as ${spaced(alert.taught_as)}`;
  if (alert.outcome === "dismissed") return "False alarm";
  const seen = alert.acknowledged_by ? `seen by ${alert.acknowledged_by}` : "seen";
  return `${alert.end ? "Over" : alert.escalated_at ? "Going on, and worse" : "Going on"}, ${alert.acknowledged_at ? seen : "not yet seen"}`;
}
