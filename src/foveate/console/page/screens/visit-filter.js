// The filter of the visits screen. It lives in the address: `#CAMERA/visits/since=…&until=…&camera=…&zone=…`.

import { configOf } from "../core/cameras.js";
import { element, onChange, onPress, press, show } from "../core/dom.js";
import { addressOf } from "../core/screens.js";
import { cameraNames, state } from "../core/state.js";
import { boxNow, dayWords, hourOf, isTime, midnightOf, plusHours } from "./calendar.js";

const FILTER_KEYS = ["since", "until", "camera", "zone"];
const HOURS = [...Array(24).keys()];

const query = (entries) => String(new URLSearchParams(entries.filter(([, value]) => value))).replaceAll("%3A", ":");

/** The filter, and also the page (`before`) and the visit on show (`visit`). */
export const addressed = () => Object.fromEntries(new URLSearchParams(location.hash.split("/").slice(2).join("/")));

/** The filter and `more` as a query of the API. */
export const filterQuery = (more = {}) => query([...FILTER_KEYS.map((key) => [key, addressed()[key]]), ...Object.entries(more)]);

export const addressWith = (changes, camera = state.camera) =>
  [addressOf(camera, "visits"), query(Object.entries({ ...addressed(), ...changes }))].filter(Boolean).join("/");

export const setFilter = (changes, camera) => (location.hash = addressWith({ ...changes, before: null, visit: null }, camera));

const today = () => midnightOf(boxNow());
const wholeDay = (midnight) => ({ since: midnight, until: plusHours(midnight, 24) });
const shownDay = () => (isTime(addressed().since) ? midnightOf(addressed().since) : today());
const SPANS = {
  All: () => ({ since: undefined, until: undefined }),
  Today: () => wholeDay(today()),
  Yesterday: () => wholeDay(plusHours(today(), -24)),
};

/** The start that the first press on an hour has set, while its end is still to be pressed. */
let firstPress = null;

/** As with `foveate visits`, an hour that has not come yet is yesterday's, and 22 to 6 is one night. */
function pressHour(hour) {
  if (firstPress) {
    const [since, hours] = [firstPress, (hour - hourOf(firstPress) + 24) % 24];
    firstPress = null;
    return setFilter({ since, until: plusHours(since, hours || 1) });
  }
  const pressed = plusHours(shownDay(), hour);
  firstPress = pressed > boxNow() ? plusHours(pressed, -24) : pressed;
  setFilter({ since: firstPress, until: plusHours(firstPress, 1) });
}

/** The same hours on another day. */
function shiftDays(days) {
  const { since, until } = isTime(addressed().since) ? addressed() : wholeDay(today());
  setFilter({ since: plusHours(since, 24 * days), until: isTime(until) ? plusHours(until, 24 * days) : null });
}

function chooser(key, label, all) {
  const select = element("select", { id: `visits-${key}`, ariaLabel: label, onchange: () => setFilter({ [key]: select.value }) });
  const offer = onChange((names, value = "") => {
    select.replaceChildren(new Option(all, ""), ...names.map((name) => new Option(name, name)));
    select.value = value;
  });
  select.offer = (names) => offer([...new Set([...names, addressed()[key]].filter(Boolean))].sort(), addressed()[key]);
  return select;
}

/** Returns `{ node, update }`. `update` takes the names of the zones in the visits on show. */
export function filterControls() {
  const buttons = (values, label = () => null) => values.map((value) => element("button", { value, ariaLabel: label(value) }, value));
  const spans = element("div", { className: "segments", id: "visits-spans", role: "group", ariaLabel: "Days" }, ...buttons(Object.keys(SPANS)));
  const hours = element("div", { id: "visits-hours", role: "group", ariaLabel: "Hours" }, ...buttons(HOURS.map((hour) => String(hour).padStart(2, "0")), (hour) => `${hour} o'clock`));
  const [camera, zone] = [chooser("camera", "Camera", "All cameras"), chooser("zone", "Zone", "Any zone")];
  const step = (days, sign, ariaLabel) => element("button", { className: "quiet sign", ariaLabel, title: ariaLabel, onclick: () => shiftDays(days) }, sign);
  const [day, hint] = [element("b"), element("span", { className: "faint", id: "visits-hint" })];
  const dayRow = element("div", { id: "visits-day" }, step(-1, "‹", "A day earlier"), day, step(1, "›", "A day later"));
  const times = ["since", "until"].map((name) => element("input", { type: "datetime-local", name, max: "9999-12-31T23:59" }));
  const form = element("form", {}, ...["From", "To"].map((words, at) => element("label", { className: "spread" }, words, times[at])), element("button", {}, "Show"));
  const showTimes = onChange((...values) => values.forEach((value, at) => (times[at].value = isTime(value) ? value : "")));
  let seenZones = [];

  function update(seen = seenZones) {
    const { since, until, camera: only } = addressed();
    const configured = cameraNames().filter((name) => !only || name === only).flatMap((name) => configOf(name).zones);
    if (firstPress && (since !== firstPress || until !== plusHours(firstPress, 1))) firstPress = null;
    press(spans, Object.keys(SPANS).find((name) => SPANS[name]().since === since && SPANS[name]().until === until));
    camera.offer(cameraNames());
    camera.hidden = cameraNames().length < 2 && !only;
    zone.offer([...configured.filter(({ kind }) => kind !== "exclude").map(({ name }) => name), ...(seenZones = seen)]);
    zone.hidden = zone.length < 2;
    show(day, dayWords(shownDay()));
    day.classList.toggle("faint", !since);
    show(hint, firstPress ? "Now press the end hour" : "Press the start hour, then the end hour");
    const inRange = (time) => Boolean(since && until) && since < plusHours(time, 1) && time < until;
    const isWholeDay = since === shownDay() && until === plusHours(shownDay(), 24);
    for (const hour of HOURS) hours.children[hour].ariaPressed = !isWholeDay && [hour, hour + 24].some((at) => inRange(plusHours(shownDay(), at)));
    showTimes(since, until);
  }

  onPress(spans, (name) => setFilter(SPANS[name]()));
  onPress(hours, (hour) => (pressHour(Number(hour)), update()));
  form.onsubmit = (event) => {
    event.preventDefault();
    setFilter({ since: times[0].value, until: times[1].value });
  };
  const exact = element("details", {}, element("summary", {}, "Exact times"), form);
  const node = element("section", { className: "card", id: "visits-filter", ariaLabel: "Filter" }, element("div", { className: "wrapping" }, spans, dayRow, camera, zone), hours, element("div", { className: "wrapping" }, hint, exact));
  return { node, update };
}
