// One photo's clicks and their history. Nothing here touches the page.

import { History } from "./history.js";

// A click is {x, y, z, time, id, object}: its class's id, and its object's number from 1, or 0 if it has none.
export class Clicks extends History {
  plane = 0;

  constructor({ size: [width, height], planes: [times, depth], clicks }) {
    super({ clicks });
    Object.assign(this, { width, height, depth, planes: times * depth });
  }

  get all() { return this.state.clicks; }

  get time() { return Math.floor(this.plane / this.depth); }

  get z() { return this.plane % this.depth; }

  stateOf({ clicks }) { return { clicks }; }

  // Give an object a class. If a click gave it that class already, that click is taken back.
  toggle(object, x, y, id) {
    const { z, time } = this;
    const clicks = this.all.filter((click) => click.object !== object);
    if (!this.all.some((click) => click.object === object && click.id === id)) clicks.push({ x, y, z, time, id, object });
    this.record({ clicks });
    return true;
  }

  // Take back the clicks for which `unwanted` is true. Returns whether there were any.
  remove(unwanted) {
    if (!this.all.some(unwanted)) return false;
    this.record({ clicks: this.all.filter((click) => !unwanted(click)) });
    return true;
  }

  byPlane({ clicks }) {
    const planes = new Map();
    for (const { x, y, z, time, id } of clicks) {
      const plane = Math.round(time) * this.depth + Math.round(z);
      planes.set(plane, `${planes.get(plane) ?? ""}${[x, y, id]};`);
    }
    return planes;
  }
}
