// The workers that serve the chosen camera, and how they fare.

import { element, show, syncList } from "../core/dom.js";
import { addPanel } from "../core/panels.js";
import { state } from "../core/state.js";

const COLUMNS = ["Worker", "Hz", "ms", "CPU", "Drops"];

const toneOf = ({ state, fault }) => (state === "running" ? (fault ? "wary" : "good") : fault ? "bad" : "wary");

function rowsOf(worker) {
  const drops = Object.entries(worker.drops ?? {});
  const figure = (text, title = "") => element("td", { title }, (!state.outage && text) || "–");
  const dataset = { tone: toneOf(worker) };
  const trouble = [
    worker.state !== "running" && worker.state,
    worker.restarts && `${worker.restarts} restart${worker.restarts > 1 ? "s" : ""}`,
    worker.fault,
  ].filter(Boolean);
  const row = element(
    "tr",
    { dataset, title: worker.memory_mb ? `${worker.memory_mb.toFixed(0)} MB resident` : "" },
    element("td", { className: "dot" }, worker.idle ? `${worker.kind} (idle)` : worker.kind),
    figure(worker.rate_hz?.toFixed(0)),
    figure(worker.latency_ms?.toFixed(1)),
    figure(worker.cpu !== null && `${(worker.cpu * 100).toFixed(0)}%`),
    figure(String(drops.reduce((sum, [, count]) => sum + count, 0)), drops.map((drop) => drop.join(": ")).join("\n")),
  );
  if (!trouble.length || state.outage) return [row];
  return [row, element("tr", { dataset }, element("td", { colSpan: COLUMNS.length }, trouble.join(" · ")))];
}

export function mount() {
  const head = element("thead", {}, element("tr", {}, ...COLUMNS.map((title) => element("th", {}, title))));
  const body = element("tbody", { id: "workers" });
  const about = element("p", { className: "faint", id: "about" });
  const troubles = element("ul", {
    id: "troubles",
    ariaLabel: "All that is wrong on the machine",
    dataset: { tone: "bad" },
  });
  function update() {
    const { workers, cameras, version } = state.status;
    const { source, ptz } = cameras.find(({ name }) => name === state.camera);
    body.replaceChildren(
      ...workers.filter(({ cameras }) => !cameras.length || cameras.includes(state.camera)).flatMap(rowsOf),
    );
    syncList(troubles, state.outage ? [] : state.status.troubles, {
      key: String,
      create: (text) => element("li", {}, text),
    });
    show(about, `Video: ${source}\nHead: ${ptz}\nFoveate ${version}`);
  }
  addPanel({
    name: "health",
    title: "Health",
    node: element("div", {}, troubles, element("table", {}, head, body), about),
    update,
  });
}
