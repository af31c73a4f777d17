// The list of a camera's zones, and changes to it.

import { get } from "./api.js";
import { byId, degrees, element, onChange, show, toast } from "./dom.js";
import { Room } from "./room.js";

const HELP = {
  usable:
    "Zones stay fixed to the room as the camera turns. Faces in an exclusion zone, such as on a poster, are " +
    "ignored. If there are start zones, following starts only in one.",
  unusable: "Zones need a head that reports where it points.",
};
const NAMES = { start: "Start", exclude: "Exclusion" };

export class Zones {
  #camera;

  constructor(adjust) {
    this.adjust = adjust;
    byId("zones-reset").onclick = () => adjust(`cameras.${this.#camera}.zones`, null);
  }

  show(status, camera, usable) {
    this.#camera = camera;
    show(byId("zones-help"), usable ? HELP.usable : HELP.unusable);
    byId("zone-tools").hidden = !usable;
    byId("zones-reset").hidden = !(`cameras.${camera}.zones` in status.overrides);
    this.#list(status.config.cameras[camera].zones);
  }

  add(kind, box, scene) {
    const room = Room.of(scene);
    if (!room) return toast(HELP.unusable);
    return this.#change((zones) => {
      let number = 1;
      while (zones.some(({ name }) => name === `${NAMES[kind]} ${number}`)) number++;
      return [...zones, { name: `${NAMES[kind]} ${number}`, kind, ...room.ranges(box) }];
    });
  }

  /** Edits the daemon's present list, so that what another operator has just drawn is kept. */
  async #change(edit) {
    const camera = this.#camera;
    try {
      await this.adjust(`cameras.${camera}.zones`, edit((await get("status")).config.cameras[camera].zones));
    } catch (error) {
      toast(error.message);
    }
  }

  #list = onChange((zones) => byId("zone-list").replaceChildren(...zones.map((zone) => this.#item(zone))));

  #item(zone) {
    const shape = ({ kind, pan, tilt }) => `${kind} ${pan} ${tilt}`; // Not the name, which may just have changed.
    const isIt = (other) => shape(other) === shape(zone);
    const rename = ({ target }) => {
      const name = (target.value = target.value.trim() || zone.name);
      this.#change((zones) => zones.map((other) => (isIt(other) ? { ...other, name } : other)));
    };
    const remove = () => this.#change((zones) => zones.filter((other) => !isIt(other)));
    const range = (angles) => angles.map(degrees).join(" to ");
    return element(
      "li",
      { dataset: { tone: zone.kind === "start" ? "busy" : "bad" } },
      element("input", { value: zone.name, maxLength: 80, ariaLabel: `Name of the ${zone.kind} zone`, onchange: rename }),
      element("button", { className: "quiet", onclick: remove }, "Delete"),
      element("span", { className: "faint" }, `pan ${range(zone.pan)}, tilt ${range(zone.tilt)}`),
    );
  }
}
