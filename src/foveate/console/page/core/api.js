// Calls to the HTTP API, the token that they carry, and the box's clock.

import { byId } from "./dom.js";

const TIMEOUT_MS = 15000;
const CLOCK_SAMPLES = 8;

const storedToken = () => localStorage.getItem("token");
let signingIn = null;
let clockOffsets = [];

export const isSigningIn = () => Boolean(signingIn);
export const isSignedIn = () => Boolean(storedToken());

function signIn() {
  signingIn ??= new Promise((resolve) => {
    const dialog = byId("login");
    byId("refused").hidden = !storedToken();
    dialog.onclose = () => {
      localStorage.setItem(
        "token",
        byId("token")
          .value.trim()
          .replace(/[^!-~]/g, "?"),
      );
      byId("token").value = "";
      signingIn = null;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

export function signOut() {
  localStorage.removeItem("token");
  location.reload();
}

/** Takes a reading of the box's monotonic clock that has just arrived. */
export function syncClock(clockMs) {
  clockOffsets = [...clockOffsets.slice(1 - CLOCK_SAMPLES), clockMs - performance.now()];
}

/** The box's clock `ms` from now. Readings are late by their time on the way, so it errs early. */
export const deadlineIn = (ms) => Math.round(performance.now() + Math.max(...clockOffsets) + ms);

/** The response, or an Error with the daemon's reason. A body makes it a POST. */
export async function call(path, { body, headers, timeoutMs = TIMEOUT_MS } = {}) {
  for (;;) {
    const token = storedToken();
    const response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
      signal: AbortSignal.timeout(timeoutMs),
    }).catch(() => {
      throw Object.assign(new Error("the daemon does not answer."), { unanswered: true });
    });
    if (response.ok) return response;
    if (response.status !== 401) {
      throw new Error((await response.json().catch(() => ({}))).error ?? `the answer was ${response.status}.`);
    }
    if (token === storedToken()) await signIn();
  }
}

export const get = async (path, timeoutMs) => (await call(path, { timeoutMs })).json();

export function openSocket(path) {
  const url = new URL(`api/${path}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = [...(storedToken() ?? "")].map((sign) => sign.charCodeAt().toString(16)).join("");
  return new WebSocket(url, hex ? ["foveate.1", `token.${hex}`] : ["foveate.1"]);
}
