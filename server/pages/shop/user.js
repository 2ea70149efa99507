// Stands in for Firebase Auth: `till dev` gives a token for any user ID. Your app needs none of this.

export const userId = sessionStorage.getItem("user") ?? "ana";

/** @param {string} id */
export function switchUser(id) {
  sessionStorage.setItem("user", id);
  location.assign("/");
}

export async function idToken() {
  const response = await fetch(`/dev/users/${encodeURIComponent(userId)}/token`, { method: "POST" });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}
