// Who is signed in. A tab keeps the token that it began with, so that it never acts under a name that it does not show.

const TOKEN = "clan.token";

export const session = { token: sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN), name: null, roles: [] };

export const mayAct = () => session.roles.includes("operate");

export function signIn(token, isLasting) {
  sessionStorage.removeItem(TOKEN);
  (isLasting ? localStorage : sessionStorage).setItem(TOKEN, token);
  session.token = token;
}

export function signOut() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  location.reload();
}

// Whoever stayed signed in on this device has signed out in another tab, or has been replaced.
addEventListener("storage", ({ key, oldValue }) => {
  if (key !== TOKEN || oldValue !== session.token) return;
  sessionStorage.removeItem(TOKEN);
  session.token = null;
});
