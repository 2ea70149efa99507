// Draws JSON Schemas as lists of fields, and makes example values from them.

import { el } from "../common/dom.js";

/**
 * @typedef {object} Schema
 * @property {string} [$ref]
 * @property {string | string[]} [type]
 * @property {string} [format]
 * @property {string} [description]
 * @property {unknown[]} [enum]
 * @property {unknown[]} [examples]
 * @property {unknown} [default]
 * @property {number} [minimum]
 * @property {number} [maximum]
 * @property {number} [maxLength]
 * @property {number} [maxItems]
 * @property {string[]} [required]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 */

/** @param {Record<string, Schema>} named The document's schemas, which references point into. */
export function schemaReader(named) {
  /** @type {(schema: Schema) => Schema} */
  const resolve = (schema) => (schema.$ref ? { ...named[schema.$ref.replace(/.*\//, "")], ...schema } : schema);

  /** @type {(schema: Schema) => Schema | undefined} */
  const memberOf = ({ items, additionalProperties }) => items ?? (typeof additionalProperties === "object" ? additionalProperties : undefined);

  /** @type {(schema: Schema) => string} */
  function typeName(schema) {
    const member = memberOf(schema);
    if (member) return `${schema.items ? "list" : "map"} of ${typeName(resolve(member))}`;
    return schema.format === "date-time" ? "time" : [schema.type ?? "any"].flat().join(" or ");
  }

  /** @param {Schema} schema */
  function limits(schema) {
    return /** @type {const} */ ([["minimum", "from #"], ["maximum", "up to #"], ["maxLength", "up to # characters"], ["maxItems", "up to # items"], ["default", "default #"]])
      .filter(([key]) => schema[key] != null)
      .map(([key, words]) => words.replace("#", Object(schema[key]).toLocaleString("en")));
  }

  /** @type {(name: string, given: Schema, required: boolean, place?: string) => HTMLElement} */
  function field(name, given, required, place) {
    const schema = resolve(given);
    const inner = resolve(memberOf(schema) ?? schema);
    return el("li", {},
      el("code", {}, name), " ",
      el("span", { class: "muted small" }, [place, typeName(schema), ...limits(schema)].filter(Boolean).join(", ")), " ",
      required && el("span", { class: "required small" }, "required"),
      schema.description && el("p", {}, schema.description),
      schema.enum && el("p", { class: "muted" }, "One of ", el("code", {}, schema.enum.join(", "))),
      // Drawing on demand keeps a schema that contains itself finite.
      inner.properties && el("details", { ontoggle: (event) => event.target.children.length === 1 && event.target.append(fields(inner, false)) },
        el("summary", {}, "Fields")));
  }

  /** @type {(given: Schema, markRequired: boolean) => HTMLElement} */
  function fields(given, markRequired) {
    const { properties, required = [], description, type } = resolve(given);
    if (!properties) return el("p", { class: "muted" }, description ?? type);
    const entries = Object.entries(properties).sort(([a], [b]) => Number(required.includes(b)) - Number(required.includes(a)));
    return el("ul", { class: "fields" }, entries.map(([name, schema]) => field(name, schema, markRequired && required.includes(name))));
  }

  /**
   * The least that a request needs, with placeholders in capitals.
   * @type {(given: Schema, name: string) => unknown}
   */
  function example(given, name) {
    const { examples, properties, required = [], type, minimum = 1, enum: choices } = resolve(given);
    if (properties) return Object.fromEntries(required.map((key) => [key, example(properties[key], key)]));
    /** @type {Record<string, unknown>} */
    const byType = { integer: Math.max(minimum, 1), number: 1, boolean: true, array: [], object: {} };
    return (examples ?? choices)?.[0] ?? byType[[type ?? ""].flat()[0]] ?? name.toUpperCase();
  }

  return { field, fields, example };
}
