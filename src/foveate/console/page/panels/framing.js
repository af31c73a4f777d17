// How the chosen camera frames whom it follows.

import { addPanel } from "../core/panels.js";
import { settingControl, settingGroup } from "../core/setting.js";
import { cameraConfig, hasHead, state } from "../core/state.js";

const STYLES = {
  smooth: "Moves as little and as gently as the shot allows.",
  tight: "Keeps a fast subject in the centre.",
};

function shotHelp(shot) {
  const { face_size: faceSize, fixed_zoom: fixedZoom, frame, cues } = cameraConfig().control;
  if (faceSize || fixedZoom) return `The setting ${faceSize ? "face_size" : "fixed_zoom"} decides the zoom.`;
  if (shot) return "";
  return frame === "group" || cues?.length ? "With a group or a cue, that means medium." : "The zoom is left alone.";
}

const control = (key, label, options, help) =>
  settingControl({ id: `set-${key}`, label, options, help, name: () => `cameras.${state.camera}.control.${key}` });

export function mount() {
  const group = settingGroup([
    control(
      "style",
      "Style",
      [
        ["smooth", "Smooth"],
        ["tight", "Tight"],
      ],
      (style) => STYLES[style],
    ),
    control(
      "shot",
      "Shot",
      [
        [null, "Not set"],
        ["close", "Close: head and shoulders"],
        ["medium", "Medium: to the waist"],
        ["full", "Full: the whole person"],
      ],
      shotHelp,
    ),
    control("frame", "Who is in the shot", [
      ["one", "One person"],
      ["group", "Everyone, as a group"],
    ]),
  ]);
  addPanel({ name: "framing", title: "Framing", applies: hasHead, ...group });
}
