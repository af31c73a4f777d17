// Polls the daemon, and decides whether what the page shows is live or stale.

import { get, isSigningIn, syncClock } from "./api.js";
import { applyAddress } from "./screens.js";
import { emit, state } from "./state.js";

/** With one tick to notice it, nothing stale passes for live for over 2 s. */
export const STALE_MS = 1600;
const TICK_MS = 200;
const POLL_MS = 600;
const POLL_TIMEOUT_MS = 6000;
const SILENT = "the daemon does not answer, or the network to it is down.";

let answeredAt = performance.now();
let asked = 0;
let newest = 0;

function setOutage(reason) {
  state.outage = reason && (navigator.onLine ? reason : "this device is off the network.");
  document.body.classList.toggle("stale", Boolean(reason));
}

function beginOutage(reason) {
  setOutage(reason);
  if (state.camera) emit("status");
}

/** The whole list is fetched only when it has changed. */
async function fetchEvents() {
  const [last] = await get("events?last=1", POLL_TIMEOUT_MS);
  return JSON.stringify(last) === JSON.stringify(state.events.at(-1)) ? state.events : get("events", POLL_TIMEOUT_MS);
}

/** Fetches the status now. It resolves when every part shows it, or the outage. */
export async function refresh() {
  const number = ++asked;
  try {
    state.choices ??= await get("choices", POLL_TIMEOUT_MS);
    const [status, events] = await Promise.all([
      get("status", POLL_TIMEOUT_MS).then((status) => (syncClock(status.clock_ms), status)),
      fetchEvents(),
    ]);
    if (number < newest) return;
    [newest, answeredAt] = [number, performance.now()];
    Object.assign(state, { status, events });
  } catch (error) {
    if (number > newest) beginOutage(error.unanswered ? SILENT : error.message);
    return;
  }
  setOutage(null);
  applyAddress();
}

export async function watchDaemon() {
  setInterval(() => {
    if (document.hidden) return;
    if (!state.outage && !isSigningIn() && performance.now() > answeredAt + STALE_MS) beginOutage(SILENT);
    emit("tick");
  }, TICK_MS);
  addEventListener("visibilitychange", () => document.hidden || refresh());
  for (;;) await Promise.all([document.hidden || refresh(), new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
}
