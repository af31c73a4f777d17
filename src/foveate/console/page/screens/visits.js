// The visits screen: who came by, a page at a time and newest first. It fetches only while it shows.

import { call } from "../core/api.js";
import { configOf } from "../core/cameras.js";
import { addStyles, byId, capitalised, element, show, syncList } from "../core/dom.js";
import { toast } from "../core/feedback.js";
import { boxZone } from "../core/format.js";
import { addScreen } from "../core/screens.js";
import { cameraNames, on, state } from "../core/state.js";
import { dayWords, durationWords, rangeWords, zoneOf } from "./calendar.js";
import { addressWith, addressed, filterControls, filterQuery, setFilter } from "./visit-filter.js";
import { mountViewer, showPicture, updateViewer } from "./visit-viewer.js";

const PAGE = 48;
const REFRESH_MS = 3000;
const EXPORT_MS = 5 * 60 * 1000;

const filter = filterControls();
const summary = element("p", { id: "visits-summary", role: "status" });
const days = element("div", { id: "visits-days" });
const advice = element("p", { id: "visits-advice", className: "faint" });
const [newer, older] = ["newer", "older"].map((name) => element("a", { id: `visits-${name}`, className: "button", hidden: true }));
const exportButton = element("button", { id: "visits-csv", className: "quiet", title: "Every visit of this filter, as a table", onclick: exportTable }, "Download CSV");

/** By a page's `before`, that of the page which led to it. */
const pagesBefore = new Map();
let wanted = null;
let answer = null;
let nextAt = 0;

async function fetchPage(query) {
  nextAt = Infinity;
  let fetched;
  try {
    const response = await call(`visits?${query}`);
    fetched = { visits: await response.json(), total: Number(response.headers.get("X-Total-Count")), hasOlder: response.headers.has("Link") };
  } catch (error) {
    fetched = { visits: [], error: error.message };
  }
  if (query !== wanted) return;
  [answer, nextAt] = [fetched, performance.now() + REFRESH_MS];
  update();
}

async function exportTable() {
  if (exportButton.ariaBusy === "true") return;
  exportButton.ariaBusy = true;
  try {
    const table = await (await call(`visits.csv?${filterQuery()}`, { timeoutMs: EXPORT_MS })).blob();
    const link = element("a", { href: URL.createObjectURL(table), download: "visits.csv" });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), EXPORT_MS);
  } catch (error) {
    toast(error.message);
  }
  exportButton.ariaBusy = false;
}

function createCard() {
  const picture = element("span", { className: "picture" }, element("img", { alt: "", loading: "lazy" }), element("i"));
  return element("li", {}, element("a", {}, picture, element("b"), element("span", { className: "faint" }), element("span", { className: "faint" })));
}

function showCard(row, visit) {
  const link = row.firstChild;
  const [picture, time, length, place] = link.children;
  const href = addressWith({ visit: visit.id });
  if (link.getAttribute("href") !== href) link.href = href;
  link.dataset.visit = visit.id;
  link.ariaCurrent = visit.id === addressed().visit;
  showPicture(picture.firstChild, visit);
  show(picture.lastChild, visit.clip ? "Clip" : "");
  show(time, visit.start.slice(11, 19));
  show(length, visit.open && !state.outage ? `Here now · ${durationWords(visit.seconds)}` : durationWords(visit.seconds));
  length.classList.toggle("under-way", visit.open && !state.outage);
  show(place, [visit.camera, ...Object.keys(visit.zones)].join(" · "));
}

function showDays(visits) {
  const groups = Map.groupBy(visits, ({ start }) => `${dayWords(start)} · ${zoneOf(start)}`);
  days.classList.toggle("pictured", visits.some(({ picture, clip }) => picture || clip));
  syncList(days, [...groups], {
    key: ([title]) => title,
    create: ([title]) => element("div", {}, element("h2", {}, title), element("ul", { ariaLabel: title })),
    update: (group, [, ofDay]) => syncList(group.lastChild, ofDay, { key: ({ id }) => id, create: createCard, update: showCard }),
  });
}

function summaryWords() {
  if (state.outage) return `Not up to date: ${state.outage}`;
  if (!answer || answer.error) return answer ? `The visits cannot be listed: ${answer.error}` : "Looking…";
  const { since, until, camera, zone } = addressed();
  const count = `${answer.total ? answer.total.toLocaleString("en-GB") : "no"} visit${answer.total === 1 ? "" : "s"}`;
  const words = [count, camera && `at ${camera}`, zone && `in “${zone}”`, rangeWords(since, until)];
  return capitalised(words.filter(Boolean).join(" "));
}

/** Says why there is little to see, and which setting changes that. */
function showAdvice() {
  const { camera } = addressed();
  const lacking = cameraNames().filter((name) => (!camera || name === camera) && !configOf(name).pictures.save && !configOf(name).clips.save);
  const code = (text) => element("code", {}, text);
  const words = [];
  if (camera && !cameraNames().includes(camera)) words.push(`This machine has no camera “${camera}” now. `);
  if (!state.status.config.visits.store) words.push("New visits are not stored: set ", code("store = true"), " under ", code("[visits]"), " in the config. ");
  else if (answer?.total === 0 && !filterQuery()) words.push("A visit appears here as soon as someone walks into view. ");
  if (lacking.length && answer && !answer.error && !days.classList.contains("pictured")) {
    words.push(`No pictures or clips are kept for ${lacking.join(", ")}. To keep them, add `, code("pictures.save = true"), " and ", code("clips.save = true"));
    words.push(" under ", code(`[cameras.${lacking[0]}]`), " in the config, and run ", code("foveate reload"), ".");
  }
  const paragraph = element("p", {}, ...words);
  if (paragraph.textContent !== advice.textContent) advice.replaceChildren(...paragraph.childNodes);
}

function showPaging() {
  const { before } = addressed();
  const last = answer?.hasOlder ? answer.visits.at(-1).id : null;
  if (last) pagesBefore.set(filterQuery({ before: last }), before);
  Object.assign(older, { hidden: !last, href: addressWith({ before: last, visit: null }) });
  Object.assign(newer, { hidden: !before, href: addressWith({ before: pagesBefore.get(filterQuery({ before })), visit: null }) });
  show(older, "Older ›");
  show(newer, pagesBefore.has(filterQuery({ before })) ? "‹ Newer" : "‹ Newest");
}

function update() {
  const query = state.screen === "visits" ? filterQuery({ before: addressed().before, limit: PAGE, signed: 1 }) : null;
  if (query !== wanted) [wanted, answer, nextAt] = [query, null, 0];
  if (!query) return updateViewer(null);
  if (performance.now() >= nextAt && !state.outage) fetchPage(query);
  const visits = answer?.visits ?? [];
  filter.update(visits.flatMap(({ zones }) => Object.keys(zones)));
  show(summary, summaryWords(), answer?.error || state.outage ? "bad" : "plain");
  show(byId("visits-zone-name"), `Machine's time, now ${boxZone()}`);
  exportButton.hidden = !answer?.total;
  showDays(visits);
  showAdvice();
  showPaging();
  updateViewer(addressed().visit, visits);
}

export function mount() {
  const head = element("div", { className: "wrapping" }, summary, element("span", { id: "visits-zone-name", className: "faint" }), exportButton);
  const paging = element("nav", { id: "visits-paging", ariaLabel: "Pages" }, newer, older);
  const found = element("section", { className: "card", id: "visits-found", ariaLabel: "Visits", tabIndex: -1 }, head, advice, days, paging);
  paging.onclick = ({ target }) => target.href && found.focus();
  addStyles(import.meta.resolve("../styles/visits.css"));
  addScreen({ name: "visits", title: "Visits", node: element("div", { id: "visits" }, element("div", { className: "stack" }, filter.node, found), mountViewer()) });
  // On this screen, the strip of cameras narrows the list and keeps the rest of the filter.
  byId("cameras").addEventListener(
    "click",
    (event) => {
      const camera = event.target.closest("button")?.value;
      if (!camera || state.screen !== "visits") return;
      event.stopPropagation();
      setFilter({ camera }, camera);
    },
    true,
  );
  on("screen", update);
  on("status", update);
}
