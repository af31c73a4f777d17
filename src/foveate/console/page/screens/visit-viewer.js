// One visit beside the list: its clip, its picture and its facts. The header stays in reach, so it is no dialog.

import { call, get } from "../core/api.js";
import { byId, capitalised, element, onChange, show } from "../core/dom.js";
import { onEscape } from "../core/keys.js";
import { state } from "../core/state.js";
import { dayWords, durationWords, zoneOf } from "./calendar.js";
import { addressWith } from "./visit-filter.js";

const REFRESH_MS = 3000;
const CONVERSION_MS = 5 * 60 * 1000;

const title = element("h3");
const video = element("video", { controls: true, muted: true, playsInline: true, ariaLabel: "The visit's clip" });
const note = element("p", { id: "visit-note", className: "faint", role: "status" });
const pieces = element("select", { id: "visit-pieces", ariaLabel: "Part of the clip", onchange: () => play(pieces.selectedIndex) });
const save = element("a", { id: "visit-save", className: "button" }, "Save clip");
const picture = element("img", { alt: "The best picture of the person" });
const facts = element("dl");
const [newer, older] = [["‹", "Newer visit"], ["›", "Older visit"]].map(([sign, ariaLabel]) => element("button", { className: "quiet sign", ariaLabel, title: ariaLabel }, sign));
const close = element("button", { id: "visit-close", className: "quiet sign", ariaLabel: "Close", title: "Close (Esc)", onclick: () => open(null) }, "×");
const node = element(
  "section",
  { id: "visit", className: "card", ariaLabel: "The chosen visit", tabIndex: -1, hidden: true },
  element("div", { className: "spread" }, title, newer, older, close),
  video,
  note,
  element("div", { className: "wrapping" }, pieces, save),
  element("div", { className: "facts" }, picture, facts),
);

/** The visit on show: its `id`, and once they are known the `visit` and its clip's `playlist`. */
let shown = null;

const open = (visit) => (location.hash = addressWith({ visit }));
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

/** A file's address as the API gave it, which may hold a key, with further parameters. */
function withParameters(address, parameters) {
  const url = new URL(`.${address}`, location.href);
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return url.href;
}

/** A better picture may replace the first while the visit goes on, so it is loaded again at its end. */
export function showPicture(image, visit) {
  const version = visit?.picture ? `${visit.id} ${visit.open}` : "";
  image.hidden = !version;
  if (version && image.dataset.version !== version) image.src = withParameters(visit.picture, visit.open ? { v: "first" } : {});
  image.dataset.version = version;
}

function play(index) {
  const { visit, playlist } = shown;
  const { part, from_s: from, converted } = playlist[(pieces.selectedIndex = index)];
  const address = [visit.clip, ...visit.more_clips][part - 1];
  show(note, converted ? "Converting the clip for the browser…" : "");
  video.src = withParameters(address, converted ? { from } : {});
  Object.assign(save, { href: withParameters(address, { original: "" }), download: `${visit.id}${part > 1 ? `.${part}` : ""}.mp4` });
  video.play().catch(() => {}); // Where the browser will not start it, its controls do.
}

/** A video element does not tell why it failed, and the daemon does. */
async function explainFailure() {
  const source = video.src;
  const asked = call(source.slice(new URL("api/", location.href).href.length), { headers: { Range: "bytes=0-0" }, timeoutMs: CONVERSION_MS });
  const reason = await asked.then(() => "this browser cannot play the clip. Save it, and use another player.", ({ message }) => message);
  if (source === video.src) show(note, capitalised(reason));
}

/** The playlist grows while the visit goes on. What is playing is left alone. */
function showPlaylist(playlist) {
  const [isFirst, at] = [!shown.playlist?.length, pieces.selectedIndex];
  const words = ({ part, from_s: from, converted }) => [playlist.at(-1).part > 1 && `part ${part}`, converted && `from ${clock(from)}`].filter(Boolean).join(", ");
  shown.playlist = playlist;
  if (isFirst || pieces.length !== playlist.length) pieces.replaceChildren(...playlist.map((piece, index) => new Option(capitalised(words(piece)), index, false, index === at)));
  pieces.hidden = playlist.length < 2;
  video.hidden = save.hidden = !playlist.length;
  if (!playlist.length) show(note, "This visit has no clip: none was saved, or it has been deleted since.");
  else if (isFirst) play(0);
}

const showFacts = onChange((rows) => facts.replaceChildren(...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])));

function showVisit(visit) {
  const { start, end, seconds, camera, zones } = (shown.visit = visit);
  const lastSeen = start.slice(0, 10) === end.slice(0, 10) ? end.slice(11, 19) : `${dayWords(end)}, ${end.slice(11, 19)}`;
  show(title, `${start.slice(11, 19)} · ${camera}`);
  showPicture(picture, visit);
  showFacts([
    ["Day", `${dayWords(start)} (${zoneOf(start)})`],
    ["Last seen", `${lastSeen}${visit.open ? ", and still here" : ""}`],
    ["Stayed", durationWords(seconds)],
    ...Object.entries(zones).map(([name, inside]) => [`In ${name}`, durationWords(inside)]),
  ]);
}

async function fetchVisit(asked) {
  const path = `visits/${encodeURIComponent(asked.id)}`;
  asked.nextAt = Infinity;
  try {
    const playlist = await get(`${path}/playlist`); // First, so that the visit lists each of its parts.
    const visit = await get(`${path}?signed=1`);
    if (asked !== shown) return;
    showVisit(visit);
    showPlaylist(playlist);
    if (visit.open) asked.nextAt = performance.now() + REFRESH_MS;
  } catch (error) {
    if (asked === shown) show(note, capitalised(error.message));
    if (error.unanswered) asked.nextAt = performance.now() + REFRESH_MS;
  }
}

function switchTo(id) {
  const [last, hadFocus] = [shown?.id, node.contains(document.activeElement)];
  shown = id && { id, nextAt: 0 };
  video.removeAttribute("src");
  video.load(); // It ends the download.
  video.hidden = pieces.hidden = save.hidden = true;
  node.hidden = !id;
  show(title, "Visit");
  show(note, "");
  showPicture(picture, null);
  showFacts([]);
  if (id && !hadFocus) node.focus();
  if (!id && hadFocus) ([...byId("visits-days").querySelectorAll("a")].find(({ dataset }) => dataset.visit === last) ?? byId("visits-found")).focus();
}

/** Shows the visit with that id, or none. `listed` are those on the page, among which the arrows step. */
export function updateViewer(id, listed = []) {
  if ((id || null) !== (shown?.id ?? null)) switchTo(id || null);
  if (!shown) return;
  if (performance.now() >= shown.nextAt && !state.outage) fetchVisit(shown);
  const at = listed.findIndex((visit) => visit.id === id);
  for (const [button, other] of [[newer, listed[at - 1]], [older, at >= 0 && listed[at + 1]]]) {
    button.ariaDisabled = !other;
    button.onclick = () => other && open(other.id);
  }
}

export function mountViewer() {
  video.onloadeddata = () => show(note, "");
  video.onerror = explainFailure;
  video.onended = () => shown.playlist[pieces.selectedIndex + 1] && play(pieces.selectedIndex + 1);
  onEscape(() => shown && open(null));
  return node;
}
