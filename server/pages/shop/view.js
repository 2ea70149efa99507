// Draws the shop. It makes no calls to Till.

import { el, fill } from "../common/dom.js";
import { switchUser, userId } from "./user.js";

/** @import { Account, Entry, Order, Pack, Quote, Referrals } from "./till.js" */

/** @param {string} id */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @param {number} credits */
const count = (credits) => credits.toLocaleString();
/** @type {(amount: string, currency: string) => string} */
const money = (amount, currency) => Number(amount).toLocaleString(undefined, { style: "currency", currency });

/** @type {Record<string, string>} */
const entryNames = { purchase: "Purchase", take_back: "Refund", referral_reward: "Referral reward", referral_take_back: "Referred order refunded" };

/** @param {{choose: () => void, addCode: (code: string) => void, pay: () => void}} actions */
export function listen({ choose, addCode, pay }) {
  /** @type {(form: string, field: string, action: (text: string) => void) => void} */
  const onSubmit = (form, field, action) =>
    part(form).addEventListener("submit", (event) => {
      event.preventDefault();
      action(part(field).value);
    });
  onSubmit("add-code", "code", addCode);
  onSubmit("sign-in", "other-user", switchUser);
  part("buy").addEventListener("change", (event) => event.target !== part("code") && choose());
  part("pay").addEventListener("click", pay);
  part("copy").addEventListener("click", async () => {
    part("referral-link").select();
    await navigator.clipboard.writeText(part("referral-link").value);
    fill(part("copy"), "Copied");
  });
  fill(part("users"), ["ana", "ben", "chi"].map((id) =>
    el("button", { type: "button", value: id, "aria-pressed": String(id === userId), onclick: () => switchUser(id) }, id)));
}

/** The pack and the currency that are picked. */
export function choice() {
  return { pack: part("packs").querySelector(":checked")?.getAttribute("value") ?? "", currency: part("currency").value };
}

/**
 * @param {Pack[]} packs
 * @param {{pack: string, currency: string}} [picked]
 */
export function showPacks(packs, picked = { pack: "", currency: "USD" }) {
  const currencies = [...new Set(packs.flatMap((pack) => Object.keys(pack.prices)))];
  fill(part("currency"), currencies.map((currency) => el("option", { selected: currency === picked.currency }, currency)));
  /** @param {string} wanted */
  const draw = (wanted) => {
    const currency = part("currency").value;
    const offered = packs.filter((pack) => currency in pack.prices);
    const checked = offered.find((pack) => pack.id === wanted) ?? offered[0];
    fill(part("packs"), offered.map((pack) =>
      el("label", { class: "card pack" },
        el("input", { type: "radio", name: "pack", value: pack.id, checked: pack === checked }),
        el("span", { class: "name" }, pack.name),
        el("span", { class: "size" }, el("strong", {}, count(pack.credits)), " credits"),
        el("span", { class: "cost" }, money(pack.prices[currency], currency)))));
  };
  part("currency").addEventListener("change", () => draw(choice().pack));
  draw(picked.pack);
}

/** @param {string} refusal */
export function showPricing(refusal) {
  part("pay").disabled = true;
  fill(part("refusal"), refusal);
}

/**
 * @param {Quote} quote
 * @param {(code: string) => void} removeCode
 */
export function showQuote(quote, removeCode) {
  /** @type {(name: string, value: string, style?: string) => HTMLElement} */
  const line = (name, value, style) => el("div", { class: style }, el("dt", {}, name), el("dd", {}, value));
  fill(part("price"),
    line(`${count(quote.credits - quote.bonus_credits)} credits`, money(quote.subtotal, quote.currency)),
    Number(quote.discount) > 0 && line("Discount", `−${money(quote.discount, quote.currency)}`, "gain"),
    quote.bonus_credits > 0 && line("Bonus", `+${count(quote.bonus_credits)} credits`, "gain"),
    quote.debt > 0 && line("Pays off a debt of", `${count(quote.debt)} credits`),
    line("Total", money(quote.total, quote.currency), "total"));
  fill(part("codes"), quote.codes.map((code) =>
    el("button", { type: "button", class: "chip", "aria-label": `Remove ${code}`, onclick: () => (part("code").focus(), removeCode(code)) }, `${code} ×`)));
  // Only a code that now applies is cleared: the buyer may be typing the next one already.
  if (quote.codes.some((code) => code.toUpperCase() === part("code").value.trim().toUpperCase())) part("code").value = "";
  fill(part("pay"), Number(quote.total) > 0 ? "Pay with PayPal" : "Get it free").disabled = false;
}

/** @type {(account: Account, ledger: {data: Entry[]}, referrals: Referrals) => void} */
export function showAccount(account, ledger, { referred, earned, tier }) {
  fill(part("user"), account.user_id);
  fill(part("balance"), count(account.balance));
  part("referral-link").value = `${location.origin}/?ref=${encodeURIComponent(account.referral_code)}`;
  fill(part("referrals"),
    referred ? `${count(referred)} referred, ${count(earned)} credits earned.` : "You earn credits when a friend first buys through your link.",
    referred > 0 && tier && el("div", {}, `Your present rate is ${tier.percent}%.`));
  fill(part("ledger"), ledger.data.length
    ? el("table", {},
      el("thead", {}, el("tr", {}, el("th", {}, "Entry"), el("th", {}, "When"), ["Credits", "Balance"].map((name) => el("th", { class: "number" }, name)))),
      el("tbody", {}, ledger.data.map(entryRow)))
    : el("p", { class: "muted" }, "Nothing yet. Purchases, rewards and spends appear here."));
}

/** @param {Entry} entry */
function entryRow(entry) {
  return el("tr", {},
    el("td", {}, entryNames[entry.kind] ?? entry.kind[0].toUpperCase() + entry.kind.slice(1).replace("_", " "),
      el("div", { class: "muted small" }, entry.description)),
    el("td", { class: "muted" }, new Date(entry.at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })),
    el("td", { class: entry.credits > 0 ? "number gain" : "number" }, entry.credits.toLocaleString(undefined, { signDisplay: "exceptZero" })),
    el("td", { class: "number" }, count(entry.balance)));
}

/** @type {(tone: string, ...content: import("../common/dom.js").Child[]) => void} */
export function showOutcome(tone, ...content) {
  const notice = part("outcome");
  // An unchanged notice stays as it is, so that polling neither takes the focus nor clears a selection.
  if (notice.textContent === el("div", {}, ...content).textContent) return;
  fill(notice, ...content).className = `notice ${tone}`;
  notice.focus();
}

/** @param {Order} order */
export function showCaptured(order) {
  if (order.status === "paid") showOutcome("good", `Thank you. ${count(order.credits)} credits are yours, for ${money(order.total, order.currency)}.`);
  else if (order.status === "pending") showPending(order);
  else if (order.status !== "capturing") showOutcome("info", `This order is ${order.status.replace("_", " ")}.`);
}

/** @param {Order} order */
function showPending(order) {
  showOutcome("warn", "Your payment is pending. The credits arrive when it clears, even if you leave this page.",
    el("small", {}, "To clear it now: ", el("code", {}, `curl -X POST ${location.origin}/dev/paypal/orders/${order.id}/complete-pending`)));
}

/** @type {(message: string, order: Order) => void} */
export function showRefused(message, order) {
  showOutcome("bad", message, order.approve_url && el("a", { id: "retry", class: "button", href: order.approve_url }, "Back to PayPal"));
}

/** @param {unknown} error */
export function showError(error) {
  const unreachable = error instanceof TypeError || !(error instanceof Error);
  showOutcome("bad", unreachable ? "The shop could not be reached. Reload the page to try again." : error.message);
}
