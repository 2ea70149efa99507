// The first page: what needs attention, and the figures by day.

import { el } from "../common/dom.js";
import { api, session } from "./api.js";
import { barChart } from "./chart.js";
import { count, money, plural } from "./format.js";
import { orderColumns } from "./orders.js";
import { choices, empty, facts, heading, icon, link, panel } from "./parts.js";
import { table } from "./table.js";

/** @typedef {import("./shapes.js").Figures} Figures */
/** @typedef {{total: Figures, previous: Figures, days: Figures[]}} Series */
/** @typedef {{kind: string, ids: string[], more: boolean}} Concern */

/** @type {Record<string, {noun: string, advice: string, tone: string, page?: string}>} */
const concerns = {
  finding: { noun: "open finding", advice: "PayPal, the orders and the books do not agree.", tone: "bad", page: "#/reconciliation" },
  dead_letter: { noun: "dead letter", advice: "Till has stopped trying. Mend the cause, then replay.", tone: "bad", page: "#/dead-letters" },
  open_dispute: { noun: "open dispute", advice: "Answer in PayPal's Resolution Center before the deadline.", tone: "warn" },
  unreturned_payment: { noun: "rejected payment", advice: "It gave no credits, and the money has not gone back yet.", tone: "warn" },
  stuck_capture: { noun: "unanswered capture", advice: "PayPal has not said whether it took the money. Till keeps asking.", tone: "warn" },
  pending_payment: { noun: "pending payment", advice: "Credits follow when PayPal completes it.", tone: "info" },
};

/** @param {URLSearchParams} query */
export async function overviewPage(query) {
  const days = query.get("days") ?? "30";
  /** @type {[{dates: string[], series: Series[], attention: Concern[]}, import("./shapes.js").List<import("./shapes.js").Order>]} */
  const [{ dates, series, attention }, latest] = await Promise.all([api("overview", { query: { days } }), api("orders", { query: { limit: 5 } })]);
  const shown = series.find((each) => each.total.currency === query.get("currency")) ?? series[0];
  query.set("days", days);
  return [
    heading({ title: "Overview", note: `Compared with the ${days} days before. Days are in ${session.time_zone}.` },
      series.length > 1 && choices("currency", series.map(({ total }) => [total.currency, total.currency]), query),
      choices("days", [["7", "7 days"], ["30", "30 days"], ["90", "90 days"]], query)),
    attentionList(attention),
    shown ? charts(dates, shown) : panel("", empty("overview", "No sales in this period", "Revenue, refunds, discounts and referral rewards appear here by day.")),
    latest.data.length > 0 && panel("Latest orders", table(orderColumns, latest.data), el("a", { href: "#/orders" }, "All orders")),
  ];
}

/** @param {Concern[]} attention */
function attentionList(attention) {
  if (attention.length === 0) return el("p", { class: "notice good row" }, icon("reconciliation"), "Nothing needs your attention.");
  return panel("Needs attention", el("ul", { class: "concerns" }, attention.map(({ kind, ids, more }) => {
    const { noun, advice, tone, page } = concerns[kind];
    return el("li", { class: tone }, icon("alert"),
      el("p", {}, el("strong", {}, more && "More than ", plural(ids.length, noun)), " ", el("span", { class: "muted" }, advice)),
      el("div", { class: "row" }, page ? el("a", { href: page }, "Review") : ids.map((id) => link("orders", id))));
  })));
}

/**
 * @param {string[]} dates
 * @param {Series} series
 */
function charts(dates, { total, previous, days }) {
  /**
   * @param {string} name
   * @param {Exclude<keyof Figures, "currency">} key
   * @param {string} [riseIs] the tone of a rise
   */
  const metric = (name, key, riseIs) => {
    const label = (/** @type {Figures} */ { [key]: value, currency }) =>
      typeof value === "string" ? money(value, currency) : key === "orders" ? count(value) : plural(value, "credit");
    return el("div", { class: `metric ${key}` },
      el("h2", {}, name),
      el("p", { class: "row" }, el("strong", {}, label(total)), change(Number(total[key]), Number(previous[key]), riseIs)),
      barChart({ name, dates, values: days.map((each) => Number(each[key])), labels: days.map(label) }));
  };
  const { currency } = total;
  const breakdown = facts({ Revenue: money(total.revenue, currency), "Less refunds": money(total.refunds, currency), "Less PayPal's fees": money(total.fees, currency) });
  const net = el("div", { class: "metric" }, el("h2", {}, "Net"), el("strong", {}, money(total.net, currency)));
  return [
    el("section", { class: "card lead" }, metric("Revenue", "revenue", "good"), el("div", { class: "sum" }, net, breakdown)),
    el("div", { class: "metrics" }, [
      metric("Orders", "orders", "good"), metric("Refunds", "refunds", "bad"), metric("Discounts", "discounts"), metric("Referral rewards", "reward_credits"),
    ].map((each) => el("section", { class: "card" }, each))),
  ];
}

/**
 * @param {number} now
 * @param {number} before
 * @param {string} [riseIs]
 */
function change(now, before, riseIs) {
  if (before <= 0 || now === before) return null;
  const tone = !riseIs ? "" : now > before === (riseIs === "good") ? "good" : "bad";
  return el("span", { class: `badge ${tone}` }, (now / before - 1).toLocaleString(undefined, { style: "percent", signDisplay: "always" }));
}
