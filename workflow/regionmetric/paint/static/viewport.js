// The photo on the screen, with zoom and pan from mouse, pen and touch, and a canvas over it.

import { $ } from "./dom.js";

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

// A subclass has draw(), and handles gestures: begin(event) returns one with its `kind`, drag(gesture, event)
// follows it unless that is "pan", and finish(gesture, event) or abandon() ends it.
export class Viewport {
  marks = null;
  // Each class's colour as a pixel of the canvas, by id.
  colours = new Uint32Array(256);
  // How many pixels of the photo, across, one of the canvas stands for: now, and at least.
  step = 0;
  #finest = 1;
  #pointers = new Map();
  #gesture = null;
  #view = { x: 0, y: 0, zoom: 1, fitted: true };

  constructor(canvas, onZoom) {
    Object.assign(this, { canvas, onZoom, element: $("stage") });
    const on = (type, handler, options) => this.element.addEventListener(type, handler.bind(this), options);
    on("pointerdown", this.#down);
    on("pointermove", this.#move);
    on("pointerup", this.#up);
    on("pointercancel", this.#up);
    on("contextmenu", (event) => event.preventDefault());
    on("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
      this.zoomBy(Math.exp(-clamp(pixels, -150, 150) / 500), this.onScreen(event));
    }, { passive: false });
    new ResizeObserver(() => this.#view.fitted && this.fit()).observe(this.element);
  }

  get drawing() { return this.#gesture !== null; }

  get zoom() { return this.#view.zoom; }

  show(marks, shown, plane) {
    this.marks = marks;
    this.#gesture = null;
    $("sheet").hidden = !marks;
    if (!marks) return;
    [marks.plane, this.#finest, this.step] = [plane, Math.ceil(marks.width / shown[0]), 0];
    this.fit();
  }

  setPlane(plane) {
    if (this.marks) this.marks.plane = plane;
    this.draw();
  }

  setClasses(classes) {
    const bytes = new Uint8Array(this.colours.buffer);
    for (const { id, colour } of classes) {
      bytes.set([1, 3, 5].map((i) => parseInt(colour.slice(i, i + 2), 16)).concat(255), 4 * id);
    }
    this.draw();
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

  // Bring a point of the photo to the middle, at this zoom or closer.
  centre(x, y, leastZoom) {
    const { clientWidth, clientHeight } = this.element;
    const zoom = Math.max(this.zoom, leastZoom);
    this.#view = { x: clientWidth / 2 - x * zoom, y: clientHeight / 2 - y * zoom, zoom, fitted: false };
    this.#layOut();
  }

  onScreen({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  onPhoto(event) {
    const [x, y] = this.onScreen(event);
    return [(x - this.#view.x) / this.#view.zoom, (y - this.#view.y) / this.#view.zoom];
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
    if (step !== this.step) {
      const [{ width, height }, { canvas }] = [this.marks, this];
      [this.step, canvas.width, canvas.height] = [step, Math.ceil(width / step), Math.ceil(height / step)];
      Object.assign(canvas.style, { width: `${(100 * canvas.width * step) / width}%`, height: `${(100 * canvas.height * step) / height}%` });
      this.draw();
    }
    $("fit").textContent = `${Math.round(zoom * 100)}%`;
  }

  #down(event) {
    // A palm that rests on the screen must not interrupt the pen.
    if (!this.marks || (this.#gesture?.type === "pen" && event.pointerType === "touch")) return;
    document.activeElement?.blur();
    this.element.setPointerCapture(event.pointerId);
    if (event.pointerType !== "touch") this.#pointers.clear();
    this.#pointers.set(event.pointerId, this.onScreen(event));
    // A second finger makes a pinch, and takes back what the first has begun.
    if (this.#gesture) this.abandon();
    const moving = this.#pointers.size > 1 || event.button === 1;
    this.#gesture = { type: event.pointerType, ...(moving ? { kind: "pan" } : this.begin(event)) };
    this.#move(event);
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!this.#gesture || !before) return;
    const here = this.onScreen(event);
    this.#pointers.set(event.pointerId, here);
    if (this.#gesture.kind !== "pan") return this.drag(this.#gesture, event);
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    const gap = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
    const middle = ([x, y]) => (other ? [(x + other[0]) / 2, (y + other[1]) / 2] : [x, y]);
    const [from, to] = [middle(before), middle(here)];
    this.zoomBy(other ? gap(here) / gap(before) : 1, from, [to[0] - from[0], to[1] - from[1]]);
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size || !this.#gesture) return;
    const gesture = this.#gesture;
    this.#gesture = null;
    if (event.type === "pointercancel") this.abandon();
    else this.finish(gesture, event);
  }
}
