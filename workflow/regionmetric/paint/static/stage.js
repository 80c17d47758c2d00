// Strokes and boxes from mouse, pen and touch.

import { $ } from "./dom.js";
import { Viewport, clamp } from "./viewport.js";

const PEN_ERASER = 32;

export class Stage extends Viewport {
  // `brush()` gives {tool, id, colour, size}, with the size in pixels of the screen.
  constructor(brush, onEdit, onZoom) {
    super($("strokes"), onZoom);
    Object.assign(this, { brush, onEdit });
    this.element.addEventListener("pointerleave", () => { $("cursor").hidden = true; });
    this.element.addEventListener("pointermove", (event) => this.#placeCursor(event));
    this.element.addEventListener("pointerdown", (event) => this.#placeCursor(event));
  }

  // Draw the box, and the strokes within a rectangle of the photo. The canvas is no finer than the screen, and
  // a pixel of it shows any stroke that it covers, so even the thinnest can be seen.
  draw(area) {
    const { marks, canvas } = this;
    if (!marks) return;
    this.#drawBox();
    const [step, { labels }] = [this.step, marks];
    const [x0, y0, x1, y1] = area ?? [0, 0, marks.width, marks.height];
    const [left, top] = [Math.floor(x0 / step), Math.floor(y0 / step)];
    const [width, height] = [Math.ceil(x1 / step) - left, Math.ceil(y1 / step) - top];
    if (width <= 0 || height <= 0) return;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const [right, bottom] = [Math.min(marks.width, (left + width) * step), Math.min(marks.height, (top + height) * step)];
    for (let y = top * step; y < bottom; y++) {
      const [from, to] = [y * marks.width, (Math.floor(y / step) - top) * width - left];
      for (let x = left * step; x < right; x++) {
        if (labels[from + x]) pixels[to + Math.floor(x / step)] = this.colours[labels[from + x]];
      }
    }
    canvas.getContext("2d").putImageData(image, left, top);
  }

  // Remove the marks that are in sight. Returns whether there were any.
  clear() { return this.marks.clear(); }

  showCursor() {
    const { tool, colour, size } = this.brush();
    this.element.dataset.mode = tool;
    const painting = tool === "brush" || tool === "eraser";
    Object.assign($("cursor").style, {
      width: `${size}px`, height: `${size}px`, color: tool === "brush" ? colour : "#fff", opacity: Number(painting),
    });
  }

  #drawBox() {
    const { box, width, height } = this.marks;
    $("box").hidden = !box;
    if (!box) return;
    this.place($("box"), box[0], box[1]);
    $("box").style.width = `${(100 * (box[2] - box[0])) / width}%`;
    $("box").style.height = `${(100 * (box[3] - box[1])) / height}%`;
  }

  #placeCursor(event) {
    const [x, y] = this.onScreen(event);
    Object.assign($("cursor").style, { left: `${x}px`, top: `${y}px` });
    $("cursor").hidden = event.pointerType === "touch" || !this.marks;
  }

  begin(event) {
    const { tool, id, size } = this.brush();
    if (event.button === 2 || tool === "pan") return { kind: "pan" };
    const erasing = Boolean(event.buttons & PEN_ERASER) || tool === "eraser";
    const kind = tool === "box" && !erasing ? "box" : "stroke";
    const point = this.onPhoto(event);
    this.element.classList.toggle("drawing", kind === "stroke");
    return { kind, id: erasing ? 0 : id, radius: size / 2 / this.zoom, start: point, last: point };
  }

  drag(gesture, event) {
    if (gesture.kind === "box") {
      const [[x0, x1], [y0, y1]] = [this.marks.width, this.marks.height].map((limit, axis) =>
        [gesture.start, this.onPhoto(event)].map((p) => clamp(Math.round(p[axis]), 0, limit)).sort((a, b) => a - b));
      this.marks.box = Math.min(x1 - x0, y1 - y0) * this.zoom > 4 ? [x0, y0, x1, y1] : null;
      this.#drawBox();
    } else {
      for (const step of [...(event.getCoalescedEvents?.() ?? []), event]) {
        const point = this.onPhoto(step);
        this.draw(this.marks.line(gesture.last, point, gesture.radius, gesture.id));
        gesture.last = point;
      }
    }
  }

  finish({ kind }) {
    if (kind === "box" && this.marks.box && this.marks.box !== this.marks.state.box) this.marks.boxClasses = this.brush().boxClasses();
    this.element.classList.remove("drawing");
    if (kind !== "pan" && this.marks.commit()) this.onEdit();
  }

  abandon() {
    this.element.classList.remove("drawing");
    this.marks.restore();
    this.draw();
  }
}
