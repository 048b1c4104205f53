// What a home is watched for, and what is still being learnt.

import { h } from "./dom.js";
import { panel } from "./parts.js";
import { dayName } from "./times.js";
import { KINDS, link } from "./words.js";

const STATES = {
  watching: "Watched",
  adapting: "Watched, while this home's habits are learnt",
  learning: "Not watched yet: still learning",
  no_sensor: "Not watched: no sensor for it",
};

export function checkList(home, checks) {
  const lines = Object.entries(STATES).map(([state, label]) => {
    const own = checks.filter((check) => check.state === state);
    return (
      own.length > 0 &&
      h(
        "li",
        h("strong", label),
        own.map(({ kind, until }) => h("small.muted", KINDS[kind], until && `, until about ${dayName(until)}`)),
        state === "no_sensor" && h("small", h("a", { href: link("sensors", home) }, "Check the sensors")),
      )
    );
  });
  return panel("What is watched", h("ul.lines", lines));
}
