// The owner signs in with the server's token, which sets a cookie that every tab shares.
import { api, go, site } from "./api.js";
import { complaint, field, form, h, notice } from "./parts.js";
import { t } from "./words.js";

const IN_ADDRESS = "#token=";
export const otherTabs = new BroadcastChannel("session");

async function setSession(token) {
  await api("session", { token });
  otherTabs.postMessage("changed");
}

/** Takes a token out of the address. Returns the error, if the server refuses it. */
export async function takeToken() {
  if (!location.hash.startsWith(IN_ADDRESS)) return null;
  const token = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  history.replaceState(null, "", "#search");
  return setSession(token).then(() => null, (error) => error);
}

export async function signOut() {
  try {
    await setSession(null);
    go("#search");
  } catch {
    document.querySelector("main").prepend(h("p.bad", { role: "alert" }, t("You are still signed in, as the server does not answer.")));
  }
}

export function signin({ show, refusal }) {
  async function act({ token }) {
    await setSession(token.trim());
    go(location.hash === "#signin" ? "#search" : location.hash, { replace: true });
  }
  const input = h("input", { name: "token", type: "password", autocomplete: "current-password", autofocus: "" });
  show(h("div.card.narrow", {},
    h("h1", {}, t("Sign in")),
    refusal && complaint(refusal),
    form("form.stack", act, field(t("The server's token"), input), h("button.primary", {}, t("Sign in")))));
}
