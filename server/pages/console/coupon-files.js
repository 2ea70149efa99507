// Coupons as CSV files.

import { el, fill } from "../common/dom.js";
import { Problem, api, download } from "./api.js";
import { ask, checkbox } from "./dialog.js";
import { count, plural } from "./format.js";
import { table } from "./table.js";

/** @param {string} [campaign] */
export function exportCoupons(campaign) {
  ask({
    title: "Export coupons",
    body: el("p", { class: "muted" }, `The file holds ${campaign ? "this campaign's codes" : "every code"}. Whoever has it can use them.`),
    confirm: "Download CSV",
    run: () => download("coupons.csv", "coupon-export", { query: { campaign } }).then(() => "The coupons are in your downloads."),
  });
}

/** The first press checks the file and says what would change. The second imports it. */
export function importCoupons() {
  const file = el("input", { type: "file", accept: ".csv,.tsv,.txt", required: true });
  const result = el("div", { class: "stack", role: "status" });
  let checked = false;
  const settle = (/** @type {boolean} */ isChecked, /** @type {import("../common/dom.js").Child} */ news) => {
    checked = isChecked;
    fill(result, news);
    const submit = file.form?.querySelector("[type=submit]");
    if (submit) fill(submit, checked ? "Import" : "Check the file");
  };
  const inputs = el("fieldset", { class: "stack", onchange: () => settle(false, null) },
    el("label", { class: "field" }, "CSV file", file, el("span", { class: "hint" }, "It takes the same columns as an export. A file with any fault imports nothing.")),
    checkbox("Change the coupons that exist already and differ", "overwrite"));
  ask({
    title: "Import coupons",
    body: [inputs, result],
    confirm: "Check the file",
    async run({ overwrite }) {
      inputs.disabled = true;
      try {
        const report = await api("coupon-imports", { body: file.files?.[0], query: { dry_run: !checked, overwrite: Boolean(overwrite) } });
        const counts = `${plural(report.created, "new coupon")}, ${count(report.updated)} changed and ${count(report.unchanged)} unchanged`;
        if (!report.dry_run) return `Imported ${counts}.`;
        settle(true, el("p", { class: "notice good" }, `The file is sound: ${counts}.`));
        return undefined;
      } catch (error) {
        settle(false, error instanceof Problem && error.faults.length > 0 && table([
          ["Row", (fault) => fault.row, "nowrap"], ["Column", (fault) => fault.column, "nowrap"], ["Fault", (fault) => fault.message],
        ], error.faults));
        throw error;
      } finally {
        inputs.disabled = false;
      }
    },
  });
}
