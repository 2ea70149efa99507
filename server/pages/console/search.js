// The one search box. What is typed stays out of the address, since it may be an email address.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { words } from "./format.js";
import { empty, heading, icon, link, panel } from "./parts.js";
import { table } from "./table.js";

/** @typedef {{kind: "order" | "user" | "coupon" | "campaign", id: string, by: string}} Match */

const input = el("input", {
  id: "search", type: "search", required: true, maxlength: 320, autocomplete: "off", spellcheck: "false",
  placeholder: "Search by ID, email or code", "aria-label": "Search", "aria-keyshortcuts": "/",
});
let asked = "";

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  input.select();
});

export function searchBox() {
  asked = input.value = "";
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    asked = input.value.trim();
    if (location.hash === "#/search") dispatchEvent(new Event("hashchange"));
    else location.hash = "#/search";
  };
  return el("form", { role: "search", onsubmit }, icon("search"), input, el("kbd", { "aria-hidden": "true" }, "/"));
}

export async function searchPage() {
  /** @type {Match[]} */
  const matches = asked ? (await api("search", { body: { query: asked } })).data : [];
  const [first] = matches;
  if (matches.length === 1 && location.hash === "#/search") location.replace(path`#/${`${first.kind}s`}/${first.id}`);
  return [
    heading({ title: "Search", note: asked && `Results for “${asked}”` }),
    panel("", first
      ? table([["Match", (match) => link(`${match.kind}s`, match.id)], ["Found by", (match) => words(match.by), "muted"]], matches)
      : empty("search", asked ? "Nothing found" : "Find anything", "Search for a whole order, capture, invoice or user ID, an email address, a referral code, a campaign or the start of a coupon code.")),
  ];
}
