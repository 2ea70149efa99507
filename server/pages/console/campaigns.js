// Campaigns: groups of coupons, and generating single-use codes for one.

import { api, path } from "./api.js";
import { exportCoupons } from "./coupon-files.js";
import { termsEditor } from "./coupon-form.js";
import { couponTable } from "./coupons.js";
import { ask, field, pair } from "./dialog.js";
import { amounts, earnings, sum } from "./earnings.js";
import { plural } from "./format.js";
import { action, empty, heading, link, panel } from "./parts.js";
import { pagedTable, pagesOf } from "./table.js";

/** @typedef {import("./shapes.js").Earnings} Earnings */

/** @type {import("./table.js").Column<Earnings>[]} */
const columns = [
  ["Campaign", (each) => link("campaigns", each.name)],
  ["Orders", (each) => sum(each.figures, "orders"), "number"],
  ["Revenue", (each) => amounts(each.figures, "revenue"), "number"],
  ["Net", (each) => amounts(each.figures, "net"), "number minor"],
  ["Discounts", (each) => amounts(each.figures, "discounts"), "number minor"],
  ["Bonus credits", (each) => sum(each.figures, "bonus_credits"), "number minor"],
];

export async function campaignsPage() {
  return [
    heading({ title: "Campaigns", note: "What groups of coupons earned and cost." }, action("Generate codes", generate, "primary")),
    panel("", pagedTable(columns, pagesOf("earnings/campaigns"),
      empty("campaigns", "No campaigns yet", "Generate single-use codes, or give some coupons the same campaign, to see what they earn together."))),
  ];
}

/** @param {string} name */
export async function campaignPage(name) {
  /** @type {Earnings[]} */
  const [{ figures }] = (await api("earnings/campaigns", { query: { name } })).data;
  return [
    heading({ kicker: "Campaign", title: name }, action("Export codes", () => exportCoupons(name))),
    earnings(figures),
    panel("Coupons", couponTable(name, empty("coupons", "No coupons", "No coupon belongs to this campaign."))),
  ];
}

function generate() {
  const editor = termsEditor({}, "1");
  ask({
    title: "Generate codes",
    body: [
      field("Campaign", { name: "campaign", required: true, maxlength: 255 }),
      pair(
        field("Codes in all", { name: "count", type: "number", min: 1, max: 1_000_000, required: true }, "A repeat makes only those that are missing."),
        field("Prefix", { name: "prefix", maxlength: 64, placeholder: "None" })),
      editor.fields,
    ],
    confirm: "Generate",
    async run({ campaign, count, prefix }) {
      const made = await api("campaigns", { body: { campaign, count: Number(count), prefix, coupon: editor.changes() } });
      location.hash = path`#/campaigns/${made.campaign}`;
      return `Generated ${plural(made.created, "code")}.`;
    },
  });
}
