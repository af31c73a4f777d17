// Buttons and keys that each send one request: pause, home, presets and downloads.

import { call } from "./api.js";
import { byId, element, isTyping, onPress, toast } from "./dom.js";

const DOWNLOAD_MS = 15 * 60 * 1000;
const KEEP_FILE_MS = 60 * 1000;

async function download(kind, button) {
  button.disabled = button.ariaBusy = true;
  try {
    const response = await call(`${kind}?minutes=${byId("minutes").value}`, undefined, DOWNLOAD_MS);
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
  } catch (error) {
    toast(error.message);
  }
  button.disabled = button.ariaBusy = false;
}

/** `ask` sends an action to the chosen camera. */
export function wireActions(ask) {
  const store = byId("store");
  const storing = () => store.getAttribute("aria-pressed") === "true";
  const preset = async (number) => {
    const body = { number: Number(number), store: storing() };
    store.setAttribute("aria-pressed", false);
    if ((await ask("preset", body)) && body.store) toast(`This pose is now preset ${number}.`, "good");
  };
  store.onclick = () => store.setAttribute("aria-pressed", !storing());
  onPress(byId("presets"), preset);
  byId("presets").onsubmit = (event) => {
    event.preventDefault();
    preset(byId("preset").value);
  };
  byId("pause").onclick = () => ask(byId("pause").value);
  byId("home").onclick = () => ask("home");
  byId("afresh").onclick = () => ask("follow");
  onPress(byId("tracks"), (id) => ask("follow", { track: Number(id) }));
  onPress(byId("downloads"), download);

  addEventListener("keydown", (event) => {
    if (isTyping(event) || event.repeat || byId("steering").hidden) return;
    const key = event.key.toLowerCase();
    if (key === "p") byId("pause").click();
    else if (key === "h") ask("home");
    else if (key === "s") ask("stop");
    else if (/^[0-9]$/.test(key)) preset(key);
  });
}
