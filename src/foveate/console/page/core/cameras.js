// The two kinds of camera: those whose picture never turns, and those on a real head.

import { cameraNames, state } from "./state.js";

export const configOf = (camera) => state.status.config.cameras[camera];

/** A digital crop leaves the picture as it is. */
export const isFixed = (camera) => ["none", "digital"].includes(configOf(camera).ptz.split("?")[0]);

export const fixedCameras = () => cameraNames().filter(isFixed);
export const headCameras = () => cameraNames().filter((camera) => !isFixed(camera));
