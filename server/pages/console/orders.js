// The list of orders.

import { el } from "../common/dom.js";
import { download } from "./api.js";
import { ask, field, pair } from "./dialog.js";
import { moment, money } from "./format.js";
import { action, badge, choices, empty, heading, link, panel } from "./parts.js";
import { pagedTable, pagesOf } from "./table.js";

/** @type {import("./table.js").Column<import("./shapes.js").Order>[]} */
export const orderColumns = [
  ["Order", (order) => [link("orders", order.id), el("div", { class: "phone muted small" }, moment(order.created_at))], "id"],
  ["Amount", (order) => [el("strong", {}, money(order.total, order.currency)), el("div", { class: "phone" }, badge(order.status))], "number"],
  ["Status", (order) => badge(order.status), "minor"],
  ["User", (order) => link("users", order.user_id), "minor"],
  ["Pack", (order) => (order.quantity > 1 ? `${order.quantity} × ${order.pack}` : order.pack), "minor"],
  ["Created", (order) => moment(order.created_at), "minor nowrap muted"],
];

/** @type {[string, string][]} */
const statuses = [
  ["", "All"], ["paid", "Paid"], ["partially_refunded", "Partially refunded"], ["refunded", "Refunded"], ["pending", "Pending"],
  ["capturing", "Capturing"], ["failed", "Failed"], ["created", "Created"], ["expired", "Expired"],
];

/** @param {URLSearchParams} query */
export async function ordersPage(query) {
  const status = query.get("status");
  const none = status
    ? empty("orders", "No such orders", "No order has this status at present.")
    : empty("orders", "No orders yet", "An order appears here as soon as a buyer starts to check out.");
  return [
    heading({ title: "Orders" }, action("Export", exportOrders)),
    choices("status", statuses, query),
    panel("", pagedTable(orderColumns, pagesOf("orders", { status }), none)),
  ];
}

function exportOrders() {
  ask({
    title: "Export orders",
    body: pair(field("First day", { name: "from", type: "date", required: true }), field("Last day", { name: "to", type: "date", required: true })),
    confirm: "Download CSV",
    async run({ from, to }) {
      await download(`orders-${from}-to-${to}.csv`, "order-export", { query: { from, to } });
      return "The orders are in your downloads.";
    },
  });
}
