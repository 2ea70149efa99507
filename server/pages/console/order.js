// One order: what happened to it, what it did to the books, and its refund.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { ask, checkbox, field } from "./dialog.js";
import { capitalised, count, moment, money, plural, words } from "./format.js";
import { entryColumns } from "./ledger.js";
import { action, aside, badge, empty, facts, heading, later, link, panel } from "./parts.js";
import { pagedTable, table } from "./table.js";

/** @typedef {import("./shapes.js").Order} Order */

/** @param {string} id */
export async function orderPage(id) {
  /** @type {Order} */
  const order = await api(path`orders/${id}`);
  const note = [`${order.quantity} × ${order.pack}, for `, link("users", order.user_id)];
  return [
    heading({ kicker: "Order", title: money(order.total, order.currency), status: badge(order.status), note },
      Number(order.refundable) > 0 && action("Refund", () => refund(order))),
    order.failure && el("p", { class: "notice warn" },
      order.verdict === "rejected" ? "The payment was rejected and gave no credits: " : "The order gave no credits: ", el("code", {}, order.failure)),
    el("div", { class: "columns" },
      el("div", { class: "stack" },
        panel("Timeline", timeline(order)),
        order.returns.length > 0 && panel("Refunds and disputes", returns(order)),
        panel("Journal entries", journal(order)),
        later(() => proof(order.id))),
      el("div", { class: "stack" }, panel("Summary", summary(order)), panel("Details", details(order)))),
  ];
}

/** @param {Order} order */
const paidIn = (order) => order.payment?.currency ?? order.currency;

/** @param {Order} order */
function summary(order) {
  const unlessZero = (/** @type {string | undefined} */ amount, currency = paidIn(order)) => amount && Number(amount) !== 0 && money(amount, currency);
  return facts({
    Subtotal: money(order.subtotal, order.currency),
    Discount: unlessZero(order.discount, order.currency),
    Total: el("strong", {}, money(order.total, order.currency)),
    Captured: order.payment?.status === "completed" && unlessZero(order.payment.amount),
    "PayPal fee": unlessZero(order.payment?.fee),
    Refunded: unlessZero(order.refunded),
    Credits: count(order.credits),
    "Of which bonus": order.bonus_credits && count(order.bonus_credits),
    "Taken back": order.credits_taken_back && count(order.credits_taken_back),
    Forgiven: order.credits_forgiven && count(order.credits_forgiven),
  });
}

/** @param {Order} order */
function details(order) {
  const coupon = order.codes.find((code) => !code.startsWith("REF-"));
  const id = (/** @type {string | undefined} */ text) => text && el("code", {}, text);
  return facts({
    Order: id(order.id), Capture: id(order.payment?.capture_id), Invoice: id(order.invoice_id),
    Coupon: coupon && link("coupons", coupon), Referrer: order.referrer && link("users", order.referrer),
    Country: order.payment?.country, Reference: order.reference, Description: order.description,
  });
}

/** @param {Order} order */
function timeline(order) {
  return el("ol", { class: "timeline" }, [...order.timeline].reverse().map(({ at, what, by, debug_id }) =>
    el("li", {}, capitalised(what), aside([`${moment(at)} · by ${by}`, debug_id && ` · PayPal debug ID ${debug_id}`]))));
}

/** @param {Order} order */
function returns(order) {
  return table([
    ["Kind", (each) => [words(each.kind), aside(each.id)]],
    ["Amount", (each) => money(each.amount, paidIn(order)), "number"],
    ["Status", (each) => badge(each.status)],
    ["When", (each) => [moment(each.at), aside(each.by && `by ${each.by}`)], "minor"],
  ], order.returns);
}

/** @param {Order} order */
function journal(order) {
  const fetchPage = async (/** @type {string | null} */ cursor) => {
    /** @type {import("./shapes.js").List<import("./shapes.js").Entry>} */
    const page = await api(path`orders/${order.id}/entries`, { query: { cursor, limit: 100 } });
    page.data.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
    return page;
  };
  const columns = entryColumns(["User", (entry) => link("users", entry.user_id)]);
  return pagedTable(columns, fetchPage, empty("orders", "No entries", "This order has not moved any credits."));
}

/** @param {string} id */
async function proof(id) {
  /** @type {{status: string, deadline?: string, participants: {name: string, status: string, detail?: string, at?: string}[]}} */
  const { status, deadline, participants } = await api(path`orders/${id}/proof`);
  if (!deadline) return panel("Consistency proof", empty("reconciliation", "Nothing to prove yet", "The proof begins when the order is paid."));
  return panel("Consistency proof", table([
    ["Participant", (each) => [words(each.name), aside(each.detail)]],
    ["Says", (each) => badge(each.status)],
    ["When", (each) => (each.at ? moment(each.at) : `Due ${moment(deadline)}`), "minor nowrap muted"],
  ], participants), badge(status));
}

/** @param {Order} order */
function refund(order) {
  const currency = paidIn(order);
  ask({
    title: "Refund this order?",
    body: [
      el("p", { class: "muted" }, "The money goes back through PayPal, and this cannot be undone. ", order.verdict === "granted" &&
        `The buyer loses the same share of the order's ${plural(order.credits, "credit")}${order.referrer ? ", and the referrer of their reward" : ""}.`),
      field(`Amount in ${currency}`, { name: "amount", value: order.refundable, inputmode: "decimal", required: true }, `Up to ${money(order.refundable, currency)}.`),
      checkbox("Forgive credits that are already spent, so that the buyer is left with no debt", "forgive"),
    ],
    confirm: "Refund",
    kind: "danger",
    async run({ amount, forgive }, key) {
      const made = await api(path`orders/${order.id}/refunds`, { key, body: { amount: amount.trim(), forgive_spent: Boolean(forgive) } });
      const sum = money(made.amount, currency);
      return made.status === "completed" ? `Refunded ${sum}.` : `The refund of ${sum} is recorded, and PayPal has not completed it yet.`;
    },
  });
}
