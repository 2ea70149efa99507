// The purchase: price a basket, send the buyer to PayPal, and capture when they come back.

import { connect, Problem } from "./till.js";
import { idToken } from "./user.js";
import * as view from "./view.js";

const till = connect(location.origin, idToken);

/** What the buyer has picked, and a key that makes a double click on it one order. */
let offer = { basket: { pack: "", currency: "", codes: /** @type {string[]} */ ([]) }, key: "" };

/**
 * Shows the price with these codes. If they are refused, it says why and tries without the last.
 * @param {string[]} codes
 * @returns {Promise<void>}
 */
async function reprice(codes, refusal = "") {
  const asked = (offer = { basket: { ...view.choice(), codes }, key: crypto.randomUUID() });
  view.showPricing(refusal);
  try {
    const quote = await till.quote(asked.basket);
    if (asked === offer) view.showQuote(quote, (code) => reprice(quote.codes.filter((other) => other !== code)));
  } catch (error) {
    if (asked !== offer) return;
    if (error instanceof Problem && codes.length) return reprice(codes.slice(0, -1), error.message);
    view.showError(error);
  }
}

async function pay() {
  const here = `${location.origin}/`;
  const order = await till.createOrder({ ...offer.basket, return_url: here, cancel_url: `${here}?cancelled=1` }, offer.key);
  // A free order has no PayPal page: it is paid already.
  location.assign(order.approve_url ?? `${here}?token=${encodeURIComponent(order.id)}`);
}

/**
 * Captures an order that the buyer has approved. If the tab closes first, Till captures it anyway.
 * @param {string} id
 * @param {string[]} unfinished The statuses to wait out.
 * @returns {Promise<string>} The order's status, or "refused".
 */
async function finish(id, unfinished) {
  try {
    let order = await till.capture(id);
    view.showCaptured(order);
    while (unfinished.includes(order.status)) {
      await new Promise((resume) => setTimeout(resume, 3000));
      order = await till.capture(id);
      view.showCaptured(order);
    }
    sessionStorage.removeItem("referral");
    return order.status;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // After a decline the order still has its approve_url, where the buyer can pay another way.
    view.showRefused(error.message, await till.order(id));
    return "refused";
  }
}

async function showAccount() {
  view.showAccount(...(await Promise.all([till.me(), till.ledger(), till.referrals()])));
}

async function start() {
  view.listen({
    choose: () => reprice(offer.basket.codes),
    addCode(code) {
      const { codes } = offer.basket;
      if (codes.length < 2) reprice([...codes, code]);
      else reprice(codes, "An order takes two codes at most. Remove one first.");
    },
    pay: () => pay().catch(view.showError),
  });
  const query = new URLSearchParams(location.search);
  // PayPal calls the order's ID "token".
  const [orderId, linked] = [query.get("token"), query.get("ref")];
  if (linked) sessionStorage.setItem("referral", linked);
  const [packs, order] = await Promise.all([till.packs(), orderId ? till.order(orderId) : undefined, showAccount()]);
  view.showPacks(packs.data, order);
  const referral = sessionStorage.getItem("referral");
  if (!order) return reprice(referral ? [referral] : []);

  // After a cancelled or refused payment, the buyer keeps their codes.
  if (query.has("cancelled")) {
    view.showOutcome("info", "You cancelled the payment, and have not been charged.");
    return reprice(order.codes);
  }
  view.showOutcome("info", "Confirming your payment…");
  const status = await finish(order.id, ["capturing"]);
  await reprice(status === "refused" ? order.codes : []);
  // A pending payment can take days, so the shop is open again while it clears.
  if (status === "pending") await finish(order.id, ["capturing", "pending"]);
  await showAccount();
}

start().catch(view.showError);
