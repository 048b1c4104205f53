// Picks the page from the address, and keeps it up to date.

import { alertPage } from "./alert-page.js";
import { alertsPage } from "./alerts-page.js";
import { NoAnswer, Refusal, failingParts, get, getAll } from "./api.js";
import { daysPage } from "./days-page.js";
import { closeForms, notify } from "./dialogs.js";
import { keepDirectoryFresh } from "./directory.js";
import { h, morph } from "./dom.js";
import { facilityPage } from "./facility-page.js";
import { showCaller, showState, showTitle, showWaiting } from "./frame.js";
import { handoverPage } from "./handover-page.js";
import { homePage } from "./home-page.js";
import { deliveryProblems } from "./notifications.js";
import { back } from "./parts.js";
import { rulesPage } from "./rules-page.js";
import { sensorsPage } from "./sensors-page.js";
import { servicePage } from "./service-page.js";
import { session } from "./session.js";
import { signInPage } from "./sign-in-page.js";
import { guardClicks, notingMoves } from "./steady.js";
import { clock } from "./times.js";

const POLL_MS = 2_000;
// A page takes the alerts that need `attention` and, from its address, the `id` of a home or alert and a `view`.
// It gives a `title` and a `draw` function.
const PAGES = new Map([
  ["home", homePage],
  ["alert", alertPage],
  ["alerts", alertsPage],
  ["days", daysPage],
  ["handover", handoverPage],
  ["service", servicePage],
  ["sensors", sensorsPage],
  ["rules", rulesPage],
]);
const main = document.getElementById("page");

let turn = 0;
let timer;
let shown = null;
let updatedMs = null;
const leftAt = new Map();

const plainPage = (title, text) => ({
  title,
  draw: () => [back("#/", "All homes"), h("h1", title), h("p.muted", text)],
});

async function loadPage(attention) {
  // What follows a question mark changes the view, and not the place.
  const [place, query] = location.hash.split("?");
  try {
    const [, name, id] = place.split("/").map(decodeURIComponent);
    const page = await (PAGES.get(name) ?? facilityPage)({
      attention,
      id,
      view: Object.fromEntries(new URLSearchParams(query)),
    });
    return { place: place || "#/", ...page };
  } catch (error) {
    if (error instanceof NoAnswer || error.status === 401) throw error;
    if (error instanceof URIError || error.status === 404)
      return { place, ...plainPage("Not found", "It may have been deleted, or be older than is kept.") };
    if (error instanceof Refusal)
      return { place, ...plainPage("This page cannot be shown", `The service says: ${error.message}.`) };
    throw error;
  }
}

function draw() {
  morph(main, h("main", h("div", { "data-key": `${shown.title} ${shown.place}` }, shown.draw())));
}

/** A page that is returned to is as it was left. Going to the facility is always a return. */
function arrive(page) {
  if (shown) leftAt.set(shown.place, { top: scrollY, href: document.activeElement.getAttribute("href") });
  const left = history.state?.wasShown || page.place === "#/" ? leftAt.get(page.place) : null;
  const isFirst = !shown;
  shown = page;
  closeForms();
  draw();
  scrollTo(0, left?.top ?? 0);
  const followed = [...main.querySelectorAll("a")].find((each) => each.getAttribute("href") === left?.href);
  (main.querySelector("[name=secret]") ?? followed ?? (isFirst ? null : main))?.focus({ preventScroll: true });
}

function show(page) {
  if (page.place === shown?.place) {
    shown = page;
    notingMoves(draw);
  } else {
    arrive(page);
  }
  if (!history.state) history.replaceState({ wasShown: true }, "");
}

function showBlind(state, cause) {
  const since = updatedMs ? `, and this page is as it was at ${clock(updatedMs)}` : "";
  showState(state, `${cause} No new alerts will show${since}.`, true);
}

function fail(error) {
  if (error.status === 401 || (error.status === 403 && session.token)) {
    Object.assign(session, { name: null, roles: [] });
    showCaller();
    show({ place: "sign-in", ...signInPage(Boolean(session.token)) });
    showTitle("Sign in", []);
    document.getElementById("waiting").replaceChildren();
    if (updatedMs) showState("Signed out", "You have been signed out. No new alerts will show.", true);
    else showState("Signed out");
  } else if (error instanceof NoAnswer) {
    showBlind("Offline", "The service does not answer.");
  } else if (error instanceof Refusal) {
    showBlind("Offline", `The service says: ${error.message}.`);
  } else {
    showBlind("Fault", "The console cannot draw this page.");
    reportError(error);
  }
}

async function update() {
  const [own, began] = [++turn, performance.now()];
  clearTimeout(timer);
  try {
    const [attention, failing, caller] = await Promise.all([
      getAll("alerts", { attention: true }),
      failingParts(),
      get("whoami"),
    ]);
    await keepDirectoryFresh();
    if (own !== turn) return;
    Object.assign(session, caller);
    showCaller();
    // Before the page, so that a page that is slow or broken holds up no alert.
    showWaiting(attention);
    const [page, notifications] = await Promise.all([loadPage(attention), get("notifications")]);
    if (own !== turn) return;
    show(page);
    showTitle(page.title, attention);
    updatedMs = Date.now();
    const faults = failing.length ? [`Alerts may be late or missing. Not working: ${failing.join(", ")}.`] : [];
    showState(failing.length ? "Fault" : "Live", [...faults, ...deliveryProblems(notifications)].join(" "));
  } catch (error) {
    if (own !== turn) return;
    fail(error);
  }
  // A large facility is asked less often, so that open consoles do not keep the service busy.
  timer = setTimeout(update, Math.min(2 * POLL_MS, Math.max(POLL_MS, 3 * (performance.now() - began))));
}

addEventListener("keydown", (event) => {
  if (event.target.closest("input, select, textarea, dialog")) return;
  const find = document.getElementById("find");
  if (event.key === "Escape") location.hash = "#/";
  if (event.key === "/" && find) {
    event.preventDefault();
    find.focus();
  }
});
history.scrollRestoration = "manual";
guardClicks(() => notify("The page had just changed, so nothing was done. Look, and press again."));
addEventListener("hashchange", closeForms);
addEventListener("redraw", draw);
addEventListener("overdue", () => fail(new NoAnswer()));
for (const name of ["hashchange", "refresh", "visibilitychange", "storage", "online", "offline"])
  addEventListener(name, update);
update();
