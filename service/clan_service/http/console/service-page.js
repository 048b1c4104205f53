// For whoever runs the service: who is notified, the models and their training, and the archive.

import { get, send } from "./api.js";
import { formButton } from "./dialogs.js";
import { h } from "./dom.js";
import { LINKS, NOBODY } from "./notifications.js";
import { back, pageHeading, panel } from "./parts.js";
import { dayAndClock } from "./times.js";
import { capitalised, counted, dotted } from "./words.js";

const OUTCOMES = { adopted: "Took over", refused: "Refused", failed: "Failed", went_back: "Went back" };
const TRAINING = {
  waiting: "It trains itself once there is enough to learn from, and when sensors or routines change.",
  training: "It is training now.",
  stopped: "Training has stopped.",
};

const problemLine = (problem) => problem && h("small.problem", capitalised(problem));
const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString(undefined, { maximumFractionDigits: 1 })} MB`;

const confirmed = (label, url, about, done) =>
  formButton("button", label, {
    title: `${label}?`,
    about,
    confirm: label,
    command: ({ key }) => send("POST", url, undefined, key),
    done,
  });

function notificationPanel({ contacts, links, deliveries }) {
  const contactLine = ({ name, wards, homes, severity, after_minutes: minutes }) =>
    h(
      "li",
      h("strong", h("bdi", name)),
      h(
        "small.muted",
        dotted(
          [...wards, ...homes].join(", ") || "All homes",
          severity === "urgent" ? "urgent alerts" : "all alerts",
          minutes > 0 && `if unanswered for ${minutes} min`,
        ),
      ),
      problemLine(deliveries.find(({ contact }) => contact === name)?.problem),
    );
  const linkLine = ({ name, problem }) =>
    h("li", h("strong", LINKS[name] ?? name), problemLine(problem) || h("small.muted", "Working"));
  return panel(
    "Notifications",
    !contacts.length && h("p", NOBODY),
    h("ul.lines", contacts.map(contactLine), links.map(linkLine)),
    h(
      "div.buttons",
      confirmed(
        "Send a test alert",
        "notifications/test",
        "It is urgent, and goes to everyone who is notified.",
        "Sent.",
      ),
    ),
  );
}

function decisionLine({ time, outcome, cause, reason, candidate, present }) {
  const trial = (label, tried) =>
    tried &&
    h(
      "small.muted",
      `${label} caught ${tried.caught} of ${tried.planted} planted episodes, with ${tried.alerts_per_day.toFixed(2)} alerts a home a day.`,
    );
  return h(
    "li",
    h("strong", dotted(OUTCOMES[outcome], dayAndClock(time))),
    h("p", capitalised(reason)),
    h("small.muted", `Why it was tried: ${cause}`),
    trial("The new model", candidate),
    trial("The one in use", present),
  );
}

function modelPanel({ models, training }) {
  const modelLine = ({ name, version, source, reload_error: problem }) =>
    h(
      "li",
      h("strong", name),
      h("small.muted", dotted(`version ${version}`, source === "trained" ? "trained here" : "given")),
      problemLine(problem),
    );
  return panel(
    "Models",
    models.length
      ? h("ul.lines", models.map(modelLine))
      : h("p", "There is no model yet, so unusual activity raises no alert. Every other kind does."),
    training && [
      h("p.muted", TRAINING[training.state], problemLine(training.problem)),
      h(
        "div.buttons",
        confirmed("Train now", "models/train", "The new model takes over only if it passes its trial.", "Asked for."),
        training.can_go_back && confirmed("Go back", "models/back", "The model from before takes over again.", "Done."),
      ),
      h("ul.lines", training.decisions.map(decisionLine)),
    ],
  );
}

const archivePanel = ({ days, bytes, limit_bytes: limit, problem }) =>
  panel(
    "Archive",
    h(
      "p",
      days
        ? `Events are kept for ${counted(days, "day")}. They take ${megabytes(bytes)} of ${megabytes(limit)}.`
        : "It is off.",
    ),
    problemLine(problem),
  );

export async function servicePage() {
  const [notifications, models] = await Promise.all([get("notifications"), get("models")]);
  const draw = () => [
    back("#/", "All homes"),
    pageHeading("Service"),
    h("div.detail", modelPanel(models), h("div.stack", notificationPanel(notifications), archivePanel(models.archive))),
  ];
  return { title: "Service", draw };
}
