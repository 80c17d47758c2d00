// The objects' outlines in the colours of their classes, and the clicks on them.

import { $, make } from "./dom.js";
import { Viewport } from "./viewport.js";

// In pixels of the screen: how far a click may slip or miss, and the least width of an object that is jumped to.
const SLACK = 5;
const FOCUS_WIDTH = 50;
const NO_CLASS = 0xffd8d8d8;
const FILL = 0x40ffffff;

export class ObjectStage extends Viewport {
  objects = null;
  // Each object's class id, or 0; the first is that of object 1.
  predicted = [];

  // `brush()` gives {id, moving, filled}.
  constructor(brush, onEdit, onZoom) {
    super($("outlines"), onZoom);
    Object.assign(this, { brush, onEdit });
    this.colours[0] = NO_CLASS;
  }

  // While the next plane's objects are on their way, none are shown or clicked.
  get #ready() { return this.marks && this.objects?.plane === this.marks.plane; }

  draw() {
    const { canvas, colours, predicted } = this;
    if (!this.marks) return;
    const image = new ImageData(canvas.width, canvas.height);
    const pixels = new Uint32Array(image.data.buffer);
    const numbers = this.#ready ? this.objects.raster(this.step) : [];
    const { filled } = this.brush();
    for (let i = 0; i < numbers.length; i++) {
      const number = numbers[i];
      if (number < 0) pixels[i] = colours[predicted[-number - 1] ?? 0];
      else if (number && filled) pixels[i] = colours[predicted[number - 1] ?? 0] & FILL;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    this.#drawDots();
  }

  #drawDots() {
    $("dots").replaceChildren(...(this.#ready ? this.marks.all : []).filter(this.#inPlane).map((click) => this.#dot(click)));
  }

  // Bring an object to the middle, and put a ring around it.
  focus(object) {
    if (!this.#ready || !this.objects.boxes.has(object)) return;
    const [left, top, right, bottom] = this.objects.boxes.get(object);
    const middle = [(left + right) / 2, (top + bottom) / 2];
    const side = Math.max(right - left, bottom - top);
    this.centre(...middle, Math.min(8, FOCUS_WIDTH / side));
    this.place($("hint"), ...middle);
    Object.assign($("hint").style, { width: `${(160 * side) / this.marks.width}%`, height: `${(160 * side) / this.marks.height}%` });
    $("hint").hidden = false;
  }

  begin(event) {
    return { kind: this.brush().moving ? "pan" : "click", start: this.onScreen(event), takingBack: event.button === 2 };
  }

  drag(gesture, event) {
    const [x, y] = this.onScreen(event);
    if (Math.hypot(x - gesture.start[0], y - gesture.start[1]) > SLACK) gesture.kind = "pan";
  }

  finish({ kind, takingBack }, event) {
    if (kind !== "click" || !this.#ready) return;
    const [x, y] = this.onPhoto(event).map(Math.floor);
    const reach = Math.ceil(SLACK / this.zoom);
    const hit = this.objects.nearest(x, y, reach);
    const isHit = (click) => (click.object ? click.object === hit?.object : this.#inPlane(click) && Math.hypot(click.x - x, click.y - y) <= reach);
    const changed = takingBack || !hit ? this.marks.remove(isHit) : this.marks.toggle(hit.object, hit.x, hit.y, this.brush().id);
    if (!changed) return;
    $("hint").hidden = true;
    this.#drawDots();
    this.onEdit();
  }

  abandon() {}

  // Remove the clicks that are in sight. Returns whether there were any.
  clear() { return this.#ready && this.marks.remove((click) => this.marks.planes === 1 || this.#inPlane(click)); }

  #inPlane = ({ object, z, time }) =>
    (object ? this.objects.boxes.has(object) : Math.round(z) === this.marks.z && Math.round(time) === this.marks.time);

  #dot({ x, y, id, object }) {
    const dot = make("i", { className: object ? "" : "missed" });
    dot.style.background = `rgb(${new Uint8Array(this.colours.buffer, 4 * id, 3).join()})`;
    this.place(dot, x + 0.5, y + 0.5);
    return dot;
  }
}
