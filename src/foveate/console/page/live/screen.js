// The live screen, whose cards are in index.html.

import { byId } from "../core/dom.js";
import { addScreen } from "../core/screens.js";

export const mount = () => addScreen({ name: "live", title: "Live", node: byId("live") });
