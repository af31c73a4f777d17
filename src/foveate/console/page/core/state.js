// What the page knows, and the topics on which its parts hear of changes.

export const state = {
  /** The daemon's last answers to /api/status, /api/choices and /api/events. */
  status: null,
  choices: null,
  events: [],
  /** Why the daemon is out of reach, or null while it answers. With a reason, all of the above is stale. */
  outage: null,
  /** The camera that the address names, or null if the daemon has no such camera. */
  camera: null,
  /** The name of the screen on show. */
  screen: null,
  /** The tracks and pose of the picture on show, or null if that picture is stale. */
  overlay: null,
};

const listeners = { status: [], camera: [], screen: [], picture: [], tick: [] };

/**
 * Topics:
 * - `status`: a new status has come, or an outage has begun. `state.camera` is set.
 * - `camera`, `screen`: another one was chosen. Drop whatever belonged to the last.
 * - `picture`: a picture has come. The listener is given its overlay.
 * - `tick`: five times a second, while the page is visible.
 */
export const on = (topic, listener) => listeners[topic].push(listener);

export function emit(topic, value) {
  for (const listener of listeners[topic]) {
    try {
      listener(value);
    } catch (error) {
      reportError(error); // One broken part must not freeze the others.
    }
  }
}

export const cameraNames = () => state.status?.cameras.map(({ name }) => name) ?? [];
export const cameraConfig = () => state.status?.config.cameras[state.camera];
export const hasHead = () => Boolean(state.camera) && cameraConfig().ptz !== "none";
