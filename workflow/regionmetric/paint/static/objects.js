// The objects of one plane, numbered from 1. Nothing here touches the page.

export class Objects {
  // Each object's [left, top, right, bottom], by its number.
  boxes = new Map();
  #numbers;
  #starts;
  #raster = null;

  // `runs` are an object's number or 0, a length, a number, a length and so on, row by row.
  constructor({ size: [width, height], plane, runs, version }) {
    Object.assign(this, { width, height, plane, version });
    this.#numbers = new Int32Array(runs.length / 2);
    this.#starts = new Int32Array(runs.length / 2 + 1);
    for (let run = 0; run < this.#numbers.length; run++) {
      const start = this.#starts[run];
      this.#numbers[run] = runs[2 * run];
      this.#starts[run + 1] = start + runs[2 * run + 1];
      if (runs[2 * run]) this.#extend(runs[2 * run], start, this.#starts[run + 1] - 1);
    }
  }

  // The number of the object at a pixel, or 0.
  at(x, y) {
    if (x < 0 || y < 0 || x >= this.width || y >= this.height) return 0;
    const pixel = y * this.width + x;
    let low = 0;
    for (let high = this.#numbers.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if (this.#starts[middle] <= pixel) low = middle;
      else high = middle;
    }
    return this.#numbers[low];
  }

  // The {object, x, y} of the nearest pixel that belongs to an object, if there is one within `reach`.
  nearest(x, y, reach) {
    let best = null;
    for (let dy = -reach; dy <= reach; dy++) {
      for (let dx = -reach; dx <= reach; dx++) {
        const distance = Math.hypot(dx, dy);
        const object = distance <= reach && distance < (best?.distance ?? Infinity) && this.at(x + dx, y + dy);
        if (object) best = { object, x: x + dx, y: y + dy, distance };
      }
    }
    return best;
  }

  // Every `step`th pixel: its object's number, which is negative on the object's outline.
  raster(step) {
    if (this.#raster?.step === step) return this.#raster.numbers;
    const width = Math.ceil(this.width / step);
    const height = Math.ceil(this.height / step);
    const plain = new Int32Array(width * height);
    for (let y = 0, run = 0; y < height; y++) {
      for (let x = 0; x < width; x++) {
        while (this.#starts[run + 1] <= (y * this.width + x) * step) run++;
        plain[y * width + x] = this.#numbers[run];
      }
    }
    const numbers = plain.map((number, i) => {
      const inner = !number || (plain[i - 1] === number && plain[i + 1] === number && plain[i - width] === number && plain[i + width] === number);
      return inner ? number : -number;
    });
    this.#raster = { step, numbers };
    return numbers;
  }

  #extend(number, first, last) {
    const top = Math.floor(first / this.width);
    const bottom = Math.floor(last / this.width) + 1;
    const wraps = bottom > top + 1;
    const left = wraps ? 0 : first % this.width;
    const right = wraps ? this.width : (last % this.width) + 1;
    const box = this.boxes.get(number) ?? [left, top, right, bottom];
    this.boxes.set(number, [Math.min(box[0], left), box[1], Math.max(box[2], right), bottom]);
  }
}
