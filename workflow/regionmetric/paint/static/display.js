// How the open picture is shown: its plane, channels and contrast. None of it changes a result.

import { call } from "./api.js";
import { Channels } from "./channels.js";
import { $, make } from "./dom.js";

export class Display {
  #key = null;
  #depth = 1;
  #times = 1;
  #channels = new Channels(() => this.#reload());
  // The plane that was last chosen in each stack, by its key.
  #left = new Map();
  #marked = "";
  #wanted = 0;
  #loading = false;

  // `on` has plane() and error(error).
  constructor(on) {
    this.on = on;
    $("plane").oninput = () => {
      this.#left.set(this.#key, this.plane);
      this.#label();
      this.#reload();
      on.plane();
    };
  }

  get plane() { return $("plane").valueAsNumber; }

  get stack() { return this.#times * this.#depth > 1; }

  // What a count of objects covers, as words to follow it.
  get countedIn() { return this.#times > 1 ? " at this time" : this.#depth > 1 ? " in the volume" : ""; }

  step(by) {
    if (!this.stack) return;
    $("plane").valueAsNumber += by;
    $("plane").oninput();
  }

  goTo(plane) {
    if (plane !== this.plane) this.step(plane - this.plane);
  }

  // A stack opens where it was left, or else on `marked`, a plane with marks, or else where the server suggests.
  async open(key, saved, marked) {
    [this.#times, this.#depth] = saved.planes;
    this.#key = key;
    $("plane").max = this.#times * this.#depth - 1;
    $("plane").value = this.#left.get(key) ?? marked ?? saved.plane;
    $("planes").hidden = !this.stack;
    this.#label();
    this.#channels.show(saved);
    await this.#load();
  }

  // A button for each plane that has marks.
  showMarked(planes) {
    const list = $("marked-planes");
    list.hidden = !this.stack || !planes.length;
    const shown = String([this.#times, this.#depth, planes]);
    if (shown !== this.#marked) {
      const button = (plane) => make("button", { value: plane, onclick: () => this.goTo(plane) }, this.#nameOf(plane));
      list.replaceChildren("Marked", ...planes.map(button));
      this.#marked = shown;
    }
    for (const button of list.children) button.ariaCurrent = Number(button.value) === this.plane;
  }

  #nameOf(plane, withTotals = false) {
    const axes = [["t", Math.floor(plane / this.#depth), this.#times], ["z", plane % this.#depth, this.#depth]];
    const name = ([axis, at, total]) => `${axis} ${at + 1}${withTotals ? `/${total}` : ""}`;
    return axes.filter(([, , total]) => total > 1).map(name).join(" ");
  }

  #label() { $("plane-name").textContent = this.#nameOf(this.plane, true); }

  async #load() {
    const query = new URLSearchParams({ plane: this.plane, ...this.#channels.choice });
    const key = this.#key;
    const picture = await call(`photos/${key}/photo.jpg?${query}`);
    if (key !== this.#key) return;
    URL.revokeObjectURL($("photo").src);
    $("photo").src = URL.createObjectURL(picture);
  }

  // One request at a time, however fast a slider moves.
  async #reload() {
    this.#wanted++;
    if (this.#loading || !this.#key) return;
    this.#loading = true;
    for (let ticket = null; ticket !== this.#wanted; ) {
      ticket = this.#wanted;
      await this.#load().catch(this.on.error);
    }
    this.#loading = false;
  }
}

// A round length of about 100 pixels of the screen.
export function drawScaleBar(micrometres, zoom) {
  $("scale").hidden = !micrometres;
  if (!micrometres) return;
  const most = (140 * micrometres) / zoom;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = Number(([5, 2, 1].find((digit) => digit * power <= most) * power).toPrecision(1));
  $("scale").style.width = `${(length * zoom) / micrometres}px`;
  $("scale").textContent = length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
}
