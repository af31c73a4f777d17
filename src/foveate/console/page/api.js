// Calls to the HTTP API, and the token that they carry.

import { byId, toast } from "./dom.js";

const PATIENCE_MS = 15000;
const storedToken = () => localStorage.getItem("token");
let signingIn;

function signIn() {
  signingIn ??= new Promise((resolve) => {
    const dialog = byId("login");
    byId("refused").hidden = !storedToken();
    dialog.onclose = () => {
      localStorage.setItem("token", byId("token").value.trim().replace(/[^!-~]/g, "?"));
      byId("token").value = "";
      signingIn = null;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

/** The response, or an Error with the daemon's reason. A body makes it a POST. */
export async function call(path, body, patienceMs = PATIENCE_MS) {
  for (;;) {
    const token = storedToken();
    const response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(patienceMs),
    }).catch(() => {
      throw new Error("the daemon does not answer.");
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      throw new Error((await response.json().catch(() => ({}))).error ?? `the answer was ${response.status}.`);
    }
    if (token === storedToken()) await signIn();
  }
}

export const get = async (path) => (await call(path)).json();

/** Sends an action, shows its refusal, and tells whether it was done. */
export const act = (path, body = {}) =>
  call(path, body).then(
    () => true,
    (error) => (toast(error.message), false),
  );

export function openSocket(path) {
  const url = new URL(`api/${path}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = [...(storedToken() ?? "")].map((sign) => sign.charCodeAt().toString(16)).join("");
  return new WebSocket(url, hex ? ["foveate.1", `token.${hex}`] : ["foveate.1"]);
}
