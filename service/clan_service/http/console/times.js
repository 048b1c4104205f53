// Times, as the clocks of a home's zone read them.

export const SECOND_MS = 1_000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

function formatter(options, locale) {
  const formats = new Map();
  return (time, zone) => {
    if (!formats.has(zone))
      formats.set(zone, new Intl.DateTimeFormat(locale, { ...options, hourCycle: "h23", timeZone: usableZone(zone) }));
    return formats.get(zone).format(new Date(time));
  };
}

const CLOCK = { hour: "2-digit", minute: "2-digit" };
const DAY = { weekday: "short", day: "numeric", month: "short" };
export const clock = formatter(CLOCK);
export const exactClock = formatter({ ...CLOCK, second: "2-digit" });
export const dayAndClock = formatter({ ...DAY, ...CLOCK });
const day = formatter(DAY);
const longDay = formatter({ day: "numeric", month: "long", year: "numeric" });
const isoLike = formatter({ dateStyle: "short", timeStyle: "short" }, "sv-SE");

/** As 2027-01-02T07:15, which forms and the service both take. */
export const localTime = (time, zone) => isoLike(time, zone).replace(" ", "T");

/** These three take a date, such as 2027-01-02, which is in no zone. */
export const dayName = (date) => day(date, "UTC");
export const longDayName = (date) => longDay(date, "UTC");
export const addDays = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

/** A browser may be older than a zone's name. Pages say which zone they show. */
export function usableZone(zone) {
  try {
    new Intl.DateTimeFormat(undefined, { timeZone: zone ?? undefined });
    return zone ?? undefined;
  } catch {
    return "UTC";
  }
}

export function duration(ms) {
  if (ms < MINUTE_MS) return "under a minute";
  if (ms < HOUR_MS) return `${Math.floor(ms / MINUTE_MS)} min`;
  return ms < 2 * DAY_MS ? `${Math.floor(ms / HOUR_MS)} h` : `${Math.floor(ms / DAY_MS)} days`;
}

export function ago(time) {
  const ms = Date.now() - Date.parse(time);
  return ms < MINUTE_MS ? "just now" : `${duration(ms)} ago`;
}
