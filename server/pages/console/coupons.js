// The list of coupons, and one coupon's page.

import { el } from "../common/dom.js";
import { api, path } from "./api.js";
import { exportCoupons, importCoupons } from "./coupon-files.js";
import { termsEditor } from "./coupon-form.js";
import { ask, field, pair } from "./dialog.js";
import { amounts, earnings } from "./earnings.js";
import { count, moment, money, plural } from "./format.js";
import { orderColumns } from "./orders.js";
import { action, aside, badge, empty, facts, heading, link, panel } from "./parts.js";
import { pagedTable, pagesOf } from "./table.js";

/** @typedef {import("./shapes.js").Coupon} Coupon */

/** @type {import("./table.js").Column<Coupon & {figures: import("./shapes.js").Figures[]}>[]} */
const columns = [
  ["Code", (coupon) => [link("coupons", coupon.code), aside(coupon.name)]],
  ["Offer", offer, "minor"],
  ["Status", (coupon) => badge(statusOf(coupon)), "nowrap"],
  ["Uses", uses, "number"],
  ["Revenue", (coupon) => amounts(coupon.figures, "revenue"), "number minor"],
  ["Discounts", (coupon) => amounts(coupon.figures, "discounts"), "number minor"],
];

/**
 * @param {string[]} codes
 * @returns {Promise<import("./shapes.js").Earnings[]>}
 */
const earningsOf = async (codes) => (await api("earnings/coupons", { query: { codes: codes.join() } })).data;

/**
 * @param {string | null} campaign
 * @param {import("../common/dom.js").Child} whenEmpty
 */
export function couponTable(campaign, whenEmpty) {
  return pagedTable(columns, async (cursor) => {
    /** @type {import("./shapes.js").List<Coupon>} */
    const page = await api("coupons", { query: { campaign, cursor } });
    const earned = await earningsOf(page.data.map((coupon) => coupon.code));
    return { ...page, data: page.data.map((coupon, i) => ({ ...coupon, figures: earned[i].figures })) };
  }, whenEmpty);
}

export async function couponsPage() {
  return [
    heading({ title: "Coupons" }, action("Import", importCoupons), action("Export", () => exportCoupons()), action("New coupon", create, "primary")),
    panel("", couponTable(null, empty("coupons", "No coupons yet", "A coupon takes a percentage or an amount off a pack, or adds bonus credits."))),
  ];
}

/** @param {string} code */
export async function couponPage(code) {
  /** @type {[Coupon, import("./shapes.js").Earnings[]]} */
  const [coupon, [{ figures }]] = await Promise.all([api(path`coupons/${code}`), earningsOf([code])]);
  const orders = pagedTable(orderColumns.filter(([title]) => title !== "Pack" && title !== "Created"), pagesOf(path`coupons/${code}/uses`),
    empty("orders", "Not used yet", "The orders that use this coupon appear here."));
  return [
    heading({ kicker: "Coupon", title: coupon.code, status: badge(statusOf(coupon)), note: coupon.name },
      action(coupon.disabled ? "Enable" : "Disable", () => toggle(coupon)), action("Edit", () => edit(coupon))),
    earnings(figures),
    el("div", { class: "columns" }, el("div", { class: "stack" }, panel("Orders", orders)), el("div", { class: "stack" }, panel("Terms", terms(coupon)))),
  ];
}

/** @param {Record<string, string> | undefined} byCurrency */
const eachOf = (byCurrency) => Object.entries(byCurrency ?? {}).map(([currency, amount]) => money(amount, currency)).join(" or ");

/** @param {Coupon} coupon */
function offer({ percent_off, amount_off, bonus_credits }) {
  const discount = percent_off ? `${percent_off}%` : eachOf(amount_off);
  return [discount && `${discount} off`, bonus_credits && plural(bonus_credits, "bonus credit")].filter(Boolean).join(" and ");
}

/** @param {Coupon} coupon */
function uses(coupon) {
  return coupon.max_uses ? `${count(coupon.uses)} of ${count(coupon.max_uses)}` : count(coupon.uses);
}

/** @param {Coupon} coupon */
function statusOf(coupon) {
  if (coupon.disabled) return "disabled";
  if (coupon.expires_at && Date.parse(coupon.expires_at) <= Date.now()) return "expired";
  if (coupon.max_uses && coupon.uses >= coupon.max_uses) return "used_up";
  return coupon.starts_at && Date.parse(coupon.starts_at) > Date.now() ? "scheduled" : "active";
}

/** @param {Coupon} coupon */
function terms(coupon) {
  return facts({
    Offer: offer(coupon), "At most": eachOf(coupon.max_discount), Uses: uses(coupon), "By each user": coupon.max_uses_per_user || "No limit",
    "Units discounted": coupon.max_quantity, "Smallest order": eachOf(coupon.min_subtotal), Packs: coupon.packs?.join(", "),
    Starts: coupon.starts_at && moment(coupon.starts_at), Expires: coupon.expires_at ? moment(coupon.expires_at) : "Never",
    "Only for": coupon.user_id && link("users", coupon.user_id), "First purchase only": coupon.first_purchase_only && "Yes",
    "With a referral code": coupon.combines_with_referral ? "Yes" : "No", Campaign: coupon.campaign && link("campaigns", coupon.campaign),
  });
}

/** @param {Partial<Coupon>} coupon */
const labels = (coupon) => pair(field("Name", { name: "name", value: coupon.name }), field("Campaign", { name: "campaign", value: coupon.campaign }));

function create() {
  const editor = termsEditor({});
  ask({
    title: "New coupon",
    body: [field("Code", { name: "code", required: true, autocapitalize: "characters" }, "Buyers can type it in any letter case."), labels({}), editor.fields],
    confirm: "Create coupon",
    async run({ code, name, campaign }, key) {
      const made = await api("coupons", { key, body: { code, name, campaign, ...editor.changes() } });
      return `Created ${made.code}.`;
    },
  });
}

/** @param {Coupon} coupon */
function edit(coupon) {
  const editor = termsEditor(coupon);
  ask({
    title: `Edit ${coupon.code}`,
    body: [el("p", { class: "muted" }, "Orders that exist already keep their terms."), labels(coupon), editor.fields],
    confirm: "Save",
    run: ({ name, campaign }) => patch(coupon, { name, campaign, ...editor.changes() }, "Saved"),
  });
}

/** @param {Coupon} coupon */
function toggle(coupon) {
  const verb = coupon.disabled ? "Enable" : "Disable";
  ask({
    title: `${verb} ${coupon.code}?`,
    body: el("p", { class: "muted" }, coupon.disabled ? "Buyers can use it again." : "New orders cannot use it. Orders that exist already keep their terms."),
    confirm: verb,
    run: () => patch(coupon, { disabled: !coupon.disabled }, `${verb}d`),
  });
}

/**
 * @param {Coupon} coupon
 * @param {object} body
 * @param {string} done
 */
async function patch({ code }, body, done) {
  await api(path`coupons/${code}`, { method: "PATCH", body });
  return `${done} ${code}.`;
}
