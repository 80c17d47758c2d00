// One photo's marks: a class id for each pixel, the box, and their history. Nothing here touches the page.

import { History } from "./history.js";

export class Marks extends History {
  constructor([width, height, planes], { runs, box, boxClasses }) {
    super({ runs, box, boxClasses });
    Object.assign(this, { width, height, planes, plane: 0, all: null });
  }

  // The plane that is shown.
  get labels() {
    const size = this.width * this.height;
    return this.all.subarray(this.plane * size, (this.plane + 1) * size);
  }

  // A photo that is not open keeps only its runs, until `restore`.
  release() { this.all = null; }

  stateOf({ runs, box, boxClasses }) { return { runs, box, boxClasses }; }

  // `state` is the last finished edit, as it is sent: runs of [class id, length, ...], the box, and
  // its classes as [object, ground].
  restore(state = this.state) {
    this.all ??= new Uint8Array(this.width * this.height * this.planes);
    let start = 0;
    for (let i = 0; i < state.runs.length; i += 2) {
      this.all.fill(state.runs[i], start, (start += state.runs[i + 1]));
    }
    this.state = state;
    this.box = state.box;
    this.boxClasses = state.boxClasses;
  }

  // Paint a line with round ends and hard edges. Returns the rectangle that may have changed.
  line([x0, y0], [x1, y1], radius, id) {
    const { labels } = this;
    radius = Math.max(radius, 0.71);
    const [dx, dy] = [x1 - x0, y1 - y0];
    const length = dx * dx + dy * dy || 1;
    const left = Math.max(0, Math.floor(Math.min(x0, x1) - radius));
    const top = Math.max(0, Math.floor(Math.min(y0, y1) - radius));
    const right = Math.min(this.width, Math.ceil(Math.max(x0, x1) + radius));
    const bottom = Math.min(this.height, Math.ceil(Math.max(y0, y1) + radius));
    for (let y = top; y < bottom; y++) {
      for (let x = left; x < right; x++) {
        const px = x + 0.5 - x0, py = y + 0.5 - y0;
        const along = Math.min(1, Math.max(0, (px * dx + py * dy) / length));
        if ((px - along * dx) ** 2 + (py - along * dy) ** 2 <= radius * radius) {
          labels[y * this.width + x] = id;
        }
      }
    }
    return [left, top, right, bottom];
  }

  // Finish an edit. Returns whether it changed anything.
  commit() {
    const labels = this.all;
    const runs = [];
    for (let start = 0, end = 1; start < labels.length; start = end++) {
      const id = labels[start];
      while (end < labels.length && labels[end] === id) end++;
      runs.push(id, end - start);
    }
    const before = this.state;
    const sameRuns = runs.length === before.runs.length && runs.every((value, i) => value === before.runs[i]);
    if (!this.box) this.boxClasses = null;
    if (sameRuns && String([this.box, this.boxClasses]) === String([before.box, before.boxClasses])) return false;
    this.record({ runs, box: this.box, boxClasses: this.boxClasses });
    return true;
  }

  byPlane({ runs }) {
    const size = this.width * this.height;
    const planes = new Map();
    for (let i = 0, start = 0; i < runs.length; start += runs[i + 1], i += 2) {
      const end = start + runs[i + 1];
      for (let plane = Math.floor(start / size); runs[i] && plane * size < end; plane++) {
        const run = [runs[i], Math.max(start, plane * size), Math.min(end, (plane + 1) * size)];
        planes.set(plane, `${planes.get(plane) ?? ""}${run};`);
      }
    }
    return planes;
  }

  // Only the plane that is shown, and the box.
  clear() {
    this.labels.fill(0);
    this.box = null;
    return this.commit();
  }
}
