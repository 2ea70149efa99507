// The parts of the API's answers that the console reads. /openapi.json describes them in full.

/**
 * @template T
 * @typedef {{data: T[], next_cursor: string | null}} List
 */

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {string} status
 * @property {string} user_id
 * @property {string} pack
 * @property {number} quantity
 * @property {string} currency
 * @property {string} subtotal
 * @property {string} discount
 * @property {string} total
 * @property {string} refunded
 * @property {string} refundable
 * @property {number} credits
 * @property {number} bonus_credits
 * @property {number} credits_taken_back
 * @property {number} credits_forgiven
 * @property {string[]} codes
 * @property {string} created_at
 * @property {string} [reference]
 * @property {string} [description]
 * @property {string} [invoice_id]
 * @property {string} [referrer]
 * @property {string} [verdict]
 * @property {string} [failure]
 * @property {{capture_id: string, status: string, currency: string, amount: string, fee: string, country?: string}} [payment]
 * @property {{id?: string, kind: string, status: string, amount: string, at: string, by?: string}[]} returns
 * @property {{at: string, what: string, by: string, debug_id?: string}[]} timeline
 */

/**
 * @typedef {object} Entry
 * @property {number} number
 * @property {string} kind
 * @property {string} user_id
 * @property {number} credits
 * @property {number} balance
 * @property {string} at
 * @property {Record<string, number>} against
 * @property {string} [order_id]
 * @property {string} [reference]
 * @property {string} [description]
 * @property {string} [by]
 * @property {{flat: number, rates: {volume: number, percent: number}[]}} [audit]
 */

/**
 * @typedef {object} Coupon
 * @property {string} code
 * @property {number} uses
 * @property {string} [name]
 * @property {string} [campaign]
 * @property {number} [percent_off]
 * @property {Record<string, string>} [amount_off]
 * @property {Record<string, string>} [max_discount]
 * @property {Record<string, string>} [min_subtotal]
 * @property {number} [bonus_credits]
 * @property {number} [max_quantity]
 * @property {number} [max_uses]
 * @property {number} [max_uses_per_user]
 * @property {string} [starts_at]
 * @property {string} [expires_at]
 * @property {string[]} [packs]
 * @property {string} [user_id]
 * @property {boolean} [first_purchase_only]
 * @property {boolean} [combines_with_referral]
 * @property {boolean} [disabled]
 */

/**
 * @typedef {object} Figures
 * @property {string} currency
 * @property {number} orders
 * @property {string} revenue
 * @property {string} refunds
 * @property {string} fees
 * @property {string} net
 * @property {string} discounts
 * @property {number} bonus_credits
 * @property {number} reward_credits
 */

/** @typedef {{name: string, figures: Figures[]}} Earnings */

export {};
