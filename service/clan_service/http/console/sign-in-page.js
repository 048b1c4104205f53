import { field } from "./dialogs.js";
import { h, refresh } from "./dom.js";
import { signIn } from "./session.js";

function onsubmit(event) {
  event.preventDefault();
  const { secret, lasting } = event.target.elements;
  signIn(secret.value.trim(), lasting.checked);
  secret.value = "";
  refresh();
}

export const signInPage = (refused) => ({
  title: "Sign in",
  draw: () =>
    h(
      "form.panel.sign-in",
      { onsubmit },
      h("h1", "Sign in"),
      // A header can carry only these characters.
      field(
        "Token",
        h("input", {
          type: "password",
          name: "secret",
          required: true,
          pattern: "[ -~]+",
          autocomplete: "current-password",
        }),
      ),
      h("label.choice", h("input", { type: "checkbox", name: "lasting" }), "Stay signed in on this device"),
      h("p.problem", { role: "alert" }, refused && "That token does not open the console."),
      h("button.primary", "Sign in"),
    ),
});
