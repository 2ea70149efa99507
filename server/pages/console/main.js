// The console's frame, and which page each address shows.

import { el, fill } from "../common/dom.js";
import { Problem, api, session } from "./api.js";
import { campaignPage, campaignsPage } from "./campaigns.js";
import { couponPage, couponsPage } from "./coupons.js";
import { forget, stored } from "./credentials.js";
import { deadLettersPage } from "./dead-letters.js";
import { orderPage } from "./order.js";
import { ordersPage } from "./orders.js";
import { overviewPage } from "./overview.js";
import { button, icon, later, messageOf } from "./parts.js";
import { reconciliationPage, reportPage } from "./reconciliation.js";
import { searchBox, searchPage } from "./search.js";
import { signInPage } from "./sign-in.js";
import { referrersPage, userPage } from "./users.js";

/** @typedef {Promise<import("../common/dom.js").Child>} Page */

/**
 * A section's list is at #/name, and one of its items at #/name/id.
 * @type {{name: string, title: string, icon?: import("./parts.js").Icon, list?: (query: URLSearchParams) => Page, item?: (id: string) => Page}[]}
 */
const sections = [
  { name: "", title: "Overview", icon: "overview", list: overviewPage },
  { name: "orders", title: "Orders", icon: "orders", list: ordersPage, item: orderPage },
  { name: "coupons", title: "Coupons", icon: "coupons", list: couponsPage, item: couponPage },
  { name: "campaigns", title: "Campaigns", icon: "campaigns", list: campaignsPage, item: campaignPage },
  { name: "referrers", title: "Referrers", icon: "referrers", list: referrersPage },
  { name: "reconciliation", title: "Reconciliation", icon: "reconciliation", list: reconciliationPage, item: reportPage },
  { name: "dead-letters", title: "Dead letters", icon: "dead-letters", list: deadLettersPage },
  { name: "users", title: "User", item: userPage },
  { name: "search", title: "Search", list: searchPage },
];

const main = el("main", { tabindex: -1 });
const menu = el("nav", { class: "menu", "aria-label": "Sections" });
const toasts = el("div", { class: "toasts", role: "status" });

function draw() {
  if (!main.isConnected) return;
  const [route, query] = location.hash.slice(2).split("?");
  const [name, id] = route.split("/");
  const section = sections.find((each) => each.name === name);
  document.title = `${section?.title ?? "Not found"} · Till`;
  document.querySelector("dialog")?.close();
  fill(menu, sections.map((each) => each.icon && el("a", { href: `#/${each.name}`, "aria-current": each === section && "page" }, icon(each.icon), each.title)));
  menu.querySelector("[aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
  fill(main, later(async () => {
    const page = id ? section?.item?.(decodeURIComponent(id)) : section?.list?.(new URLSearchParams(query));
    if (!page) throw new Problem(404, "The console has no page at this address.");
    return page;
  }));
  main.focus({ preventScroll: true });
}

async function enter() {
  try {
    Object.assign(session, await api("session"));
  } catch (error) {
    if (!(error instanceof Problem) || error.status !== 403) throw error;
    forget();
    throw new Error("This account has neither the admin nor the support claim.");
  }
  fill(document.body, el("div", { class: "frame" },
    button("Skip to the page", () => main.focus(), "skip"),
    el("div", { class: "side" }, el("a", { class: "brand", href: "#/" }, "Till"), menu),
    el("header", { class: "top" }, searchBox(), el("div", { class: "row who" },
      session.paypal_env !== "live" && el("span", { class: "badge warn" }, "Sandbox"),
      session.read_only && el("span", { class: "badge info" }, "Read only"),
      el("span", { class: "muted minor" }, stored()?.email ?? session.name),
      button("Sign out", () => leave(), "quiet"))),
    main), toasts);
  draw();
}

/** @param {string} [reason] */
function leave(reason) {
  forget();
  fill(main);
  document.title = "Sign in · Till";
  fill(document.body, signInPage(enter, reason));
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  draw();
});
addEventListener("till-unauthenticated", () => (main.isConnected ? leave("Your sign-in has ended. Please sign in again.") : forget()));
addEventListener("till-changed", (event) => {
  const toast = el("p", {}, /** @type {CustomEvent<string>} */ (event).detail);
  fill(toasts, toast.textContent && toast);
  setTimeout(() => toast.remove(), 8000);
  draw();
});

if (stored()) enter().catch((error) => leave(messageOf(error)));
else leave();
