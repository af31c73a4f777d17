// Commands to the daemon. Each carries a deadline, past which the server refuses it.

import { call, deadlineIn } from "./api.js";
import { refresh } from "./daemon.js";
import { toast } from "./feedback.js";
import { state } from "./state.js";

const DEADLINE_MS = 2000;
const ANSWER_MS = 4000; // The daemon answers within 3 s of taking a command.
const UNANSWERED = {
  stop: "no answer came to Stop, so the head may still be turning.",
  other: "no answer came. If the command was not carried out, it will not be later.",
};

/** For a command that follows some waiting: take it at the operator's gesture. */
export const newDeadline = () => deadlineIn(DEADLINE_MS);

/**
 * Resolves to `{ result }` once the command has been carried out, or else shows why not and resolves to null.
 * Tell of success only after that. Stop alone has no deadline, since a late one is better than none.
 */
export async function command(path, body = {}, deadline = newDeadline()) {
  const kind = path.endsWith("/stop") ? "stop" : "other";
  const headers = kind === "stop" ? {} : { "Foveate-Deadline": deadline };
  try {
    const answer = await (await call(path, { body, headers, timeoutMs: DEADLINE_MS + ANSWER_MS })).json();
    await refresh();
    return answer;
  } catch (error) {
    toast(error.unanswered ? UNANSWERED[kind] : error.message);
    return null;
  }
}

/** A command to a camera. Name the camera if anything was awaited since the operator's gesture. */
export const ask = async (action, body, camera = state.camera) =>
  camera && command(`cameras/${camera}/${action}`, body);

/** Changes one setting, by its dotted name. Null restores the config's value. */
export const adjust = (name, value, deadline) => command("adjust", { settings: { [name]: value } }, deadline);
