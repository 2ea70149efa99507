// Calls Till's API as the signed-in member of staff.

import { el } from "../common/dom.js";
import { Refused, token } from "./credentials.js";

/** A refusal by the API, or no answer at all, which has the status 0. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   * @param {string} [code]
   * @param {{row?: number, column?: string, message: string}[]} [faults] of an uploaded file
   */
  constructor(status, detail, code = "", faults = []) {
    super(detail);
    this.code = code;
    this.faults = faults;
    this.status = status;
  }
}

/** The signed-in member of staff, and the shop's settings. */
export const session = { name: "", read_only: true, time_zone: "UTC", paypal_env: "live" };

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @typedef {{method?: string, query?: Query, body?: unknown, key?: string}} Call */

/**
 * Joins a path, keeping each value within its segment.
 * @param {TemplateStringsArray} parts
 * @param {...string} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * Gives the JSON that a route answers with. A route without a leading slash is under /v1/admin.
 * @param {string} route
 * @param {Call} [options]
 * @returns {Promise<any>}
 */
export const api = async (route, options) => (await send(route, options)).json();

/**
 * Saves a route's answer as a file. A plain link could not carry the token.
 * @param {string} name
 * @param {string} route
 * @param {Call} [options]
 */
export async function download(name, route, options) {
  const href = URL.createObjectURL(await (await send(route, options)).blob());
  el("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {string} route
 * @param {Call} [options]
 */
async function send(route, { method, query = {}, body, key } = {}) {
  const url = new URL(route, `${location.origin}/v1/admin/`);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, String(value));
  const headers = new Headers({ "Content-Type": body instanceof Blob ? "text/csv" : "application/json" });
  if (key) headers.set("Idempotency-Key", key);
  let response;
  try {
    headers.set("Authorization", `Bearer ${await token()}`);
    response = await fetch(url, { method: method ?? (body ? "POST" : "GET"), headers, body: body instanceof Blob ? body : JSON.stringify(body) });
  } catch (error) {
    throw error instanceof Refused ? signedOut() : new Problem(0, "There was no answer. Check your connection and try again.");
  }
  if (response.ok) return response;
  if (response.status === 401) throw signedOut();
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `The server answered with the status ${response.status}.`, problem.code, problem.faults);
}

function signedOut() {
  dispatchEvent(new Event("till-unauthenticated"));
  return new Problem(401, "Till does not accept these credentials. Please sign in again.");
}
