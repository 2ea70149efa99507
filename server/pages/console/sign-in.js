// Signing in with a Firebase account, or with the admin key.

import { el, fill } from "../common/dom.js";
import { firebase, keep, signIn } from "./credentials.js";
import { field, form } from "./dialog.js";
import { button, later } from "./parts.js";

/**
 * @param {() => Promise<void>} enter opens the console with the stored credentials
 * @param {string} [reason] why signing in is needed again
 */
export function signInPage(enter, reason) {
  const place = el("div", { class: "stack" });
  const submit = () => el("button", { class: "button primary large", type: "submit" }, "Sign in");
  const show = (/** @type {import("../common/dom.js").Child[]} */ ...parts) => {
    fill(place, ...parts);
    requestAnimationFrame(() => place.querySelector("input")?.focus());
  };

  const withPassword = () => show(
    form([
      field("Email", { name: "email", type: "email", required: true, autocomplete: "username" }),
      field("Password", { name: "password", type: "password", required: true, autocomplete: "current-password" }),
    ], submit(), ({ email, password }) => signIn(email, password).then(enter)),
    button("Use the admin key", () => withKey(button("Use email and password", withPassword, "quiet")), "quiet"));

  const withKey = (/** @type {Node} */ alternative) => show(
    form(field("Admin key", { name: "key", type: "password", required: true }, "The value of TILL_ADMIN_KEY. It stays in this tab only."), submit(), ({ key }) => {
      keep({ token: key.trim() });
      return enter();
    }),
    alternative);

  return el("main", { class: "sign-in stack" },
    el("span", { class: "brand" }, "Till"),
    el("div", { class: "card stack" }, el("h1", {}, "Sign in to the console"), el("p", { class: "notice warn" }, reason), later(async () => {
      if ((await firebase()).sign_in) withPassword();
      else withKey(el("p", { class: "muted small" }, "To sign in with an email address instead, set firebase_api_key in till.yaml."));
      return place;
    })));
}
