// How journal entries are shown, on an order's page and on a user's.

import { el } from "../common/dom.js";
import { count, moment, signed, words } from "./format.js";
import { aside } from "./parts.js";

/** @typedef {import("./shapes.js").Entry} Entry */

/**
 * @param {import("./table.js").Column<Entry>} subject the column that the page does not already imply
 * @returns {import("./table.js").Column<Entry>[]}
 */
export const entryColumns = (subject) => [
  ["Entry", (entry) => [words(entry.kind), aside(entry.description), aside(entry.reference), aside(working(entry)), aside([moment(entry.at), entry.by && ` · by ${entry.by}`])]],
  subject,
  ["Against", (entry) => Object.entries(entry.against).map(([book, credits]) => credits !== 0 && aside(`${words(book)} ${signed(credits)}`)), "minor nowrap"],
  ["Credits", (entry) => el("strong", { class: entry.credits > 0 && "gain" }, signed(entry.credits)), "number"],
  ["Balance", (entry) => count(entry.balance), "number"],
];

/** @param {Entry} entry */
function working({ audit }) {
  if (!audit) return "";
  const rates = audit.rates.map(({ volume, percent }) => `${percent}% of ${count(volume)}`);
  return (audit.flat ? [`${count(Math.abs(audit.flat))} flat`, ...rates] : rates).join(" + ");
}
