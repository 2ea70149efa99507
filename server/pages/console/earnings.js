// What a coupon or a campaign earned and cost. Currencies are never added together.

import { el } from "../common/dom.js";
import { count, money } from "./format.js";
import { facts } from "./parts.js";

/** @typedef {import("./shapes.js").Figures} Figures */

/**
 * @param {Figures[]} figures
 * @param {"revenue" | "refunds" | "discounts" | "net"} key
 */
export const amounts = (figures, key) => (figures.length ? figures.map((each) => el("div", {}, money(each[key], each.currency))) : el("span", { class: "muted" }, "–"));

/**
 * @param {Figures[]} figures
 * @param {"orders" | "bonus_credits"} key
 */
export const sum = (figures, key) => count(figures.reduce((total, each) => total + each[key], 0));

/** @param {Figures[]} figures */
export const earnings = (figures) => facts({
  Orders: sum(figures, "orders"), Revenue: amounts(figures, "revenue"), Refunds: amounts(figures, "refunds"), Net: amounts(figures, "net"),
  Discounts: amounts(figures, "discounts"), "Bonus credits": sum(figures, "bonus_credits"),
}, "stats card");
