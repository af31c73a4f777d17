// The WebSocket to one camera: pictures come in, and receipts and moves by hand go out.

import { openSocket } from "./api.js";
import { toast } from "./dom.js";

const RETRY_MS = 1000;

const decoded = (bytes) => createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));

async function unpack(buffer) {
  const lengths = new DataView(buffer);
  const jpegAt = 8 + lengths.getUint32(0, true);
  const closeUpAt = jpegAt + lengths.getUint32(4, true);
  const { scene, close_up: box } = JSON.parse(new TextDecoder().decode(buffer.slice(8, jpegAt)));
  const [image, detail] = await Promise.all([
    decoded(buffer.slice(jpegAt, closeUpAt)),
    box && decoded(buffer.slice(closeUpAt)),
  ]);
  return { scene, image, closeUp: box && { box, image: detail } };
}

export class Live {
  #socket = null;
  #camera = null;
  #retry;
  #unanswered = 0;

  constructor(onPicture, wantedWidth) {
    this.onPicture = onPicture;
    this.wantedWidth = wantedWidth;
  }

  /** Null ends the stream, so that a hidden page costs the box nothing. */
  watch(camera) {
    if (camera === this.#camera) return;
    this.#camera = camera;
    this.#connect();
  }

  /** Moves never queue up behind a slow link, to be carried out late. A stop always goes. */
  steer(request) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return;
    if (request.request === "move" && this.#unanswered) return;
    this.#unanswered++;
    this.#socket.send(JSON.stringify(request));
  }

  #connect() {
    clearTimeout(this.#retry);
    this.#socket?.close();
    this.#socket = null;
    this.#unanswered = 0;
    if (!this.#camera) return;
    const socket = (this.#socket = openSocket(`cameras/${this.#camera}/live?width=${this.wantedWidth()}`));
    let inOrder = Promise.resolve();
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.#answered(JSON.parse(data));
      else inOrder = inOrder.then(() => this.#show(socket, data)).catch(reportError);
    };
    socket.onclose = () => {
      if (socket === this.#socket) this.#retry = setTimeout(() => this.#connect(), RETRY_MS);
    };
  }

  #answered({ error }) {
    this.#unanswered--;
    if (error) toast(error);
  }

  async #show(socket, data) {
    try {
      const picture = await unpack(data);
      if (socket === this.#socket) this.onPicture(picture);
    } finally {
      const receipt = JSON.stringify({ request: "shown", width: this.wantedWidth() });
      if (socket.readyState === WebSocket.OPEN) socket.send(receipt);
    }
  }
}
