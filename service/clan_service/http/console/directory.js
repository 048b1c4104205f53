// What each home is called and where it is, for the pages that have only its alerts.

import { getAll } from "./api.js";
import { MINUTE_MS, usableZone } from "./times.js";
import { FACILITY, byName } from "./words.js";

let homes = new Map();
let loadedMs = 0;

export async function loadHomes() {
  const listed = await getAll("homes");
  [homes, loadedMs] = [new Map(listed.map((home) => [home.home, home])), Date.now()];
  return listed;
}

export async function keepDirectoryFresh() {
  if (Date.now() - loadedMs > MINUTE_MS) await loadHomes();
}

/** For a page that has just read one home. */
export function remember(home) {
  homes.set(home.home, home);
  return home;
}

export const nameOf = (id) => (id === FACILITY ? "Whole facility" : (homes.get(id)?.name ?? id));

export const zoneOf = (id) => usableZone(homes.get(id)?.zone);

export const wards = () => [...new Set([...homes.values()].map(({ ward }) => ward).filter(Boolean))].sort(byName);
