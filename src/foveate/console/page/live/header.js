// The box's health in one line, its notices, and signing out.

import { isSignedIn, signOut } from "../core/api.js";
import { byId, element, onChange, show } from "../core/dom.js";
import { on, state } from "../core/state.js";

/** What stands between backticks is a command. */
const showNotices = onChange((notices) => {
  const parts = notices.join(" ").split("`");
  byId("notices").replaceChildren(...parts.map((text, index) => (index % 2 ? element("code", {}, text) : text)));
  byId("notices").hidden = !notices.length;
});

function showHeader() {
  const { status, outage } = state;
  const summary = byId("summary");
  if (outage) show(summary, "Not connected", "bad");
  else if (status)
    show(summary, status.summary, status.faults.length ? "bad" : status.troubles.length ? "wary" : "good");
  summary.title = summary.textContent;
  showNotices(status?.notices ?? []);
  byId("sign-out").hidden = !isSignedIn();
}

export function mount() {
  on("tick", showHeader);
  byId("sign-out").onclick = signOut;
}
