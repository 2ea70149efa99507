// The fields of a coupon's terms, which creating, editing and generating have in common.

import { el, fill } from "../common/dom.js";
import { api } from "./api.js";
import { checkbox, field, pair } from "./dialog.js";
import { later } from "./parts.js";

/** @typedef {Partial<import("./shapes.js").Coupon>} Terms */

/**
 * Gives the fields, and a function that reads which terms were changed in them. A field that was
 * emptied reads as null, which resets it.
 * @param {Terms} terms
 * @param {string} [defaultUses] what an empty limit on uses stands for
 */
export function termsEditor(terms, defaultUses = "No limit") {
  /** @type {Record<string, unknown>} */
  let initial = {};
  const place = el("div", { class: "stack" });
  const read = () => termsIn([...place.querySelectorAll("input")]);
  return {
    fields: later(async () => {
      fill(place, fieldsOf(terms, (await api("/v1/packs")).data, defaultUses));
      initial = read();
      return place;
    }),
    changes: () => Object.fromEntries(Object.entries(read()).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name]))),
  };
}

/**
 * @param {Terms} terms
 * @param {{id: string, prices: Record<string, string>}[]} packs
 * @param {string} defaultUses
 */
function fieldsOf(terms, packs, defaultUses) {
  // A coupon may name a currency or a pack that is no longer for sale.
  const currencies = Object.keys(Object.assign({}, ...packs.map((pack) => pack.prices), terms.amount_off, terms.max_discount, terms.min_subtotal));
  const packIDs = [...new Set([...packs.map((pack) => pack.id), ...(terms.packs ?? [])])];
  const group = (/** @type {string} */ legend, /** @type {Node[]} */ inputs) => el("fieldset", {}, el("legend", {}, legend), el("div", { class: "row" }, inputs));
  const byCurrency = (/** @type {string} */ legend, /** @type {"amount_off" | "max_discount" | "min_subtotal"} */ name) =>
    group(legend, currencies.map((currency) => field(currency, { name, "data-currency": currency, inputmode: "decimal", value: terms[name]?.[currency] })));
  return [
    pair(
      field("Percent off", { name: "percent_off", type: "number", min: 0, max: 100, step: 0.01, value: terms.percent_off }),
      field("Bonus credits", { name: "bonus_credits", type: "number", min: 0, value: terms.bonus_credits })),
    byCurrency("Amount off, instead of a percentage", "amount_off"),
    pair(
      field("Uses of a code", { name: "max_uses", type: "number", min: 1, value: terms.max_uses, placeholder: defaultUses }),
      field("Expires", { name: "expires_at", value: terms.expires_at, placeholder: "Never" }, "A date such as 2030-12-31, or a time.")),
    el("details", {}, el("summary", {}, "More conditions"), el("div", { class: "stack" },
      pair(
        field("Uses by each user", { name: "max_uses_per_user", type: "number", min: 0, value: terms.max_uses_per_user, placeholder: 1 }, "0 lifts the limit."),
        field("Units discounted", { name: "max_quantity", type: "number", min: 1, value: terms.max_quantity, placeholder: 1 })),
      pair(
        field("Starts", { name: "starts_at", value: terms.starts_at, placeholder: "Now" }),
        field("Only for this user ID", { name: "user_id", value: terms.user_id, placeholder: "Anyone" })),
      byCurrency("Largest discount by percentage", "max_discount"),
      byCurrency("Smallest order", "min_subtotal"),
      group("Only these packs", packIDs.map((id) => el("label", { class: "check" }, el("input", { type: "checkbox", name: "packs", value: id, checked: terms.packs?.includes(id) }), id))),
      checkbox("For a first purchase only", "first_purchase_only", terms.first_purchase_only),
      checkbox("Can be combined with a referral code", "combines_with_referral", terms.combines_with_referral))),
  ];
}

/** @param {HTMLInputElement[]} inputs */
function termsIn(inputs) {
  /** @type {Record<string, any>} */
  const terms = {};
  for (const { name, type, value, checked, dataset } of inputs) {
    const text = value.trim();
    terms[name] ??= null;
    if (name === "packs") terms.packs = checked ? [...(terms.packs ?? []), value] : terms.packs;
    else if (type === "checkbox") terms[name] = checked;
    else if (text && dataset.currency) terms[name] = { ...terms[name], [dataset.currency]: text };
    else if (text) terms[name] = type === "number" ? Number(text) : text;
  }
  return terms;
}
