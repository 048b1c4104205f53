// How to connect a first home.

import { h } from "./dom.js";
import { panel } from "./parts.js";
import { session } from "./session.js";

export function connecting() {
  const example = [
    `curl ${new URL("events", location.href)}`,
    session.name && '-H "Authorization: Bearer $TOKEN"',
    `-d '[{"home": "flat-1", "sensor": "kitchen.motion", "value": "on", "time": '$(date +%s)'}]'`,
  ];
  return panel(
    "Connect a home",
    h(
      "div.stack",
      h("p", "A home appears here with its first event, and is watched from then on. It needs no history."),
      h("h3", "From Home Assistant or zigbee2mqtt"),
      h(
        "p",
        "Start the service with the address of your MQTT broker. The manual's Home Assistant guide has the steps.",
      ),
      h("pre", "clan serve --mqtt mqtt://BROKER"),
      h("h3", "From anything else"),
      h("p", "Post each change of a sensor", session.name && ", with a token that has the role ingest", ". Try it:"),
      h("pre", example.filter(Boolean).join(" \\\n  ")),
      h("p", h("a", { href: "docs" }, "The HTTP reference"), " has every route."),
    ),
  );
}
