// The WebSocket to one camera: pictures come in, and receipts and moves by hand go out.

import { deadlineIn, openSocket } from "../core/api.js";
import { toast } from "../core/feedback.js";

const RETRY_MS = 1000;
const MOVE_DEADLINE_MS = 750;

const decoded = (bytes) => createImageBitmap(new Blob([bytes], { type: "image/jpeg" }));

async function unpack(buffer) {
  const lengths = new DataView(buffer);
  const jpegAt = 8 + lengths.getUint32(0, true);
  const closeUpAt = jpegAt + lengths.getUint32(4, true);
  const { overlay, close_up: box } = JSON.parse(new TextDecoder().decode(buffer.slice(8, jpegAt)));
  const [image, detail] = await Promise.all([
    decoded(buffer.slice(jpegAt, closeUpAt)),
    box && decoded(buffer.slice(closeUpAt)),
  ]);
  return { overlay, image, closeUp: box && { box, image: detail } };
}

export class Stream {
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
    this.reconnect();
  }

  /** Tells whether there is a link. Moves never queue up behind a slow one, and a stop always goes. */
  steer(request) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    const isMove = request.request === "move";
    if (isMove && this.#unanswered) return true;
    this.#unanswered++;
    this.#socket.send(JSON.stringify(isMove ? { ...request, deadline_ms: deadlineIn(MOVE_DEADLINE_MS) } : request));
    return true;
  }

  /** A socket can take minutes to notice that its network has gone. */
  reconnect() {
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
      if (socket === this.#socket) this.#retry = setTimeout(() => this.reconnect(), RETRY_MS);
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
