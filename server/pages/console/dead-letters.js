// The work that Till has stopped retrying.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { ask } from "./dialog.js";
import { capitalised, moment, plural, words } from "./format.js";
import { action, aside, empty, heading, link, panel } from "./parts.js";
import { pagedTable, pagesOf } from "./table.js";

/** @typedef {{id: string, kind: string, order_id?: string, cause: string, payload: object, attempts: number, died_at: string}} Letter */

/** @type {import("./table.js").Column<Letter>[]} */
const columns = [
  ["", (letter) => [
    el("div", { class: "row" }, el("strong", {}, words(letter.kind)), letter.order_id && link("orders", letter.order_id)),
    el("p", {}, capitalised(letter.cause)),
    aside([`Stopped ${moment(letter.died_at)}`, letter.attempts > 0 && `, after ${plural(letter.attempts, "attempt")}`]),
    el("details", {}, el("summary", {}, "Payload"), el("pre", {}, JSON.stringify(letter.payload, null, 2))),
  ]],
  ["", (letter) => el("div", { class: "row" }, action("Replay", () => replay(letter)), action("Dismiss", () => dismiss(letter))), "number"],
];

export async function deadLettersPage() {
  return [
    heading({ title: "Dead letters", note: "Refunds, PayPal events and outgoing webhooks that Till has stopped trying." }),
    panel("", pagedTable(columns, pagesOf("dead-letters"), empty("dead-letters", "No dead letters", "Work that fails for good waits here until you replay or dismiss it."))),
  ];
}

/** @param {Letter} letter */
function replay(letter) {
  ask({
    title: "Replay this dead letter?",
    body: el("p", { class: "muted" }, letter.kind === "refund" ? "Till asks PayPal for this refund again. If PayPal agrees, the money goes back." : "Till tries this work again now."),
    confirm: "Replay",
    async run() {
      const { outcome, cause } = await api(path`dead-letters/${letter.id}/replay`, { method: "POST" });
      if (outcome === "dead") throw new Error(`It failed again: ${cause}`);
      return outcome === "done" ? "The replay succeeded." : `It has not succeeded yet, and Till keeps trying: ${cause}`;
    },
  });
}

/** @param {Letter} letter */
function dismiss(letter) {
  ask({
    title: "Dismiss this dead letter?",
    body: el("p", { class: "muted" }, "Till drops this work for good, and records that you did so. No money and no credits move."),
    confirm: "Dismiss",
    kind: "danger",
    run: () => api(path`dead-letters/${letter.id}/dismiss`, { method: "POST" }).then(() => "The dead letter is dismissed."),
  });
}
