// Every call that a web app makes to Till. It depends on nothing, so you can copy it into your app.

/**
 * @typedef {{id: string, name: string, credits: number, prices: Record<string, string>}} Pack
 * @typedef {{pack: string, currency: string, codes: string[]}} Basket
 * @typedef {{currency: string, subtotal: string, discount: string, total: string, credits: number, bonus_credits: number, codes: string[]}} Price
 * @typedef {Price & {debt: number}} Quote
 * @typedef {Price & {id: string, status: string, pack: string, approve_url?: string}} Order
 * @typedef {{user_id: string, balance: number, referral_code: string}} Account
 * @typedef {{kind: string, credits: number, balance: number, at: string, description?: string}} Entry
 * @typedef {{referred: number, earned: number, tier?: {percent: number}}} Referrals
 */

/** A refusal. Its code is for your program, and its message is for the buyer. */
export class Problem extends Error {
  /** @param {{status: number, code: string, detail: string}} problem */
  constructor({ status, code, detail }) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

/**
 * @param {string} address Where Till runs.
 * @param {() => Promise<string>} idToken With Firebase: `() => auth.currentUser.getIdToken()`.
 */
export function connect(address, idToken) {
  /** @type {(method: string, path: string, body?: object, headers?: Record<string, string>) => Promise<any>} */
  async function call(method, path, body, headers) {
    const response = await fetch(address + path, {
      method,
      headers: { Authorization: `Bearer ${await idToken()}`, "Content-Type": "application/json", ...headers },
      body: body && JSON.stringify(body),
    });
    const answer = await response.json();
    if (!response.ok) throw new Problem(answer);
    return answer;
  }

  /**
   * Takes the payment, and asks again while its outcome is unknown, which never charges twice.
   * The order that comes back is paid, or else pending or capturing. Till finishes those by itself.
   * @param {string} id
   * @returns {Promise<Order>}
   */
  async function capture(id) {
    for (let triesLeft = 5; ; triesLeft--) {
      try {
        const order = await call("POST", `/v1/orders/${encodeURIComponent(id)}/capture`);
        if (order.status !== "capturing" || !triesLeft) return order;
      } catch (error) {
        const refused = error instanceof Problem && error.status < 500 && error.status !== 429;
        if (refused || !triesLeft) throw error;
      }
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }

  return {
    /** @type {() => Promise<{data: Pack[]}>} */
    packs: () => call("GET", "/v1/packs"),
    /** @type {(basket: Basket) => Promise<Quote>} */
    quote: (basket) => call("POST", "/v1/quotes", basket),
    /** @type {(order: Basket & {return_url?: string, cancel_url?: string}, key: string) => Promise<Order>} */
    createOrder: (order, key) => call("POST", "/v1/orders", order, { "Idempotency-Key": key }),
    capture,
    /** @type {(id: string) => Promise<Order>} */
    order: (id) => call("GET", `/v1/orders/${encodeURIComponent(id)}`),
    /** @type {() => Promise<Account>} */
    me: () => call("GET", "/v1/me"),
    /** @type {() => Promise<{data: Entry[]}>} */
    ledger: () => call("GET", "/v1/me/ledger"),
    /** @type {() => Promise<Referrals>} */
    referrals: () => call("GET", "/v1/me/referrals"),
  };
}
