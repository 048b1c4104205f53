// What stays in view on every page, however far it is scrolled: the worst waiting alert, who is signed in, and trouble.

import { nameOf } from "./directory.js";
import { h, morph } from "./dom.js";
import { mayAct, session, signOut } from "./session.js";
import { chime, chimeEachMinute } from "./sound.js";
import { isUrgent, isWaiting, worstFirst } from "./triage.js";
import { ofConcern } from "./ward-filter.js";
import { heading, kindOf, link } from "./words.js";

const NOTES = { warning: 2, trouble: 3, urgent: 4 };
const element = (id) => document.getElementById(id);

let heard = null;
let title = "";

// A rise to urgent is news too.
const news = (alert) => `${alert.alert} ${alert.kind} ${alert.severity}`;

function announce(waiting) {
  const fresh = heard ? waiting.filter((alert) => !heard.has(news(alert))) : [];
  heard = new Set(waiting.map(news));
  if (fresh.length) {
    element("arrivals").textContent = fresh.map((alert) => `${heading(alert)} in ${nameOf(alert.home)}.`).join(" ");
    chime(fresh.some(isUrgent) ? NOTES.urgent : NOTES.warning);
  }
  if (waiting.some(isUrgent)) chimeEachMinute(NOTES.urgent);
}

export function showWaiting(attention) {
  const waiting = ofConcern(attention).filter(isWaiting).sort(worstFirst);
  const [worst] = waiting;
  const bar = worst
    ? h(
        `a.${worst.severity}`,
        { href: link("alert", worst.alert), "data-key": worst.alert },
        h("span", h("bdi", nameOf(worst.home)), ` · ${kindOf(worst)}`),
        waiting.length > 1 && h("span.end", `+ ${waiting.length - 1} more`),
      )
    : h("p.muted", "Nothing is waiting");
  morph(element("waiting"), h("div", bar));
  announce(waiting);
}

/** Browsers keep titles in their history, so these name no home. */
export function showTitle(page, attention) {
  const waiting = ofConcern(attention).filter(isWaiting).length;
  title = `${waiting ? `(${waiting}) ` : ""}${page}`;
}

export function showCaller() {
  element("caller").textContent = session.name ? `${session.name}${mayAct() ? "" : " (looks only)"}` : "";
  element("sign-out").hidden = !session.name;
}

/** `isBlind` if no new alert would show. */
export function showState(state, problem = "", isBlind = false) {
  const [pulse, trouble] = [element("pulse"), element("trouble")];
  if (isBlind) (document.body.classList.contains("blind") ? chimeEachMinute : chime)(NOTES.trouble);
  document.body.classList.toggle("blind", isBlind);
  document.title = `${isBlind ? state : title} · CLAN`;
  pulse.textContent = state;
  pulse.classList.toggle("live", state === "Live");
  if (trouble.textContent !== problem) trouble.textContent = problem;
  trouble.hidden = !problem;
}

element("sign-out").onclick = signOut;
