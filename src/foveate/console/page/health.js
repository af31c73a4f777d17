// The workers' health, the notices, and the list of events.

import { byId, element, onChange, show } from "./dom.js";

const EVENT_TONES = {
  good: ["acquired", "switched", "found", "following", "recovered", "resumed"],
  wary: ["lost", "missing", "waiting", "paused", "yielded", "stopped"],
  bad: ["fault", "restart", "stall", "refused"],
  busy: ["manual", "adjusted", "reloaded"],
};

/** Whether an event's sender is this camera or the whole box, and not another camera. */
export const concerns = (sender, camera, cameras) => sender === camera || !cameras.includes(sender);

export const toneOf = ({ state, fault }) => (state === "running" ? (fault ? "wary" : "good") : fault ? "bad" : "wary");

function rowsOf(worker) {
  const figure = (value, digits) => element("td", {}, value?.toFixed(digits) ?? "–");
  const drops = Object.entries(worker.drops ?? {});
  const dataset = { tone: toneOf(worker) };
  const trouble = [
    worker.state !== "running" && worker.state,
    worker.restarts && `${worker.restarts} restart${worker.restarts > 1 ? "s" : ""}`,
    worker.fault,
  ].filter(Boolean);
  const row = element(
    "tr",
    { dataset, title: worker.memory_mb ? `${worker.memory_mb.toFixed(0)} MB resident` : "" },
    element("td", { className: "dot" }, worker.kind),
    figure(worker.rate_hz, 0),
    figure(worker.latency_ms, 1),
    element("td", {}, worker.cpu === null ? "–" : `${(worker.cpu * 100).toFixed(0)}%`),
    element(
      "td",
      { title: drops.map(([cause, count]) => `${cause}: ${count}`).join("\n") },
      drops.reduce((sum, [, count]) => sum + count, 0),
    ),
  );
  if (!trouble.length) return [row];
  return [row, element("tr", { dataset }, element("td", { colSpan: 5 }, trouble.join(" · ")))];
}

/** What stands between backticks is a command. */
const showNotices = onChange((notices) => {
  const parts = notices.join(" ").split("`");
  byId("notices").replaceChildren(...parts.map((text, index) => (index % 2 ? element("code", {}, text) : text)));
  byId("notices").hidden = !notices.length;
});

export function showHealth(status, workers) {
  showNotices(status.notices);
  const tones = status.workers.map(toneOf);
  show(byId("summary"), status.summary, ["bad", "wary"].find((tone) => tones.includes(tone)) ?? "good");
  byId("workers").replaceChildren(...workers.flatMap(rowsOf));
}

export const showEvents = onChange((events) => {
  const items = events.map(({ event, reason, track, wall_ns: wallNs }) => {
    const tone = Object.keys(EVENT_TONES).find((name) => EVENT_TONES[name].includes(event)) ?? "plain";
    return element(
      "li",
      { dataset: { tone } },
      element("span", { className: "dot" }, track === null ? event : `${event} · ${track}`),
      element("time", { className: "faint" }, new Date(wallNs / 1e6).toLocaleTimeString([], { hour12: false })),
      element("p", { className: "faint" }, reason),
    );
  });
  byId("events").replaceChildren(...items.reverse());
});
