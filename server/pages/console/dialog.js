// Forms, and the dialogs that ask before anything is changed.

import { el, fill } from "../common/dom.js";
import { Problem } from "./api.js";
import { button, messageOf } from "./parts.js";

/** @typedef {import("../common/dom.js").Child} Child */
/** @typedef {Record<string, string>} Values */

/**
 * @param {string} label
 * @param {import("../common/dom.js").Attributes} attributes of the input
 * @param {string} [hint]
 */
export function field(label, attributes, hint) {
  return el("label", { class: "field" }, label, el("input", { autocomplete: "off", ...attributes }), hint && el("span", { class: "hint" }, hint));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {boolean} [checked]
 */
export const checkbox = (label, name, checked) => el("label", { class: "check" }, el("input", { type: "checkbox", name, checked }), label);

/** @param {...Child} fields */
export const pair = (...fields) => el("div", { class: "pair" }, ...fields);

/**
 * A form that is sent once at a time, and says why if it is refused.
 * @param {Child} body
 * @param {Child} buttons
 * @param {(values: Values) => Promise<unknown>} submit
 */
export function form(body, buttons, submit) {
  const refusal = el("p", { class: "notice bad", role: "alert" });
  const element = el("form", { class: "stack" }, body, refusal, el("footer", { class: "row" }, buttons));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(refusal);
    try {
      await submit(Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value)])));
    } catch (error) {
      fill(refusal, messageOf(error)).scrollIntoView({ block: "nearest" });
    }
    element.ariaBusy = null;
  });
  return element;
}

/**
 * Asks for confirmation. Every attempt from one dialog has the same Idempotency-Key, so a double
 * click or a retry after a lost answer acts once. `run` gives the words that report its success,
 * after which the page is drawn afresh, or nothing to keep the dialog open.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.body
 * @param {string} question.confirm
 * @param {string} [question.kind] of the button
 * @param {(values: Values, key: string) => Promise<string | undefined>} question.run
 */
export function ask({ title, body, confirm, kind = "primary", run }) {
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
  let key = newKey();
  const dialog = el("dialog", { "aria-labelledby": "question" }, el("h2", { id: "question" }, title));
  const busy = () => Boolean(dialog.querySelector("form[aria-busy]"));
  const buttons = [button("Cancel", () => busy() || dialog.close()), el("button", { class: `button ${kind}`, type: "submit" }, confirm)];
  let sent = false;
  let report = "";
  const close = () => {
    dialog.close();
    dialog.remove();
    // An attempt that seemed to fail may have worked, so the page must not stay as it was.
    if (sent) dispatchEvent(new CustomEvent("till-changed", { detail: report }));
  };
  dialog.append(form(body, buttons, async (values) => {
    sent = true;
    try {
      report = (await run(values, key)) ?? "";
    } catch (error) {
      // This refusal is stored under its key, and would be the answer to every further attempt.
      if (error instanceof Problem && error.code === "refund_refused") key = newKey();
      throw error;
    }
    if (report) close();
  }));
  // Leaving now would lose both the answer and the key.
  dialog.addEventListener("cancel", (event) => busy() && event.preventDefault());
  dialog.addEventListener("close", () => report || close());
  document.body.append(dialog);
  dialog.showModal();
}
