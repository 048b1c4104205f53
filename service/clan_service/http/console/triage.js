// Which alerts come first.

import { HOUR_MS, SECOND_MS } from "./times.js";

const ABOUT_EQUIPMENT = ["outage", "unheard", "set_aside", "downtime", "sensor_silent", "sensor_fault"];

export const isWaiting = (alert) => !alert.acknowledged_at && !alert.outcome;
export const isUrgent = (alert) => alert.severity === "urgent";
const goesOn = (alert) => !alert.end;
const isAboutResident = (alert) => !ABOUT_EQUIPMENT.includes(alert.kind);

const newestFirst = (a, b) => Date.parse(b.start) - Date.parse(a.start);

export function worstFirst(a, b) {
  const decisive = [isWaiting, isUrgent, goesOn, isAboutResident].find((test) => test(a) !== test(b));
  return decisive ? decisive(b) - decisive(a) : newestFirst(a, b);
}

/** The waiting alerts that may have one cause with this one, such as a power cut. */
export const cameWith = (alert, others) =>
  others.filter(
    (other) => other.kind === alert.kind && isWaiting(other) && Math.abs(newestFirst(alert, other)) <= HOUR_MS,
  );

export const answeredWith = (alert, others) =>
  others.filter(
    (other) =>
      other.actions.length > 0 &&
      Math.abs(Date.parse(other.acknowledged_at) - Date.parse(alert.acknowledged_at)) <= SECOND_MS,
  );
