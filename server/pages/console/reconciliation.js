// Reconciliation: the open findings, the runs, and one run's report.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { ask, checkbox, field, pair } from "./dialog.js";
import { findingColumn, resolveColumn } from "./findings.js";
import { count, day, moment, money, plural, words } from "./format.js";
import { action, aside, badge, choices, empty, facts, heading, panel } from "./parts.js";
import { pagedTable, pagesOf, table } from "./table.js";

/** @typedef {Record<"gross" | "refunds" | "fees" | "net", string>} Totals */
/** @typedef {{date: string, currency: string, till: Totals, paypal: Totals, status: string}} Day */

/**
 * @typedef {object} Report
 * @property {string} id
 * @property {string} status
 * @property {string} by
 * @property {boolean} full
 * @property {string} from
 * @property {string} to
 * @property {string} started_at
 * @property {string} [error]
 * @property {number} open
 * @property {number} repaired
 * @property {number} not_yet_known
 * @property {Record<string, number>} checked
 * @property {Record<string, number>} [credits]
 * @property {import("./findings.js").Finding[]} findings
 * @property {Day[]} totals
 */

/** @type {import("./table.js").Column<Report>[]} */
const runColumns = [
  ["Started", (run) => [el("a", { href: path`#/reconciliation/${run.id}` }, moment(run.started_at)), aside(`by ${run.by}`)]],
  ["Outcome", (run) => badge(run.status)],
  ["Covers", covers, "minor muted"],
  ["Orders", (run) => count(run.checked.orders), "number minor"],
  ["Open", (run) => count(run.open), "number"],
  ["Repaired", (run) => count(run.repaired), "number minor"],
];

/** @param {Report} run */
function covers(run) {
  return run.full ? "All history" : `${moment(run.from)} to ${moment(run.to)}`;
}

/** @param {URLSearchParams} query */
export async function reconciliationPage(query) {
  const status = query.get("findings") ?? "open";
  const statuses = choices("findings", ["open", "repaired", "resolved", "cleared"].map((each) => [each, words(each)]), query);
  return [
    heading({ title: "Reconciliation", note: "Each day, Till compares PayPal's records, the orders and the books." }, action("Run now", start, "primary")),
    panel("Findings", pagedTable([findingColumn, resolveColumn], pagesOf("findings", { status, limit: 10 }),
      empty("reconciliation", `No ${status} findings`, "A difference appears here with its evidence and what to do about it.")), statuses),
    panel("Runs", pagedTable(runColumns, pagesOf("reconciliations", { limit: 10 }), empty("overview", "No runs yet", "The first daily run comes a day after the shop opens."))),
  ];
}

function start() {
  ask({
    title: "Run a reconciliation?",
    body: [
      el("p", { class: "muted" }, "Without dates, it covers what has changed since the last run."),
      pair(field("First day", { name: "from", type: "date" }), field("Last day", { name: "to", type: "date" })),
      checkbox("Recompute all history", "full"),
      checkbox("Repair what has one right answer. This can grant credits, take them back and refund payments.", "repair"),
    ],
    confirm: "Run",
    async run({ from, to, full, repair }) {
      /** @type {Report} */
      const report = await api("reconciliations", { body: { from, to, full: Boolean(full), repair: Boolean(repair) } });
      location.hash = path`#/reconciliation/${report.id}`;
      return report.status === "running" ? "The run goes on in the background." : "The run has ended.";
    },
  });
}

/** @param {Totals} totals @param {string} currency */
const net = ({ gross, refunds, fees, net }, currency) =>
  [money(net, currency), el("div", { class: "minor" }, aside([gross, refunds, fees].map((amount) => money(amount, currency)).join(" − ")))];

/** @type {import("./table.js").Column<Day>[]} */
const dayColumns = [
  ["Date", ({ date }) => (date.split("-").length === 3 ? day(date) : date), "nowrap"],
  ["Till", (each) => net(each.till, each.currency), "number"],
  ["PayPal", (each) => net(each.paypal, each.currency), "number"],
  ["Result", (each) => badge(each.status), "number"],
];

/** @param {Record<string, number>} figures */
const counts = (figures) => facts(Object.fromEntries(Object.entries(figures).map(([name, value]) => [words(name), count(value)])));

/** @param {Report} report */
const whyNoTotals = ({ status }) => (["running", "failed"].includes(status) ? "The run has not added them up." : "No money moved in this period.");

/** @param {string} id */
export async function reportPage(id) {
  /** @type {Report} */
  const report = await api(path`reconciliations/${id}`);
  return [
    heading({ kicker: "Reconciliation", title: moment(report.started_at), status: badge(report.status), note: `${covers(report)} · by ${report.by}` }),
    el("p", { class: "notice bad" }, report.error),
    el("p", { class: "notice info" }, report.status === "running"
      ? "This run is not finished. Reload the page to see how far it has come."
      : report.not_yet_known > 0 && `PayPal has yet to report on ${plural(report.not_yet_known, "order")}. The next run looks again.`),
    el("div", { class: "columns" },
      el("div", { class: "stack" },
        report.findings.length > 0 && panel("Findings at the time", table([findingColumn], report.findings)),
        panel("Gross less refunds and fees", report.totals.length > 0 ? table(dayColumns, report.totals) : empty("overview", "No totals", whyNoTotals(report)))),
      el("div", { class: "stack" }, panel("Checked", counts(report.checked)), report.credits && panel("Credits", counts(report.credits)))),
  ];
}
