// The list of who is in view, with the targets first.

import { byId, element, ignoreDoubleClicks, show, syncList } from "../core/dom.js";
import { on, state } from "../core/state.js";
import { targetsOf } from "../picture/drawing.js";
import { follow, toggleInGroup } from "./follow.js";
import { stage } from "./video.js";

function createRow({ id }) {
  const parts = [element("canvas"), element("b", {}, id), element("span"), element("progress", { ariaHidden: "true" })];
  const choose = element("button", { value: id, className: "person", onclick: () => follow({ track: id }) }, ...parts);
  const title = `Keep ${id} in the shot with the others (Shift+click)`;
  const group = element("button", {
    className: "group",
    title,
    ariaLabel: `Frame ${id} with the others`,
    onclick: () => toggleInGroup(id),
  });
  return element("li", {}, choose, group);
}

function showRow(row, { id, state: trackState, score }, targets) {
  const [choose, group] = row.children;
  const [portrait, , words, bar] = choose.children;
  const followed = targets.includes(id);
  show(words, trackState === "coasting" ? "unseen" : followed ? "target" : "tracked");
  Object.assign(choose, { ariaCurrent: followed, ariaLabel: `Follow ${id} ${words.textContent}` }).dataset.state =
    trackState;
  Object.assign(group, { ariaPressed: followed, hidden: targets.every((other) => other === id) });
  show(group, followed ? "−" : "+");
  bar.value = score;
  stage.drawPortrait(portrait, id);
}

function showPeople() {
  const { overlay } = state;
  const targets = overlay ? targetsOf(overlay) : [];
  const rank = ({ id }) => (id === overlay.target ? 0 : targets.includes(id) ? 1 : 2);
  const tracks = [...(overlay?.tracks ?? [])].sort((a, b) => rank(a) - rank(b) || a.id - b.id);
  byId("tracks").dataset.empty = overlay?.tracking ? "Nobody" : "Not known";
  syncList(byId("tracks"), tracks, {
    key: ({ id }) => id,
    create: createRow,
    update: (row, track) => showRow(row, track, targets),
  });
}

export function mount() {
  on("tick", showPeople);
  on("camera", showPeople);
  ignoreDoubleClicks(byId("tracks"));
  byId("afresh").onclick = () => follow({});
}
