// The photo on the screen: zoom and pan, and strokes and boxes from mouse, pen and touch.

import { $ } from "./dom.js";

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const PEN_ERASER = 32;

export class Stage {
  marks = null;
  #colours = new Uint32Array(256);
  #pointers = new Map();
  #gesture = null;
  // How many pixels of the photo, across, one of the canvas stands for: now, and at least.
  #step = 0;
  #finest = 1;
  #view = { x: 0, y: 0, zoom: 1, fitted: true };

  // `brush()` gives {tool, id, colour, size}, with the size in pixels of the screen.
  constructor(brush, onEdit, onZoom) {
    Object.assign(this, { brush, onEdit, onZoom, element: $("stage"), canvas: $("strokes") });
    const on = (type, handler, options) => this.element.addEventListener(type, handler.bind(this), options);
    on("pointerdown", this.#down);
    on("pointermove", this.#move);
    on("pointerup", this.#up);
    on("pointercancel", this.#up);
    on("pointerleave", () => { $("cursor").hidden = true; });
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
      this.zoomBy(Math.exp(-clamp(pixels, -150, 150) / 500), this.#onScreen(event));
    }, { passive: false });
    new ResizeObserver(() => this.#view.fitted && this.fit()).observe(this.element);
  }

  get drawing() { return this.#gesture !== null; }

  show(marks, shown, plane) {
    this.marks = marks;
    this.#gesture = null;
    $("sheet").hidden = !marks;
    if (!marks) return;
    [marks.plane, this.#finest, this.#step] = [plane, Math.ceil(marks.width / shown[0]), 0];
    this.fit();
  }

  setPlane(plane) {
    if (this.marks) this.marks.plane = plane;
    this.draw();
  }

  setClasses(classes) {
    const bytes = new Uint8Array(this.#colours.buffer);
    for (const { id, colour } of classes) {
      bytes.set([1, 3, 5].map((i) => parseInt(colour.slice(i, i + 2), 16)).concat(255), 4 * id);
    }
    this.draw();
  }

  // Draw the box, and the strokes within a rectangle of the photo. The canvas is no finer than the screen, and
  // a pixel of it shows any stroke that it covers, so even the thinnest can be seen.
  draw(area) {
    const { marks, canvas } = this;
    if (!marks) return;
    this.#drawBox();
    const [step, { labels }] = [this.#step, marks];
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
        if (labels[from + x]) pixels[to + Math.floor(x / step)] = this.#colours[labels[from + x]];
      }
    }
    canvas.getContext("2d").putImageData(image, left, top);
  }

  place(element, x, y) {
    element.style.left = `${(100 * x) / this.marks.width}%`;
    element.style.top = `${(100 * y) / this.marks.height}%`;
  }

  fit() {
    if (!this.marks) return;
    const { clientWidth, clientHeight } = this.element;
    const { width, height } = this.marks;
    const zoom = this.#fittingZoom();
    this.#view = { x: (clientWidth - width * zoom) / 2, y: (clientHeight - height * zoom) / 2, zoom, fitted: true };
    this.#layOut();
  }

  zoomBy(factor, [x, y] = [this.element.clientWidth / 2, this.element.clientHeight / 2], [dx, dy] = [0, 0]) {
    if (!this.marks) return;
    const view = this.#view;
    const zoom = clamp(view.zoom * factor, this.#fittingZoom() / 4, Math.max(32, this.#fittingZoom()));
    const grown = zoom / view.zoom;
    this.#view = { x: x + dx - (x - view.x) * grown, y: y + dy - (y - view.y) * grown, zoom, fitted: false };
    this.#layOut();
  }

  showCursor() {
    const { tool, colour, size } = this.brush();
    this.element.dataset.mode = tool;
    const painting = tool === "brush" || tool === "eraser";
    Object.assign($("cursor").style, {
      width: `${size}px`, height: `${size}px`, color: tool === "brush" ? colour : "#fff", opacity: Number(painting),
    });
  }

  #fittingZoom() {
    const { clientWidth, clientHeight } = this.element;
    return Math.max(0.001, Math.min((clientWidth - 40) / this.marks.width, (clientHeight - 40) / this.marks.height));
  }

  #layOut() {
    const { x, y, zoom } = this.#view;
    Object.assign($("sheet").style, {
      left: `${x}px`, top: `${y}px`, width: `${this.marks.width * zoom}px`, height: `${this.marks.height * zoom}px`,
    });
    $("sheet").classList.toggle("close", zoom > 4);
    this.onZoom(zoom);
    const step = Math.max(this.#finest, 2 ** Math.ceil(-Math.log2(zoom * 1.25)));
    if (step !== this.#step) {
      const [{ width, height }, { canvas }] = [this.marks, this];
      [this.#step, canvas.width, canvas.height] = [step, Math.ceil(width / step), Math.ceil(height / step)];
      Object.assign(canvas.style, { width: `${(100 * canvas.width * step) / width}%`, height: `${(100 * canvas.height * step) / height}%` });
      this.draw();
    }
    $("fit").textContent = `${Math.round(zoom * 100)}%`;
  }

  #drawBox() {
    const { box, width, height } = this.marks;
    $("box").hidden = !box;
    if (!box) return;
    this.place($("box"), box[0], box[1]);
    $("box").style.width = `${(100 * (box[2] - box[0])) / width}%`;
    $("box").style.height = `${(100 * (box[3] - box[1])) / height}%`;
  }

  #onScreen({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #onPhoto(event) {
    const [x, y] = this.#onScreen(event);
    return [(x - this.#view.x) / this.#view.zoom, (y - this.#view.y) / this.#view.zoom];
  }

  #down(event) {
    // A palm that rests on the screen must not interrupt the pen.
    if (!this.marks || (this.#gesture?.type === "pen" && event.pointerType === "touch")) return;
    document.activeElement?.blur();
    this.element.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") this.#pointers.clear();
    this.#pointers.set(event.pointerId, this.#onScreen(event));
    // A second finger makes a pinch, and takes back what the first has painted.
    if (this.#gesture) this.#abandon();
    const { tool, id, size } = this.brush();
    const erasing = Boolean(event.buttons & PEN_ERASER) || tool === "eraser";
    const moving = this.#pointers.size > 1 || event.button === 1 || event.button === 2 || tool === "pan";
    const point = this.#onPhoto(event);
    this.#gesture = {
      kind: moving ? "pan" : tool === "box" && !erasing ? "box" : "stroke",
      type: event.pointerType, id: erasing ? 0 : id, radius: size / 2 / this.#view.zoom, start: point, last: point,
    };
    this.element.classList.toggle("drawing", this.#gesture.kind === "stroke");
    this.#move(event);
  }

  #move(event) {
    const here = this.#onScreen(event);
    Object.assign($("cursor").style, { left: `${here[0]}px`, top: `${here[1]}px` });
    $("cursor").hidden = event.pointerType === "touch" || !this.marks;
    const gesture = this.#gesture;
    const before = this.#pointers.get(event.pointerId);
    if (!gesture || !before) return;
    this.#pointers.set(event.pointerId, here);
    if (gesture.kind === "pan") {
      const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
      const gap = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
      const middle = ([x, y]) => (other ? [(x + other[0]) / 2, (y + other[1]) / 2] : [x, y]);
      const [from, to] = [middle(before), middle(here)];
      this.zoomBy(other ? gap(here) / gap(before) : 1, from, [to[0] - from[0], to[1] - from[1]]);
    } else if (gesture.kind === "box") {
      const [[x0, x1], [y0, y1]] = [this.marks.width, this.marks.height].map((limit, axis) =>
        [gesture.start, this.#onPhoto(event)].map((p) => clamp(Math.round(p[axis]), 0, limit)).sort((a, b) => a - b));
      this.marks.box = Math.min(x1 - x0, y1 - y0) * this.#view.zoom > 4 ? [x0, y0, x1, y1] : null;
      this.#drawBox();
    } else {
      for (const step of [...(event.getCoalescedEvents?.() ?? []), event]) {
        const point = this.#onPhoto(step);
        this.draw(this.marks.line(gesture.last, point, gesture.radius, gesture.id));
        gesture.last = point;
      }
    }
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size || !this.#gesture) return;
    const { kind } = this.#gesture;
    if (event.type === "pointercancel") this.#abandon();
    this.#gesture = null;
    this.element.classList.remove("drawing");
    if (kind !== "pan" && this.marks.commit()) this.onEdit();
  }

  #abandon() {
    this.marks.restore();
    this.draw();
  }
}
