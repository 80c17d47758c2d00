// The edits of one photo's marks, for undo and redo.

const UNDO_STEPS = 200;

// `state` is the last finished edit, as it is sent. A subclass picks it from a reply in stateOf(saved), and
// byPlane(state) gives a Map from each plane with marks to a text that changes when they do.
export class History {
  past = [];
  future = [];
  #marked = { state: null, planes: [] };

  constructor(state) { this.state = state; }

  // The planes that have marks, in their order.
  get markedPlanes() {
    const { state } = this;
    if (this.#marked.state !== state) this.#marked = { state, planes: [...this.byPlane(state).keys()].sort((a, b) => a - b) };
    return this.#marked.planes;
  }

  // The planes whose marks differ from those of an earlier state.
  changedPlanes(earlier) {
    const [before, now] = [this.byPlane(earlier), this.byPlane(this.state)];
    return [...new Set([...before.keys(), ...now.keys()])].filter((plane) => before.get(plane) !== now.get(plane));
  }

  // Show a state, and drop any edit that is not finished.
  restore(state = this.state) { this.state = state; }

  // The photo is no longer open.
  release() {}

  record(state) {
    this.past = [...this.past.slice(1 - UNDO_STEPS), this.state];
    this.future = [];
    this.state = state;
  }

  // An edit that was made elsewhere.
  replace(state) {
    this.record(state);
    this.restore();
  }

  undo() { return this.#step(this.past, this.future); }

  redo() { return this.#step(this.future, this.past); }

  #step(from, to) {
    if (!from.length) return false;
    to.push(this.state);
    this.restore(from.pop());
    return true;
  }
}
