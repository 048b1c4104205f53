// Talks to the service. Paths are relative, so the console also works under a proxy's prefix.

import { session } from "./session.js";

const PATIENCE_MS = 3_000;
const READ_TIMEOUT_MS = 10_000;
const COMMAND_TIMEOUT_MS = 15_000;
const KEPT_MS = 60_000;

const kept = new Map();
setInterval(() => kept.clear(), KEPT_MS);

/** The service has answered, and says why not. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** No answer came from the service, though one may have come from a proxy. */
export class NoAnswer extends Error {}

/** Takes parts of a path, any of which may be a user's text. */
export const path = (...parts) => parts.map(encodeURIComponent).join("/");

const withQuery = (url, query) => `${url}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;

function noAnswer() {
  throw new NoAnswer();
}

function request(method, url, body, key) {
  const headers = { "Content-Type": "application/json" };
  if (session.token) headers.Authorization = `Bearer ${session.token}`;
  if (key) headers["Idempotency-Key"] = key;
  const signal = AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : COMMAND_TIMEOUT_MS);
  return fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" }).catch(noAnswer);
}

async function accepted(response) {
  if (response.ok) return response;
  const { detail } = await response.json().catch(noAnswer);
  throw detail ? new Refusal(response.status, detail) : new NoAnswer();
}

/** Gives null if the service has queued the command, and not yet carried it out. One `key` is carried out once. */
export async function send(method, url, body, key) {
  const response = await accepted(
    await request(method, url, body, key).finally(() => method !== "GET" && kept.clear()),
  );
  return response.status === 202 ? null : response.json().catch(noAnswer);
}

/** Says that the service is overdue long before the request is given up, so that a hung one is not taken for live. */
function watched(answer) {
  const timer = setTimeout(() => dispatchEvent(new Event("overdue")), PATIENCE_MS);
  return answer.finally(() => clearTimeout(timer));
}

/** Parts of the query that are empty are left out. */
export const get = (url, query = {}) => watched(send("GET", withQuery(url, query)));

/** For what is large or changes slowly: the answer is kept for up to a minute, or until a command is sent. */
export async function getSeldom(url, query = {}) {
  const name = withQuery(url, query);
  const answer = kept.get(name) ?? (await get(url, query));
  kept.set(name, answer);
  return answer;
}

/** Every page of `/homes` or `/alerts`. */
export async function getAll(name, query = {}) {
  const found = [];
  for (let cursor = ""; cursor != null;) {
    const page = await get(name, { ...query, cursor });
    found.push(...page[name]);
    cursor = page.next;
  }
  return found;
}

export async function getCsv(url, query) {
  const response = await accepted(await request("GET", withQuery(url, { ...query, format: "csv" })));
  return response.blob().catch(noAnswer);
}

export async function failingParts() {
  const { problems } = await (await watched(request("GET", "readyz"))).json().catch(noAnswer);
  return problems ? Object.keys(problems) : noAnswer();
}
