// How things are named for carers.

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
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
export const gravity = (severity) => ["warning", "urgent"].indexOf(severity) + 1;
export const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

const formats = new Map();

function formatter(options) {
  return (time, zone) => {
    const name = JSON.stringify([options, zone]);
    if (!formats.has(name)) {
      formats.set(name, new Intl.DateTimeFormat(undefined, { ...options, hourCycle: "h23", timeZone: zone ?? undefined }));
    }
    return formats.get(name).format(new Date(time));
  };
}

const CLOCK = { hour: "2-digit", minute: "2-digit" };
export const clock = formatter(CLOCK);
export const dayAndClock = formatter({ weekday: "short", day: "numeric", month: "short", ...CLOCK });

export function duration(ms) {
  if (ms < MINUTE_MS) return "under a minute";
  if (ms < HOUR_MS) return `${Math.floor(ms / MINUTE_MS)} min`;
  return ms < 2 * DAY_MS ? `${Math.floor(ms / HOUR_MS)} h` : `${Math.floor(ms / DAY_MS)} days`;
}

export function ago(time) {
  const ms = Date.now() - Date.parse(time);
  return ms < MINUTE_MS ? "just now" : `${duration(ms)} ago`;
}

/** What an alert is about, and where. */
export const heading = (alert) => [KINDS[alert.kind] ?? alert.kind, alert.room !== "other" && ROOMS[alert.room]].filter(Boolean).join(" · ");

/** What has become of an alert. */
export function standing(alert) {
  if (alert.outcome === "taught") return `Taught as ${spaced(alert.taught_as)}`;
  if (alert.outcome === "dismissed") return "False alarm";
  const seen = alert.acknowledged_by ? `seen by ${alert.acknowledged_by}` : "seen";
  return `${alert.end ? "Over" : alert.escalated_at ? "Going on, and worse" : "Going on"}, ${alert.acknowledged_at ? seen : "not yet seen"}`;
}

export const isWaiting = (alert) => !alert.acknowledged_at && !alert.outcome;
