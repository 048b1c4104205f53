// The facility at a glance, worst first.

import { get, getAll } from "./api.js";
import { h, refresh } from "./dom.js";
import { alertCard, alertLine, homeTags, panel } from "./parts.js";
import { ago, byName, counted, gravity, isWaiting, link, spaced } from "./words.js";

const MOST_SHOWN = 120;
const MOST_EARLIER = 8;
const WARD = "clan.ward";
let sought = "";

const newest = (a, b) => Date.parse(b.start) - Date.parse(a.start);
const worstAlert = (a, b) => isWaiting(b) - isWaiting(a) || gravity(b.severity) - gravity(a.severity) || newest(a, b);

// Ordinary homes go by name, so that they stay where the eye last found them.
const worstHome = (a, b) =>
  gravity(b.severity) - gravity(a.severity) || (b.novelty >= 1) - (a.novelty >= 1) || byName(a.home, b.home);

function meter(novelty) {
  const share = Math.max(0.02, Math.min(1, novelty / 2));
  return h(
    `svg.meter.${novelty >= 1 ? "novel" : ""}`,
    { role: "img", "aria-label": `Novelty ${novelty.toFixed(1)}; unusual from 1` },
    h("rect.track", { y: 3, width: "100%", height: 6, rx: 3 }),
    h("rect", { y: 3, width: `${share * 100}%`, height: 6, rx: 3 }),
    h("line", { x1: "50%", x2: "50%", y2: 12 }),
  );
}

function homeCard(home) {
  const doing = home.novelty >= 1 ? "Something unusual" : home.activity ? spaced(home.activity) : "No activity named";
  return h(
    "li",
    { "data-key": home.home },
    h(
      `a.home.${home.severity ?? ""}`,
      { href: link("home", home.home) },
      h("div.row", h("h3", home.home), h("span.muted.end", home.ward)),
      h("p.doing", doing),
      h("div", meter(home.novelty ?? 0), h("small.row.muted.scale", { "aria-hidden": "true" }, "usual", h("span.end", "unusual"))),
      h("small.muted", home.last_event ? `Last event ${ago(home.last_event)}` : "No events yet"),
      h("div.row", homeTags(home)),
    ),
  );
}

function filters(wards, ward) {
  const seek = ({ target }) => {
    sought = target.value;
    refresh();
  };
  const choose = ({ target }) => {
    sessionStorage.setItem(WARD, target.value);
    refresh();
  };
  const option = (value, label) => h("option", { value, selected: value === ward, "data-key": value }, label);
  return h(
    "div.filters.end",
    h("input", { type: "search", id: "find", value: sought, placeholder: "Find a home", "aria-label": "Find a home", oninput: seek }),
    wards.length > 0 &&
      h("select", { "aria-label": "Ward", oninput: choose }, option("", "All wards"), wards.map((name) => option(name, name))),
    h("a.button", { href: link("rules") }, "Rules"),
  );
}

function limited(selector, items, draw) {
  const more = items.length - MOST_SHOWN;
  return [h(selector, items.slice(0, MOST_SHOWN).map(draw)), more > 0 && h("p.muted", `And ${more} more.`)];
}

export async function facilityPage(attention) {
  const latest = ["resolved", "acknowledged"].map((state) => get("alerts", { state, limit: 100 }));
  const [listed, ...pages] = await Promise.all([getAll("homes"), ...latest]);
  const over = pages.flatMap(({ alerts }) => alerts).sort(newest);
  // An urgent episode that is over still marks its home until someone has seen it.
  const unanswered = new Set(attention.filter((alert) => isWaiting(alert) && alert.severity === "urgent").map(({ home }) => home));
  const every = listed.map((home) => (unanswered.has(home.home) ? { ...home, severity: "urgent" } : home));
  const wards = [...new Set(every.map((home) => home.ward).filter(Boolean))].sort(byName);
  const ward = wards.find((name) => name === sessionStorage.getItem(WARD)) ?? "";
  const homes = every.filter((home) => !ward || home.ward === ward);
  const found = homes.filter(({ home }) => home.toLowerCase().includes(sought.trim().toLowerCase())).sort(worstHome);
  const isInWard = (alert) => !ward || !alert.ward || alert.ward === ward;
  // No filter hides an urgent alert.
  const alerts = attention.filter((alert) => isInWard(alert) || alert.severity === "urgent");
  const shown = new Set(attention.map((alert) => alert.alert));
  const earlier = over.filter((alert) => isInWard(alert) && !shown.has(alert.alert)).slice(0, MOST_EARLIER);
  const isSimulated = every.some(({ models }) => models.some((name) => name.startsWith("simulated-")));
  const waiting = alerts.filter(isWaiting).length;
  const headline = waiting ? `${counted(waiting, "alert")} to answer` : "No alerts to answer";
  return {
    title: "Facility",
    content: [
      h("div.row.heading", h("div", h("h1", headline), h("p.muted", `${counted(homes.length, "home")}, worst first`, isSimulated && " · simulated data")), filters(wards, ward)),
      h(
        "div.facility",
        h(
          "section",
          { id: "attention" },
          h("h2", "Alerts"),
          alerts.length ? limited("ul.stack", alerts.sort(worstAlert), alertCard) : h("p.empty", "New alerts appear here by themselves."),
          earlier.length > 0 && h("div.earlier", panel("Earlier", h("ul.lines", earlier.map(alertLine)))),
        ),
        h(
          "section",
          { id: "homes" },
          h("h2", "Homes"),
          found.length
            ? limited("ul.homes", found, homeCard)
            : h("p.empty", every.length ? "No home has that in its name." : "A home appears when its first event arrives."),
        ),
      ),
    ],
  };
}
