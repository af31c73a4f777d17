// The list of a camera's zones, and changes to it.

import { get } from "./api.js";
import { byId, degrees, element, onChange, show, toast } from "./dom.js";
import { Room } from "./room.js";

const HELP = {
  usable:
    "Zones stay fixed to the room as the camera turns. People in an exclusion zone, such as on a poster, are " +
    "ignored. If there are start zones, following starts only in one.",
  unusable: "Drawing a zone needs a head that reports where it points. A fixed camera takes polygons from the config.",
};
const NAMES = { start: "Start", exclude: "Exclusion" };
const UNCHANGED = { drawn: [], disabled: [] };

const shape = ({ kind, pan, tilt, polygon }) => `${kind} ${pan} ${tilt} ${polygon}`;
const same = (one, other) => one.name === other.name && shape(one) === shape(other);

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
    byId("zones-reset").hidden = !status.zones[camera];
    this.#list(status.config.cameras[camera].zones, status.zones[camera] ?? UNCHANGED);
  }

  add(kind, box, scene) {
    const room = Room.of(scene);
    if (!room) return toast(HELP.unusable);
    return this.#change(({ drawn, disabled }, acting) => {
      let number = 1;
      while ([...acting, ...disabled].some(({ name }) => name === `${NAMES[kind]} ${number}`)) number++;
      return { drawn: [...drawn, { name: `${NAMES[kind]} ${number}`, kind, ...room.ranges(box) }] };
    });
  }

  /** Edits the daemon's present lists, so that what another operator has just drawn is kept. */
  async #change(edit) {
    const camera = this.#camera;
    try {
      const status = await get("status");
      const changes = status.zones[camera] ?? UNCHANGED;
      await this.adjust(`cameras.${camera}.zones`, { ...changes, ...edit(changes, status.config.cameras[camera].zones) });
    } catch (error) {
      toast(error.message);
    }
  }

  #list = onChange((acting, { drawn, disabled }) => {
    const ofConfig = acting.filter((zone) => !drawn.some((other) => same(zone, other)));
    byId("zone-list").replaceChildren(
      ...ofConfig.map((zone) => this.#configItem(zone, true)),
      ...disabled.map((zone) => this.#configItem(zone, false)),
      ...drawn.map((zone) => this.#drawnItem(zone)),
    );
  });

  #configItem(zone, enabled) {
    const toggle = () =>
      this.#change(({ disabled }) => ({
        disabled: [...disabled.filter((other) => !same(zone, other)), ...(enabled ? [zone] : [])],
      }));
    const origin = enabled ? "From the config" : "From the config, disabled";
    return item(zone, origin, { readOnly: true, disabled: !enabled }, enabled ? "Disable" : "Enable", toggle);
  }

  #drawnItem(zone) {
    const isIt = (other) => shape(other) === shape(zone); // Not by name, which may just have changed.
    const rename = ({ target }) => {
      const name = (target.value = target.value.trim() || zone.name);
      this.#change(({ drawn }) => ({ drawn: drawn.map((other) => (isIt(other) ? { ...other, name } : other)) }));
    };
    const remove = () => this.#change(({ drawn }) => ({ drawn: drawn.filter((other) => !isIt(other)) }));
    return item(zone, "Drawn", { onchange: rename }, "Delete", remove);
  }
}

function item(zone, origin, nameField, action, onclick) {
  const range = (angles) => angles.map(degrees).join(" to ");
  const place = zone.polygon ? `${zone.polygon.length} corners` : `pan ${range(zone.pan)}, tilt ${range(zone.tilt)}`;
  return element(
    "li",
    { dataset: { tone: { start: "busy", exclude: "bad", count: "wary" }[zone.kind] } },
    element("input", { value: zone.name, maxLength: 80, ariaLabel: `Name of the ${zone.kind} zone`, ...nameField }),
    element("button", { className: "quiet", onclick }, action),
    element("span", { className: "faint" }, `${origin}: ${place}`),
  );
}
