// Turns the API's values into words. Times are in the shop's zone, as the figures' days are.

import { session } from "./api.js";

/**
 * Keeps the decimals that the API gave: PayPal's differ from the browser's for some currencies.
 * @param {string} amount
 * @param {string} currency
 */
export function money(amount, currency) {
  const digits = amount.split(".")[1]?.length ?? 0;
  return Number(amount).toLocaleString(undefined, { style: "currency", currency, minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** @param {number} value */
export const count = (value) => value.toLocaleString();

/** @param {number} value */
export const signed = (value) => value.toLocaleString(undefined, { signDisplay: "exceptZero" });

/**
 * @param {number} value
 * @param {string} noun
 */
export const plural = (value, noun) => `${count(value)} ${noun}${Math.abs(value) === 1 ? "" : "s"}`;

/** @param {string} time */
export function moment(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleString(undefined, { timeZone: session.time_zone, year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/** @param {string} date such as 2030-12-31 */
export const day = (date) => new Date(date).toLocaleDateString(undefined, { timeZone: "UTC", month: "short", day: "numeric" });

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} name such as partially_refunded */
export const words = (name) => capitalised(name.replaceAll("_", " ").replace(/paypal/g, "PayPal").replace(/\bid\b/, "ID"));
