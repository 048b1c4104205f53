// Questions and notices. They lie outside the page, so no update disturbs them.

import { Refusal } from "./api.js";
import { h, refresh } from "./dom.js";

const NOTICE_MS = 8_000;
let fading;

export function notify(text, isProblem = false) {
  const notice = document.getElementById("notice");
  notice.replaceChildren(h(isProblem ? "p.problem" : "p", text));
  clearTimeout(fading);
  fading = setTimeout(() => notice.replaceChildren(), NOTICE_MS);
}

function explain(error) {
  if (!(error instanceof Refusal)) return "The service did not answer, so this may not have been done.";
  return error.status === 403 ? "Not done: your token may look, but not act." : `Not done: ${error.message}`;
}

async function carryOut(command, done) {
  notify((await command()) === null ? "Saved. It takes effect when the service has caught up." : done);
  refresh();
}

export function commandButton(selector, label, command, done) {
  async function onclick({ currentTarget: button }) {
    if (button.busy) return;
    button.busy = true;
    await carryOut(command, done).catch((error) => notify(explain(error), true));
    button.busy = false;
  }
  return h(selector, { onclick, "data-key": label }, label);
}

export const field = (label, ...control) => h("label.field", h("span", label), control);

export const choices = (name, labels, chosen) =>
  h("select", { name }, Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

export function suggesting(attributes, values) {
  const list = `${attributes.name}-choices`;
  return [
    h("input", { ...attributes, list, autocomplete: "off" }),
    h("datalist", { id: list }, values.map((value) => h("option", { value }))),
  ];
}

/** A button that opens a form. `command` gets the form's values, and the form stays open if it fails.
 * `onchange` gets the form, at first and after each edit. */
export function formButton(selector, label, { title, about, fields = () => [], onchange, confirm, command, done }) {
  function onclick() {
    const problem = h("p.problem", { role: "alert" });
    const submit = h("button.primary", confirm);
    async function onsubmit(event) {
      event.preventDefault();
      submit.disabled = true;
      try {
        await carryOut(() => command(Object.fromEntries(new FormData(event.target))), done);
        dialog.close();
      } catch (error) {
        problem.textContent = explain(error);
        submit.disabled = false;
      }
    }
    const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const form = h("form", { onsubmit, oninput: () => onchange?.(form) }, h("h2", title), h("p.muted", about), fields(), problem, h("div.buttons", cancel, submit));
    const dialog = h("dialog", { "aria-label": title }, form);
    dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    onchange?.(form);
    dialog.showModal();
  }
  return h(selector, { onclick, "data-key": label }, label);
}
