// Talks to the service. Paths are relative, so the console also works under a proxy's prefix.

const TOKEN = "clan.token";
const TIMEOUT_MS = 15_000;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function keepToken(secret, lasting) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  if (secret) (lasting ? localStorage : sessionStorage).setItem(TOKEN, secret);
}

/** Takes parts of a path, any of which may be a user's text. */
export const path = (...parts) => parts.map(encodeURIComponent).join("/");

function request(method, url, body) {
  const headers = { "Content-Type": "application/json" };
  if (token()) headers.Authorization = `Bearer ${token()}`;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
}

/** Gives null if the service has queued the command, and not yet carried it out. */
export async function send(method, url, body) {
  const response = await request(method, url, body);
  if (response.ok) return response.status === 202 ? null : response.json();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.detail ?? `the service answered ${response.status}`);
}

export const get = (url, query = {}) => send("GET", `${url}?${new URLSearchParams(query)}`);

/** Every page of `/homes` or `/alerts`. */
export async function getAll(name, query = {}) {
  const found = [];
  for (let cursor = ""; cursor != null; ) {
    const page = await get(name, { ...query, cursor });
    found.push(...page[name]);
    cursor = page.next;
  }
  return found;
}

export async function failingParts() {
  return Object.keys((await (await request("GET", "readyz")).json()).problems);
}

let zones = null;

export async function loadZones() {
  zones ??= new Map((await get("models")).models.map((model) => [model.name, model.timezone]));
}

/** A home with no time zone of its own has its bundle's. */
export const zoneOf = (home) => home.timezone ?? zones.get(home.models[0]);
