// Makes a purchase in a running `till dev`, with a client generated from its OpenAPI document and
// a user who is signed in through the Firebase SDK.

import assert from "node:assert/strict";
import { deleteApp, initializeApp } from "firebase/app";
import { connectAuthEmulator, createUserWithEmailAndPassword, getAuth, signInWithEmailAndPassword } from "firebase/auth";
import { connectFirestoreEmulator, doc, getDoc, getFirestore, onSnapshot, setDoc } from "firebase/firestore";
import createClient from "openapi-fetch";
import type { paths } from "./till.js";

const address = process.env.TILL_URL ?? "http://127.0.0.1:8080";
const app = initializeApp({ projectId: process.env.GCLOUD_PROJECT ?? "demo-till", apiKey: "unused" });
const auth = getAuth(app);
connectAuthEmulator(auth, address, { disableWarnings: true });

const till = createClient<paths>({ baseUrl: address });
till.use({
  async onRequest({ request }) {
    request.headers.set("Authorization", `Bearer ${await auth.currentUser?.getIdToken()}`);
  },
});

/** Listens to an account, and gives a way to wait for a balance. Only the Emulator Suite's Firestore has the rules. */
function watchBalance(userId: string) {
  const emulator = new URL(`http://${process.env.FIRESTORE_EMULATOR_HOST}`);
  const db = getFirestore(app, "till");
  connectFirestoreEmulator(db, emulator.hostname, Number(emulator.port));
  const account = doc(db, "accounts", userId);
  const reaches = (wanted: number) =>
    new Promise<void>((resolve, reject) => {
      onSnapshot(account, (snapshot) => !snapshot.metadata.fromCache && (snapshot.data()?.balance ?? 0) === wanted && resolve(), reject);
    });
  return { db, account, reaches };
}

setTimeout(() => assert.fail("The purchase did not finish in two minutes."), 120_000).unref();

const { user } = await createUserWithEmailAndPassword(auth, `${crypto.randomUUID()}@example.com`, "password");
const live = process.env.FIREBASE_EMULATOR_HUB ? watchBalance(user.uid) : undefined;
await live?.reaches(0);
const credited = live?.reaches(110);

const refused = await till.POST("/v1/quotes", { body: { pack: "starter", currency: "USD", codes: ["LASTYEAR"] } });
assert.ok(refused.error?.code === "coupon_expired", refused.error?.detail);

const { data: order, error } = await till.POST("/v1/orders", {
  params: { header: { "Idempotency-Key": crypto.randomUUID() } },
  body: { pack: "starter", currency: "USD", codes: ["LAUNCH20", "REF-ben"] },
});
assert.ok(order, error?.detail);
assert.equal(order.total, "7.19");

const approval = await fetch(`${address}/dev/paypal/orders/${order.id}/approve`, { method: "POST" });
assert.ok(approval.ok, await approval.text());

// PayPal's webhook starts a capture too, so the first answer may be 202.
const capture = () => till.POST("/v1/orders/{id}/capture", { params: { path: { id: order.id } } });
let captured = await capture();
while (captured.response.status === 202) captured = await new Promise((resume) => setTimeout(() => resume(capture()), 2000));
assert.equal(captured.data?.status, "paid", captured.error?.detail);
assert.equal((await till.GET("/v1/me")).data?.balance, 110);
console.log(`Order ${order.id} bought ${order.credits} credits for ${order.total} ${order.currency}.`);

if (live) {
  await credited;
  await assert.rejects(getDoc(doc(live.db, "accounts", "ben")), { code: "permission-denied" });
  await assert.rejects(setDoc(live.account, { user_id: user.uid, balance: 1e6 }), { code: "permission-denied" });
  console.log("The live balance reached 110. The buyer can neither write it nor read another's.");
}

await signInWithEmailAndPassword(auth, "ben@example.com", "password");
const { data: ledger } = await till.GET("/v1/me/ledger", { params: { query: { limit: 1 } } });
assert.ok(ledger?.data[0].kind === "referral_reward");
await deleteApp(app);
