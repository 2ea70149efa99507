// The pieces that every page is made of, with their empty, loading and error states.

import { el, fill, svg } from "../common/dom.js";
import { Problem, path, session } from "./api.js";
import { words } from "./format.js";

/** @typedef {import("../common/dom.js").Child} Child */

const icons = {
  overview: "M4 16v-5M10 16V4M16 16V8",
  orders: "M5 3h10v14l-2.5-1.5L10 17l-2.5-1.5L5 17zM8 7h4M8 10.5h4",
  coupons: "M3 3h6.5L17 10.5 10.5 17 3 9.5zM6.5 6.5h.01",
  campaigns: "M4 17V3M4 4h12l-2.5 3.5L16 11H4",
  referrers: "M8 9a3 3 0 1 0 0-6 3 3 0 0 0 0 6M2.5 17a5.5 4.5 0 0 1 11 0M16 6v5M13.5 8.5h5",
  reconciliation: "M10 17.5a7.5 7.5 0 1 0 0-15 7.5 7.5 0 0 0 0 15M7 10l2 2.5 4-5",
  "dead-letters": "M3 5h14v10H3zM3 5.5l7 5.5 7-5.5",
  search: "M9 14.5a5.5 5.5 0 1 0 0-11 5.5 5.5 0 0 0 0 11M13 13l4 4",
  alert: "M10 3l8 14H2zM10 8.5v3.5M10 14.5h.01",
};

/** @typedef {keyof typeof icons} Icon */

/** @param {Icon} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

const tones = {
  good: ["paid", "completed", "won", "active", "consistent", "repaired", "proven", "ties"],
  warn: ["pending", "capturing", "requested", "open", "overdue"],
  bad: ["failed", "lost", "differences", "differs", "inconsistent"],
  info: ["partially_refunded", "scheduled", "running"],
};

/** @param {string} status */
export function badge(status) {
  const [tone] = Object.entries(tones).find(([, statuses]) => statuses.includes(status)) ?? [""];
  return el("span", { class: `badge ${tone}` }, words(status));
}

/**
 * A link to something's own page. `bdi` keeps a right-to-left ID from reordering its neighbours.
 * @param {"orders" | "users" | "coupons" | "campaigns"} kind
 * @param {string} id
 */
export const link = (kind, id) => el("a", { href: path`#/${kind}/${id}`, class: kind === "orders" && "mono" }, el("bdi", {}, id));

/** @param {Child} text */
export const aside = (text) => text && el("div", { class: "muted small" }, text);

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} [kind]
 */
export const button = (label, onclick, kind = "") => el("button", { type: "button", class: `button ${kind}`, onclick }, label);

/**
 * A button that changes something, and so is not shown to support.
 * @param {Parameters<typeof button>} args
 */
export const action = (...args) => !session.read_only && button(...args);

/**
 * @param {{title: string, kicker?: string, status?: Child, note?: Child}} text
 * @param {...Child} actions
 */
export function heading({ title, kicker, status, note }, ...actions) {
  return el("header", { class: "heading" },
    el("div", {}, kicker && el("p", { class: "kicker" }, kicker), el("div", { class: "row" }, el("h1", {}, title), status), note && el("p", { class: "muted" }, note)),
    el("div", { class: "row" }, ...actions));
}

/**
 * @param {string} title
 * @param {Child} body
 * @param {Child} [control]
 */
export const panel = (title, body, control) => el("section", { class: "card panel" }, title && el("header", { class: "row spread" }, el("h2", {}, title), control), body);

/**
 * Lists the facts that have a value.
 * @param {Record<string, Child>} values
 * @param {"facts" | "stats card"} [kind]
 */
export function facts(values, kind = "facts") {
  const known = Object.entries(values).filter(([, value]) => value);
  return el("dl", { class: kind }, known.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

/**
 * Links that each set one parameter of the page's address. The first is the default.
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {URLSearchParams} query
 */
export function choices(name, options, query) {
  const chosen = options.find(([value]) => value === query.get(name)) ?? options[0];
  return el("nav", { class: "choices", "aria-label": words(name) }, options.map((option) => {
    const next = new URLSearchParams(query);
    next.set(name, option[0]);
    return el("a", { href: `${location.hash.split("?")[0] || "#/"}?${next}`, "aria-current": option === chosen && "true" }, option[1]);
  }));
}

/**
 * @param {Icon} picture
 * @param {string} title
 * @param {string} explanation
 * @param {Child} [next]
 */
export const empty = (picture, title, explanation, next) => el("div", { class: "empty" }, icon(picture), el("h3", {}, title), el("p", { class: "muted" }, explanation), next);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Shows a placeholder until the content is there, or else why it is not.
 * @param {() => Promise<Child>} load
 */
export function later(load) {
  const place = el("div", { class: "stack" });
  const run = async () => {
    place.ariaBusy = "true";
    fill(place, el("div", { class: "loading", role: "status", "aria-label": "Loading" }, [1, 2, 3, 4].map(() => el("div", { class: "skeleton" }))));
    fill(place, await load().catch((error) => failure(error, run)));
    place.ariaBusy = null;
  };
  run();
  return place;
}

/**
 * @param {unknown} error
 * @param {() => void} retry
 */
function failure(error, retry) {
  if (error instanceof Problem && [404, 422].includes(error.status)) return empty("search", "Nothing here", error.message);
  return el("div", { class: "bad", role: "alert" }, empty("alert", "This could not be loaded", messageOf(error), button("Try again", retry)));
}
