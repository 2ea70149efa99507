// One user's credits, and the users who refer most.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { ask, field } from "./dialog.js";
import { count, plural } from "./format.js";
import { entryColumns } from "./ledger.js";
import { orderColumns } from "./orders.js";
import { action, aside, badge, empty, facts, heading, link, panel } from "./parts.js";
import { pagedTable, pagesOf } from "./table.js";

/** @param {string} id */
export async function userPage(id) {
  const [account, referrals] = await Promise.all([api(path`users/${id}`), api(path`users/${id}/referrals`)]);
  const ledger = entryColumns(["Order", (entry) => entry.order_id && link("orders", entry.order_id), "minor id"]);
  return [
    heading({ kicker: "User", title: id, status: account.deleted && badge("deleted"), note: ["Referral code ", el("code", {}, account.referral_code)] },
      !account.deleted && action("Adjust balance", () => adjust(id, account.balance))),
    account.balance < 0 && el("p", { class: "notice warn" }, `This user owes ${plural(-account.balance, "credit")} and cannot spend until a purchase pays that off.`),
    facts({
      Balance: el("span", { id: "balance" }, count(account.balance)),
      Held: count(account.held),
      "Buyers referred": count(referrals.referred),
      "Referral earnings": [count(referrals.earned), aside(referrals.tier && `${referrals.tier.percent}% tier`)],
    }, "stats card"),
    panel("Ledger", pagedTable(ledger, pagesOf(path`users/${id}/ledger`, { limit: 10 }), empty("orders", "No entries", "This user has never had any credits."))),
    panel("Orders", pagedTable(orderColumns.filter(([title]) => title !== "User"), pagesOf("orders", { user_id: id, limit: 10 }),
      empty("orders", "No orders", "This user has not started a checkout."))),
  ];
}

/**
 * @param {string} id
 * @param {number} balance
 */
function adjust(id, balance) {
  ask({
    title: "Adjust this balance?",
    body: [
      el("p", { class: "muted" }, `The balance is ${plural(balance, "credit")}. The journal records the adjustment under your name.`),
      field("Credits", { name: "credits", type: "number", required: true }, "A negative number takes credits away."),
      field("Reason", { name: "reason", required: true, maxlength: 1000 }, "The user sees this in their ledger."),
    ],
    confirm: "Adjust",
    async run({ credits, reason }, key) {
      const receipt = await api(path`users/${id}/adjustments`, { key, body: { credits: Number(credits), reason } });
      return `The balance is now ${plural(receipt.balance, "credit")}.`;
    },
  });
}

/** @type {import("./table.js").Column<{user_id: string, referred: number, volume: number, earned: number}>[]} */
const referrerColumns = [
  ["Referrer", (each) => link("users", each.user_id)],
  ["Buyers", (each) => count(each.referred), "number"],
  ["Volume", (each) => count(each.volume), "number"],
  ["Earned", (each) => el("strong", {}, count(each.earned)), "number"],
];

export async function referrersPage() {
  return [
    heading({ title: "Top referrers", note: "The programme's present year, in credits and net of refunds." }),
    panel("", pagedTable(referrerColumns, pagesOf("referrers"), empty("referrers", "No referrals this year", "A user appears here once somebody pays with their referral code."))),
  ];
}
