// Picks the page from the address, and keeps it up to date.

import { alertPage } from "./alert-page.js";
import { Refusal, failingParts, getAll, keepToken, loadZones, token } from "./api.js";
import { announce, toggleSound } from "./arrivals.js";
import { h, morph } from "./dom.js";
import { facilityPage } from "./facility-page.js";
import { homePage } from "./home-page.js";
import { back } from "./parts.js";
import { rulesPage } from "./rules-page.js";
import { sensorsPage } from "./sensors-page.js";
import { signInPage } from "./sign-in-page.js";
import { clock, counted, isWaiting } from "./words.js";

const POLL_MS = 2_000;
const PAGES = new Map([
  ["home", homePage],
  ["alert", alertPage],
  ["sensors", sensorsPage],
  ["rules", rulesPage],
]);
const [main, pulse, trouble, signOut] = ["page", "pulse", "trouble", "sign-out"].map((id) => document.getElementById(id));

let turn = 0;
let timer;
let shown = null;
let updatedMs = null;

const missingPage = (why) => ({ title: "Not found", content: [back("#/", "All homes"), h("h1", "Not found"), h("p.muted", why)] });

async function load() {
  const [attention, failing] = await Promise.all([getAll("alerts", { attention: true }), failingParts(), loadZones()]);
  try {
    const [, name, ...parts] = location.hash.split("/").map(decodeURIComponent);
    const page = PAGES.get(name) ?? facilityPage;
    return { attention, failing, isFront: page === facilityPage, ...(await page(attention, ...parts)) };
  } catch (error) {
    if (!(error instanceof URIError || error.status === 404 || error.status === 422)) throw error;
    return { attention, failing, ...missingPage(error.message) };
  }
}

function show({ title, content, attention = [], isFront }) {
  const waiting = attention.filter(isWaiting);
  const others = isFront ? [] : waiting.filter((alert) => !location.hash.endsWith(alert.alert));
  const severity = others.some((alert) => alert.severity === "urgent") ? "urgent" : "warning";
  const reminder = others.length > 0 && h(`a.tag.reminder.${severity}`, { href: "#/", "data-key": "reminder" }, `${counted(others.length, "alert")} waiting`);
  const place = `${title} ${location.hash}`;
  morph(main, h("main", h("div", { "data-key": place }, reminder, content)));
  // Browsers keep titles in their history, so these name no home.
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}${title} · CLAN`;
  signOut.hidden = !token();
  if (place !== shown) {
    scrollTo(0, 0);
    (main.querySelector("[name=secret]") ?? (shown && main))?.focus({ preventScroll: true });
  }
  shown = place;
}

function report(state, problem = "") {
  pulse.textContent = state;
  pulse.classList.toggle("live", state === "Live");
  if (trouble.textContent !== problem) trouble.textContent = problem;
  trouble.hidden = !problem;
  main.classList.toggle("stale", state === "Offline");
}

function fail(error) {
  if (error.status === 401 || (error.status === 403 && token())) {
    show(signInPage(Boolean(token())));
    return report("Signed out");
  }
  const cause = error instanceof Refusal ? `The service says: ${error.message}.` : "The service does not answer.";
  document.title = "Offline · CLAN";
  report("Offline", `${cause} No new alerts will show${updatedMs ? `, and this page is as it was at ${clock(updatedMs)}` : ""}.`);
  if (!(error instanceof Refusal)) console.warn(error);
}

async function update() {
  const [own, began] = [++turn, performance.now()];
  clearTimeout(timer);
  try {
    const page = await load();
    if (own !== turn) return;
    show(page);
    announce(page.attention);
    updatedMs = Date.now();
    if (page.failing.length) report("Fault", `Alerts may be late or missing. Not working: ${page.failing.join(", ")}.`);
    else report("Live");
  } catch (error) {
    if (own !== turn) return;
    fail(error);
  }
  // A large facility is asked less often, so that open consoles do not keep the service busy.
  timer = setTimeout(update, Math.min(5 * POLL_MS, Math.max(POLL_MS, 3 * (performance.now() - began))));
}

signOut.onclick = () => {
  keepToken(null);
  location.reload();
};
document.getElementById("sound").onclick = toggleSound;
addEventListener("keydown", (event) => {
  if (event.target.closest("input, select, dialog")) return;
  const find = document.getElementById("find");
  if (event.key === "Escape") location.hash = "#/";
  if (event.key === "/" && find) {
    event.preventDefault();
    find.focus();
  }
});
for (const name of ["hashchange", "refresh", "visibilitychange"]) addEventListener(name, update);
update();
