// Tables, and lists that fetch a page at a time.

import { el, fill } from "../common/dom.js";
import { api } from "./api.js";
import { button, later, messageOf } from "./parts.js";

/** @typedef {import("../common/dom.js").Child} Child */

/**
 * A column's kind is CSS classes: "number", "nowrap", or "minor" for one that a phone leaves out.
 * @template T
 * @typedef {[title: string, cell: (row: T) => Child, kind?: string]} Column
 */

/**
 * Columns without titles make a plain list, whose cells a phone stacks.
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map(([title, , kind]) => el("th", { scope: "col", class: kind }, title));
  const head = columns.some(([title]) => title) && el("thead", {}, el("tr", {}, titles));
  return el("div", { class: head ? "table" : "table stacked" }, el("table", {}, head, el("tbody", {}, rowsOf(columns, rows))));
}

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 */
const rowsOf = (columns, rows) => rows.map((row) => el("tr", {}, columns.map(([, cell, kind]) => el("td", { class: kind }, cell(row)))));

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {(cursor: string | null) => Promise<import("./shapes.js").List<T>>} fetchPage
 * @param {Child} whenEmpty
 */
export function pagedTable(columns, fetchPage, whenEmpty) {
  return later(async () => {
    let page = await fetchPage(null);
    if (page.data.length === 0) return whenEmpty;
    const view = table(columns, page.data);
    const trouble = el("p", { class: "notice bad", role: "alert" });
    const more = button("Show more", async () => {
      more.disabled = true;
      try {
        page = await fetchPage(page.next_cursor);
        const rows = rowsOf(columns, page.data);
        view.querySelector("tbody")?.append(...rows);
        rows[0]?.querySelector("a")?.focus();
        fill(trouble);
      } catch (error) {
        fill(trouble, messageOf(error));
      }
      more.disabled = false;
      more.hidden = !page.next_cursor;
    }, "more");
    more.hidden = !page.next_cursor;
    return [view, trouble, more];
  });
}

/**
 * @param {string} route
 * @param {import("./api.js").Query} [query]
 */
export const pagesOf = (route, query) => (/** @type {string | null} */ cursor) => api(route, { query: { ...query, cursor } });
