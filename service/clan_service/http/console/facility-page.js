// The facility at a glance, worst first.

import { AlertList, alertCard, alertLine } from "./alert-list.js";
import { get } from "./api.js";
import { connecting } from "./connecting.js";
import { loadHomes, nameOf } from "./directory.js";
import { h, redraw } from "./dom.js";
import { groupBy } from "./lists.js";
import { doing, homeTags, pageHeading, panel } from "./parts.js";
import { SteadyList } from "./steady.js";
import { ago } from "./times.js";
import { isUrgent, isWaiting, worstFirst } from "./triage.js";
import { chosenWard, inWard, ofConcern, wardFilter } from "./ward-filter.js";
import { byName, contains, counted, dotted, kindOf, link } from "./words.js";

const MOST_EARLIER = 8;
const PAGES = { alerts: "All alerts", handover: "Handover", rules: "Rules", service: "Service" };
const AT_A_TIME = { alerts: 20, homes: 120 };

const [alertList, homeList] = [new AlertList("alerts"), new SteadyList("homes", ({ home }) => home)];
const drawn = { ...AT_A_TIME };
let sought = "";

function homeCard(home, [worst]) {
  return h(
    "li",
    { "data-key": home.home },
    h(
      `a.home.${worst?.severity ?? ""}`,
      { href: link("home", home.home) },
      h("h3", nameOf(home.home)),
      h("small.muted", dotted(home.ward, home.last_event ? `heard ${ago(home.last_event)}` : "no events yet")),
      h("p.doing", doing(home)),
      h("div.row", worst && h(`span.tag.${worst.severity}`, kindOf(worst)), homeTags(home)),
    ),
  );
}

/** Ordinary homes go by name, so that they stay where the eye last found them. */
function worstHomeFirst(homes, alertsOf) {
  const gravity = ({ home }) => (alertsOf(home).some(isUrgent) ? 2 : Math.min(1, alertsOf(home).length));
  return homes.toSorted((a, b) => gravity(b) - gravity(a) || byName(nameOf(a.home), nameOf(b.home)));
}

function limited(name, selector, items, draw) {
  function showMore() {
    drawn[name] += AT_A_TIME[name];
    redraw();
  }
  const rest = items.length - drawn[name];
  return [
    h(selector, items.slice(0, drawn[name]).map(draw)),
    rest > 0 && h("button.more", { onclick: showMore }, `Show more (${rest} left)`),
  ];
}

function alertSection(attention, latest) {
  const isInWard = inWard(chosenWard());
  const alerts = alertList.arrange(ofConcern(attention).sort(worstFirst));
  const listed = new Set([...attention, ...alerts].map(({ alert }) => alert));
  const earlier = latest.filter((alert) => isInWard(alert) && !listed.has(alert.alert)).slice(0, MOST_EARLIER);
  return h(
    "section",
    { id: "attention", "data-list": alertList.name },
    h("h2", "Alerts"),
    alerts.length
      ? limited("alerts", "ul.stack", alerts, (alert) => alertCard(alert, alerts))
      : h("p.empty", "New alerts appear here by themselves."),
    earlier.length > 0 && h("div.earlier", panel("Earlier", h("ul.lines", earlier.map(alertLine)))),
  );
}

function homeSection(homes, attention) {
  const ward = chosenWard();
  const byHome = groupBy(
    attention.toSorted((a, b) => isUrgent(b) - isUrgent(a) || worstFirst(a, b)),
    ({ home }) => home,
  );
  const alertsOf = (home) => byHome.get(home) ?? [];
  // A search looks in every ward.
  const isSought = (home) => [home.home, home.name, home.ward].some((text) => text && contains(text, sought));
  const found = homeList.arrange(
    worstHomeFirst(homes.filter(sought ? isSought : (home) => !ward || home.ward === ward), alertsOf),
  );
  return h(
    "section",
    { id: "homes", "data-list": homeList.name },
    h("h2", sought && ward ? "Homes, in all wards" : "Homes"),
    found.length
      ? limited("homes", "ul.homes", found, (home) => homeCard(home, alertsOf(home.home)))
      : h("p.empty", "No home has that in its name."),
  );
}

function seek({ target }) {
  sought = target.value.trim();
  redraw();
}

export async function facilityPage({ attention }) {
  const [homes, { alerts: latest }] = await Promise.all([
    loadHomes(),
    get("alerts", { latest: true, limit: 100 }),
    alertList.catchUp(attention),
  ]);
  const isSimulated = homes.some(({ models }) => models.some((name) => name.startsWith("simulated-")));
  function draw() {
    const ward = chosenWard();
    const waiting = ofConcern(attention).filter(isWaiting).length;
    const own = homes.filter((home) => !ward || home.ward === ward);
    const learning = own.filter(({ status }) => status === "learning").length;
    return [
      h(
        "nav",
        Object.entries(PAGES).map(([page, label]) => h("a", { href: link(page) }, label)),
      ),
      pageHeading(
        waiting ? `${counted(waiting, "alert")} to answer` : homes.length ? "No alerts to answer" : "No homes yet",
        homes.length > 0 &&
          dotted(
            counted(own.length, "home"),
            learning > 0 && `${learning} still learning`,
            isSimulated && "simulated data",
          ),
        homes.length > 0 &&
          h("input", {
            type: "search",
            id: "find",
            value: sought,
            placeholder: "Find a home",
            "aria-label": "Find a home",
            oninput: seek,
          }),
        wardFilter(),
      ),
      h("div.facility", alertSection(attention, latest), homes.length ? homeSection(homes, attention) : connecting()),
    ];
  }
  return { title: "Facility", draw };
}
