// Commands, their forms and their notices. Forms lie outside the page, so no update disturbs them.
// Someone who may only look is offered no command.

import { Refusal } from "./api.js";
import { h, refresh } from "./dom.js";
import { mayAct } from "./session.js";
import { capitalised } from "./words.js";

const NOTICE_MS = 8_000;
let fading;

export function notify(text, isProblem = false) {
  const notice = document.getElementById("notice");
  notice.replaceChildren(h(isProblem ? "p.problem" : "p", text));
  clearTimeout(fading);
  fading = setTimeout(() => notice.replaceChildren(), NOTICE_MS);
}

/** The service names a field as programs know it. A form has its own label for that. */
export function inPlainWords(error, form) {
  const [, name, cause] = error.message.match(/^([\w.[\]]+): (.*)/s) ?? [null, "", error.message];
  const label = form?.elements[name]?.labels?.[0]?.firstChild.textContent;
  return `${label ? `${label}: ${cause}` : capitalised(cause)}.`;
}

export function explain(error, form) {
  const isRefused = error instanceof Refusal && error.status < 500;
  return isRefused
    ? `Not done. ${inPlainWords(error, form)}`
    : "The service did not answer, so this may not have been done. It is safe to try again.";
}

async function carryOut(command, done) {
  try {
    notify((await command()) === null ? "Saved. It takes effect when the service has caught up." : done);
  } finally {
    refresh();
  }
}

/** An update turns one button into another only if they differ in no more than their label and their stress. */
const identity = (selector) => selector.replace(".primary", "");

/** With no `command` it is inert, but keeps its place and the focus. */
export function commandButton(selector, label, command, done) {
  async function onclick({ currentTarget: button }) {
    if (button.busy || !command) return;
    button.busy = true;
    await carryOut(command, done).catch((error) => notify(explain(error), true));
    button.busy = false;
  }
  return mayAct() && h(selector, { onclick, "aria-disabled": String(!command), "data-key": identity(selector) }, label);
}

export const field = (label, ...control) => h("label.field", h("span", label), control);

export const choices = (name, labels, chosen) =>
  h(
    "select",
    { name },
    Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

export function suggesting(attributes, values) {
  const list = `${attributes.name}-choices`;
  return [
    h("input", { ...attributes, list, autocomplete: "off" }),
    h(
      "datalist",
      { id: list },
      values.map((value) => h("option", { value })),
    ),
  ];
}

export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function openForm({ title, about, fields = () => [], onchange, confirm, command, done }) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.primary", confirm);
  let key = newKey();
  function oninput({ target }) {
    key = newKey();
    if (target.required) target.setCustomValidity(target.value.trim() ? "" : "Fill this in.");
    onchange?.(form, target);
  }
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    const values = valuesOf(form);
    const changed = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== atFirst[name]));
    try {
      await carryOut(() => command({ values, changed, key }), done);
      dialog.close();
    } catch (error) {
      problem.textContent = explain(error, form);
      submit.disabled = false;
      submit.focus();
    }
  }
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form",
    { onsubmit, oninput },
    h("h2", title),
    h("p.muted", about),
    fields(),
    problem,
    h("div.buttons", cancel, submit),
  );
  const dialog = h("dialog", { "aria-label": title }, form);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  onchange?.(form);
  const atFirst = valuesOf(form);
  dialog.showModal();
}

/** A button that opens a form, which stays open if its `command` fails. With no `form` the button is inert.
 * `command` gets the form's `values`, those that were `changed`, and a `key` that is the same when it is only sent again.
 * `onchange` gets the form, at first and after each edit, and the control that was edited. */
export const formButton = (selector, label, form) =>
  mayAct() &&
  h(
    selector,
    { onclick: () => form && openForm(form), "aria-disabled": String(!form), "data-key": identity(selector) },
    label,
  );

export function closeForms() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
