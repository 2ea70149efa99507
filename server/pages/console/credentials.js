// Holds the bearer token for as long as the tab is open. There is no cookie, so a request that
// another site starts carries nothing.

/** @typedef {{token: string, email?: string, refreshToken?: string, expiresAt?: number}} Credentials */

const storageKey = "till.console";
const refreshEarly = 60_000;

/** @type {Record<string, string>} */
const refusals = {
  INVALID_LOGIN_CREDENTIALS: "The email address or the password is wrong.",
  TOO_MANY_ATTEMPTS_TRY_LATER: "There have been too many attempts. Try again later.",
  USER_DISABLED: "This account is disabled.",
  PASSWORD_LOGIN_DISABLED: "This Firebase project does not allow sign-in with a password.",
};
const wrongCredentials = ["EMAIL_NOT_FOUND", "INVALID_PASSWORD", "INVALID_EMAIL"];

/** Firebase Auth turned the credentials down, which is not the same as failing to answer. */
export class Refused extends Error {}

/** @returns {Credentials | null} */
export const stored = () => JSON.parse(sessionStorage.getItem(storageKey) ?? "null");

/** @param {Credentials} credentials */
export const keep = (credentials) => sessionStorage.setItem(storageKey, JSON.stringify(credentials));

export const forget = () => sessionStorage.removeItem(storageKey);

/**
 * Where Firebase Auth is. Both addresses are missing if Till has no web API key.
 * @returns {Promise<{sign_in?: string, refresh?: string}>}
 */
export const firebase = async () => (await fetch("/admin/firebase.json")).json();

/**
 * @param {string} email
 * @param {string} password
 */
export async function signIn(email, password) {
  const body = new Blob([JSON.stringify({ email, password, returnSecureToken: true })], { type: "application/json" });
  const reply = await askFirebase("sign_in", body);
  keep({ email, token: reply.idToken, refreshToken: reply.refreshToken, expiresAt: Date.now() + reply.expiresIn * 1000 });
}

/** Gives the token, renewed if it is about to expire. */
export async function token() {
  const held = stored();
  if (!held?.refreshToken || Date.now() < (held.expiresAt ?? 0) - refreshEarly) return held?.token ?? "";
  const reply = await askFirebase("refresh", new URLSearchParams({ grant_type: "refresh_token", refresh_token: held.refreshToken }));
  // Signing out while Firebase answers must stay signed out.
  if (stored()) keep({ ...held, token: reply.id_token, refreshToken: reply.refresh_token, expiresAt: Date.now() + reply.expires_in * 1000 });
  return String(reply.id_token);
}

/**
 * @param {"sign_in" | "refresh"} what
 * @param {BodyInit} body
 */
async function askFirebase(what, body) {
  const address = (await firebase())[what];
  if (!address) throw new Refused("Sign-in with a password needs firebase_api_key in till.yaml.");
  // A key that is restricted to certain sites needs to see this one's origin.
  const response = await fetch(address, { method: "POST", body, referrerPolicy: "origin" });
  if (response.status >= 500) throw new Error("Firebase Auth did not answer. Try again.");
  const reply = await response.json();
  if (response.ok && reply.mfaPendingCredential) throw new Refused("This account needs a second factor, which the console cannot ask for.");
  if (response.ok) return reply;
  const message = String(reply.error?.message);
  const code = message.replace(/ : .*/, "");
  throw new Refused(refusals[wrongCredentials.includes(code) ? "INVALID_LOGIN_CREDENTIALS" : code] ?? `Firebase Auth refused: ${message}`);
}
