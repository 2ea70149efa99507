// The differences that reconciliation found, and resolving one.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { ask, field } from "./dialog.js";
import { moment, words } from "./format.js";
import { action, aside, badge, link } from "./parts.js";

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} kind
 * @property {string} status
 * @property {string} about
 * @property {string} subject
 * @property {string} evidence
 * @property {string} next_step
 * @property {string} found_at
 * @property {string} [note]
 * @property {string} [by]
 */

/** @type {Record<string, Parameters<typeof link>[0] | undefined>} */
const pageOf = { order: "orders", account: "users", referrer: "users", coupon: "coupons" };

/** @type {import("./table.js").Column<Finding>} */
export const findingColumn = ["", (finding) => {
  const page = pageOf[finding.about];
  return [
    el("div", { class: "row" }, el("strong", {}, words(finding.kind)), badge(finding.status), page ? link(page, finding.subject) : el("code", {}, finding.subject)),
    el("p", {}, finding.evidence),
    aside(finding.note ? `Resolved by ${finding.by}: ${finding.note}` : finding.next_step),
    aside(`Found ${moment(finding.found_at)}`),
  ];
}];

/** @type {import("./table.js").Column<Finding>} */
export const resolveColumn = ["", (finding) => finding.status === "open" && action("Resolve", () => resolve(finding)), "number"];

/** @param {Finding} finding */
function resolve(finding) {
  ask({
    title: "Resolve this finding?",
    body: [
      el("p", { class: "muted" }, "This changes no money and no credits. Later runs leave the same difference alone."),
      field("What was done", { name: "note", required: true, maxlength: 1000 }),
    ],
    confirm: "Resolve",
    run: ({ note }) => api(path`findings/${finding.id}/resolve`, { body: { note } }).then(() => "The finding is resolved."),
  });
}
