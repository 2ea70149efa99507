// Draws the API reference from the server's OpenAPI document.

import { el, fill } from "../common/dom.js";
import { schemaReader } from "./schema.js";

/**
 * @import { Schema } from "./schema.js"
 * @typedef {{description?: string, content?: Record<string, {schema?: Schema}>}} Payload
 * @typedef {{name: string, in: string, required?: boolean, description?: string, schema: Schema}} Parameter
 * @typedef {object} Operation
 * @property {string} operationId
 * @property {string} summary
 * @property {string} [description]
 * @property {string[]} tags
 * @property {Record<string, unknown>[]} [security]
 * @property {Parameter[]} [parameters]
 * @property {Payload} [requestBody]
 * @property {Record<string, Payload>} responses
 * @typedef {Operation & {method: string, path: string}} Route
 * @typedef {{
 *   tags: {name: string, description: string}[],
 *   paths: Record<string, Record<string, Operation>>,
 *   components: {schemas: Record<string, Schema>, securitySchemes: Record<string, {description: string}>},
 *   "x-problems": {code: string, status: number, detail: string}[],
 * }} OpenAPI
 * @typedef {ReturnType<typeof schemaReader>} Reader
 */

/** @type {Record<string, string>} */
const tones = { GET: "info", POST: "good", DELETE: "bad" };
/** @type {Record<string, string>} */
const credentials = { firebase: "$ID_TOKEN", service_key: "$TILL_SERVICE_KEY", admin: "$TILL_ADMIN_KEY" };

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {Route} route */
const schemesOf = (route) => route.security?.flatMap(Object.keys) ?? [];
/** @type {(title: string, ...content: import("../common/dom.js").Child[]) => HTMLElement} */
const block = (title, ...content) => el("div", {}, el("h3", {}, title), ...content);

/** @type {(route: Route, reader: Reader) => string} */
function curl(route, reader) {
  const [type, { schema = {} } = {}] = Object.entries(route.requestBody?.content ?? {})[0] ?? [];
  const credential = credentials[schemesOf(route)[0]];
  const query = route.parameters?.filter((p) => p.in === "query" && p.required).map((p) => `${p.name}=${p.name.toUpperCase()}`).join("&");
  const path = route.path.replace(/{(\w+)}/g, (_, name) => name.toUpperCase());
  return [
    `curl -X ${route.method} "${location.origin}${path}${query ? `?${query}` : ""}"`,
    credential && `-H "Authorization: Bearer ${credential}"`,
    route.parameters?.some((p) => p.name === "Idempotency-Key") && `-H "Idempotency-Key: $(uuidgen)"`,
    type && `-H "Content-Type: ${type}"`,
    type && (type === "application/json" ? `-d '${JSON.stringify(reader.example(schema, "body"))}'` : "--data-binary @FILE"),
  ].filter(Boolean).join(" \\\n  ");
}

/** @type {(payload: Payload, reader: Reader, isRequest: boolean) => HTMLElement[]} */
function body({ content = {} }, reader, isRequest) {
  return Object.entries(content).map(([type, { schema }]) =>
    type === "application/json" && schema ? reader.fields(schema, isRequest) : el("p", {}, el("code", {}, type)));
}

/** @type {(route: Route, reader: Reader) => HTMLElement} */
function routeCard(route, reader) {
  const answers = Object.entries(route.responses).filter(([status]) => status.startsWith("2"));
  const signedByPayPal = route.parameters?.some((p) => p.in === "header" && p.name.startsWith("Paypal-"));
  return el("details", { id: route.operationId, class: "route card" },
    el("summary", {},
      el("span", { class: `badge ${tones[route.method] ?? "warn"}` }, route.method),
      el("code", {}, route.path),
      el("span", { class: "muted" }, route.summary)),
    el("div", { class: "stack" },
      route.description && el("p", {}, route.description),
      !signedByPayPal && el("pre", {}, curl(route, reader)),
      route.parameters && block("Parameters", el("ul", { class: "fields" },
        route.parameters.map((p) => reader.field(p.name, { description: p.description, ...p.schema }, Boolean(p.required), p.in)))),
      route.requestBody && block("Body", body(route.requestBody, reader, true)),
      block("Answers", answers.map(([status, answer], index) =>
        el("details", { class: "answer", open: index === 0 },
          el("summary", {}, el("span", { class: "badge good" }, status), " ", answer.description),
          body(answer, reader, false))))));
}

/** @param {OpenAPI["x-problems"]} problems */
function errorSection(problems) {
  return el("section", { id: "errors", class: "stack" },
    el("h2", {}, "Errors"),
    el("p", { class: "muted" }, "Every error is an RFC 9457 problem with a title, a status, a code and a detail. The detail may be more exact than it is here."),
    el("div", { class: "card" }, el("table", {},
      el("thead", {}, el("tr", {}, ["Code", "Status", "Detail"].map((name) => el("th", {}, name)))),
      el("tbody", {}, problems.map(({ code, status, detail }) =>
        el("tr", { id: `error-${code}` }, el("td", {}, el("code", {}, code)), el("td", { class: "muted" }, status), el("td", {}, detail)))))));
}

/** @param {OpenAPI} api */
function draw(api) {
  const reader = schemaReader(api.components.schemas);
  const routes = Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method: method.toUpperCase(), path })));
  const groups = api.tags.map((tag) => ({ ...tag, routes: routes.filter((route) => route.tags.includes(tag.name)) }));
  fill(part("contents"),
    groups.map(({ name, routes }) => [
      el("a", { class: "group", href: `#${name}` }, name),
      ...routes.map((route) => el("a", { href: `#${route.operationId}` }, route.summary.split(/[;,:]/)[0])),
    ]),
    el("a", { class: "group", href: "#errors" }, "Errors"));
  fill(part("reference"),
    groups.map(({ name, description, routes }) =>
      el("section", { id: name, class: "stack" },
        el("h2", {}, name),
        el("p", { class: "muted" }, description),
        [...new Set(routes.flatMap(schemesOf))].map((scheme) =>
          el("p", { class: "small" }, el("span", { class: "badge" }, "Bearer"), " ", api.components.securitySchemes[scheme].description)),
        routes.map((route) => routeCard(route, reader)))),
    errorSection(api["x-problems"]));
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
  target?.scrollIntoView();
}

try {
  draw(await (await fetch("/openapi.json")).json());
  addEventListener("hashchange", reveal);
  reveal();
} catch (error) {
  fill(part("reference"), el("p", { class: "notice bad", role: "alert" }, "The reference could not be loaded. Reload the page to try again."));
  throw error;
}
