// Days and times on the box's wall clock, as ISO 8601 text without an offset. The browser's zone plays no part.

import { state } from "../core/state.js";

const HOUR_MS = 3600e3;
const DAY_WORDS = { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };

const toMinute = (ms) => new Date(ms).toISOString().slice(0, 16);

export const boxNow = () => toMinute(Date.now() + state.status.utc_offset_s * 1000);
export const midnightOf = (time) => `${time.slice(0, 10)}T00:00`;
export const hourOf = (time) => Number(time.slice(11, 13));
export const plusHours = (time, hours) => toMinute(Date.parse(`${time}Z`) + hours * HOUR_MS);
export const isTime = (text) => /^\d{4}-\d\d-\d\dT\d\d:\d\d$/.test(text) && !Number.isNaN(Date.parse(`${text}Z`));
export const dayWords = (time) => new Date(`${midnightOf(time)}Z`).toLocaleDateString("en-GB", DAY_WORDS).replace(",", "");

/** Of a time with an offset, which is not today's if summer time has begun or ended since. */
export const zoneOf = (time) => `UTC${time.slice(-6).replace("-", "−")}`;

export function rangeWords(since, until) {
  const words = (time) => (isTime(time) ? `${dayWords(time)}, ${time.slice(11)}` : time);
  if (!since || !until) return since ? `since ${words(since)}` : until ? `until ${words(until)}` : "";
  if (isTime(since) && since === midnightOf(since) && until === plusHours(since, 24)) return `on ${dayWords(since)}`;
  return `from ${words(since)} to ${midnightOf(since) === midnightOf(until) ? until.slice(11) : words(until)}`;
}

export function durationWords(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  return whole < 3600 ? `${Math.floor(whole / 60)} min ${whole % 60} s` : `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}
