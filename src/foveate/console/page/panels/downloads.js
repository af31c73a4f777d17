// The black box's last minutes, as a report or a recording. It is part of the Health panel.

import { call } from "../core/api.js";
import { byId, element, onPress, show } from "../core/dom.js";
import { toast } from "../core/feedback.js";
import { cameraNames, on, state } from "../core/state.js";

const DOWNLOAD_MS = 15 * 60 * 1000;
const KEEP_FILE_MS = 60 * 1000;
const SPANS = { 1: "last minute", 5: "last 5 minutes", 15: "last 15 minutes", 60: "last hour" };

const spans = Object.entries(SPANS).map(([value, words]) => new Option(words, value, false, value === "5"));
const minutes = element("select", { id: "minutes", ariaLabel: "How much to download" }, ...spans);
const scope = element(
  "select",
  { id: "scope", ariaLabel: "What to download" },
  new Option("", "camera"),
  new Option("The whole machine", "box"),
);

async function download(kind, button) {
  if (button.ariaBusy === "true") return;
  const camera = !scope.hidden && scope.value === "camera" ? `&camera=${state.camera}` : "";
  button.ariaBusy = true;
  try {
    const response = await call(`${kind}?minutes=${minutes.value}${camera}`, { timeoutMs: DOWNLOAD_MS });
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
  } catch (error) {
    toast(error.message);
  }
  button.ariaBusy = false;
}

export function mount() {
  const kinds = { report: "Report", recording: "Recording" };
  const buttons = element(
    "div",
    { className: "pair" },
    ...Object.entries(kinds).map(([value, title]) => element("button", { value }, title)),
  );
  const off = element("p", { className: "faint" }, "Recording is off in the config, so there is nothing to download.");
  byId("health").append(
    element(
      "div",
      { id: "downloads", className: "settings" },
      element("h2", {}, "Download", minutes),
      scope,
      buttons,
      off,
    ),
  );
  onPress(buttons, download);
  on("status", () => {
    const { enabled } = state.status.config.recording;
    show(scope.options[0], `This camera: ${state.camera}`);
    scope.hidden = !enabled || cameraNames().length < 2;
    buttons.hidden = minutes.hidden = !enabled;
    off.hidden = enabled;
  });
}
