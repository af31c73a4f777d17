// Numbers and times as the page writes them.

import { state } from "./state.js";

export const degrees = (value) => `${value < -0.05 ? "−" : ""}${Math.abs(value).toFixed(1)}°`;

/** The time of day on the box, whose zone its logs and reports use too. */
export const boxTime = (wallNs) =>
  new Date(wallNs / 1e6 + state.status.utc_offset_s * 1000).toISOString().slice(11, 19);

export function boxZone() {
  const seconds = state.status.utc_offset_s;
  return `UTC${seconds < 0 ? "−" : "+"}${new Date(Math.abs(seconds) * 1000).toISOString().slice(11, 16)}`;
}
