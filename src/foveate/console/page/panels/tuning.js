// The settings of tracking and detection that can be changed while the daemon runs.

import { capitalised, element } from "../core/dom.js";
import { addPanel } from "../core/panels.js";
import { settingControl, settingGroup } from "../core/setting.js";
import { cameraConfig, on, state } from "../core/state.js";

const asOptions = (names) => names.map((name) => [name, name]);

/** What `auto` stands for, which only the tracks tell. */
let lastDetector;

function detectorInUse() {
  const { detector } = state.status.config.detection;
  return detector === "auto" ? lastDetector : detector;
}

function methodInUse() {
  const { method } = cameraConfig().tracking;
  return method === "face" && detectorInUse() === "colour" ? "comaniciu-ramesh" : method;
}

function createGroups({ method, choose, detector, automatic }) {
  const control = (table) => (key, label, rest) =>
    settingControl({ id: `set-${key}`, label, name: () => `${table()}.${key}`, ...rest });
  const [tracking, detection] = [() => `cameras.${state.camera}.tracking`, () => "detection"].map(control);
  const ofCamera = [
    tracking("choose", "Who becomes the target", { options: asOptions(choose) }),
    tracking("method", "Method", {
      options: asOptions(Object.keys(method)),
      help: (name) => `${capitalised(method[name].replaceAll("`", ""))}.`,
    }),
    tracking("failure_threshold", "Failure threshold", {
      automatic: () => automatic.failure_threshold[methodInUse()],
      help: () => "A track is lost below this score.",
    }),
  ];
  const ofBox = [
    detection("detector", "Detector", {
      options: asOptions(detector),
      help: (name) => (name === "auto" && detectorInUse() ? `Now ${detectorInUse()}.` : ""),
    }),
    detection("threshold", "Detection threshold", {
      automatic: () => automatic.threshold[detectorInUse()],
      help: () => "The least score of a new face.",
    }),
  ];
  return [settingGroup(ofCamera), settingGroup(ofBox, { wholeBox: true })];
}

export function mount() {
  const node = element("div");
  let groups;
  function update() {
    if (!groups) node.append(...(groups = createGroups(state.choices)).map((group) => group.node));
    for (const group of groups) group.update();
  }
  on("picture", (overlay) => (lastDetector = overlay.detector || lastDetector));
  addPanel({ name: "tuning", title: "Tuning", node, update });
}
