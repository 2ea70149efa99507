// The purchase: price a basket, send the buyer to PayPal, and capture when they come back.

import { connect, Problem } from "./till.js";
import { idToken } from "./user.js";
import * as view from "./view.js";

const till = connect(location.origin, idToken);

/** The basket whose price is on show, and a key that makes a double click one order. */
let offer = { basket: /** @type {import("./till.js").Basket} */ ({}), key: "" };
let latestQuote = 0;

/**
 * Shows a basket's price. If a code is refused, it says why and prices the basket without it.
 * @param {import("./till.js").Basket} basket
 * @returns {Promise<void>}
 */
async function price(basket, refusal = "") {
  const turn = ++latestQuote;
  view.showPricing(refusal);
  try {
    const quote = await till.quote(basket);
    if (turn !== latestQuote) return;
    offer = { basket: { ...basket, codes: quote.codes }, key: crypto.randomUUID() };
    view.showQuote(quote, refusal, (code) => reprice(quote.codes.filter((other) => other !== code)));
  } catch (error) {
    if (turn !== latestQuote) return;
    if (!(error instanceof Problem) || !basket.codes.length) return view.showError(error);
    return price({ ...basket, codes: basket.codes.slice(0, -1) }, error.message);
  }
}

/** @param {string[]} codes */
function reprice(codes) {
  return price({ ...view.choice(), codes });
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
 */
async function finish(id) {
  view.showOutcome("info", "Confirming your payment…");
  try {
    let order = await till.capture(id);
    while (order.status === "pending" || order.status === "capturing") {
      view.showPending(order);
      await new Promise((resume) => setTimeout(resume, 3000));
      order = await till.capture(id);
    }
    sessionStorage.removeItem("referral");
    view.showPaid(order);
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== "payment_declined") throw error;
    view.showDeclined(error.message, await till.order(id));
  }
}

async function showAccount() {
  view.showAccount(...(await Promise.all([till.me(), till.ledger(), till.referrals()])));
}

async function start() {
  view.listen({
    choose: () => reprice(offer.basket.codes ?? []),
    addCode: (code) => reprice([...(offer.basket.codes ?? []), code]),
    pay: () => pay().catch(view.showError),
  });
  const query = new URLSearchParams(location.search);
  // PayPal calls the order's ID "token".
  const [orderId, linked] = [query.get("token"), query.get("ref")];
  if (linked) sessionStorage.setItem("referral", linked);
  const referral = sessionStorage.getItem("referral");
  const [packs, cancelled] = await Promise.all([till.packs(), orderId && query.has("cancelled") ? till.order(orderId) : undefined, showAccount()]);
  view.showPacks(packs.data, cancelled);
  if (cancelled) {
    view.showOutcome("info", "You cancelled the payment, and have not been charged.");
    await reprice(cancelled.codes);
  } else if (orderId) {
    await Promise.all([reprice([]), finish(orderId).then(showAccount)]);
  } else {
    await reprice(referral ? [referral] : []);
  }
}

start().catch(view.showError);
