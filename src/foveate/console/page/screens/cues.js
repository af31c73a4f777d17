// Whether a fixed camera cues a head, and from which of its zones. It is part of the pairing screen.

import { configOf } from "../core/cameras.js";
import { capitalised, element, show, syncList } from "../core/dom.js";
import { checkbox, editControl } from "../core/field.js";
import { offerUndo } from "../core/feedback.js";
import { state } from "../core/state.js";

/** `edit` is given the fixed camera's zones that cue, or null while it does not cue, and returns the same. */
const editCue = (head, fixed, edit) =>
  editControl(head, "cues", (cues) => {
    const zones = edit(cues.find(({ camera }) => camera === fixed)?.zones ?? null);
    return [...cues.filter(({ camera }) => camera !== fixed), ...(zones ? [{ camera: fixed, zones }] : [])];
  });

/** Returns `{ node, update }`. `update` takes the two cameras, and whether they are paired. */
export function cueControls() {
  const zones = element("div", { id: "cue-zones", className: "wrapping", role: "group", ariaLabel: "Zones that cue" });
  const [help, problem] = [element("p", { className: "faint" }), element("p", { className: "problem" })];
  const enabled = checkbox({ id: "cue-on" }, "", async (checked) => {
    const { head, fixed, cue } = shown;
    const done = await editCue(head, fixed, (present) => (checked ? (present ?? []) : null));
    if (done && !checked && cue?.zones.length) offerUndo(`${fixed} no longer cues ${head}.`, () => editCue(head, fixed, () => cue.zones));
  });
  let shown;

  function update(head, fixed, isPaired) {
    const cue = configOf(head).control.cues.find(({ camera }) => camera === fixed);
    const usable = configOf(fixed).zones.filter(({ kind, polygon }) => polygon?.length && kind !== "exclude").map(({ name }) => name);
    const toggle = (name, checked) => editCue(head, fixed, (present) => [...(present ?? []).filter((other) => other !== name), ...(checked ? [name] : [])]);
    shown = { head, fixed, cue };
    enabled.showValue(Boolean(cue));
    enabled.firstChild.disabled = !cue && !isPaired;
    show(enabled.lastChild, `Turn ${head} to people whom ${fixed} sees`);
    syncList(zones, cue ? [...new Set([...usable, ...cue.zones])] : [], {
      key: (name) => `${head} ${fixed} ${name}`,
      create: (name) => checkbox({ value: name }, "", (checked) => toggle(name, checked)),
      update: (row, name) => (row.showValue(cue.zones.includes(name)), show(row.lastChild, `${name}${usable.includes(name) ? "" : " (no such zone)"}`)),
    });
    const whole = usable.length ? "With no zone ticked, anyone in its picture cues." : `Anyone in its picture cues. To narrow that, draw a zone on ${fixed}, under Live and Zones.`;
    show(help, cue ? (cue.zones.length ? "Someone who enters a ticked zone cues." : whole) : isPaired ? "" : "Pair the cameras first.");
    show(problem, capitalised(state.status.faults.find(({ sender, cause }) => sender === head && cause === "cues")?.reason ?? ""));
  }
  return { node: element("section", { className: "card" }, element("h2", {}, "Cues"), enabled, zones, help, problem), update };
}
