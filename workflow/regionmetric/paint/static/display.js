// How the open picture is shown: its plane, channels and contrast. None of it changes a result.

import { call } from "./api.js";
import { $, all, make } from "./dom.js";

export class Display {
  #key = null;
  #depth = 1;
  #times = 1;
  #names = "";
  #wanted = 0;
  #loading = false;

  // `on` has plane() and error(error).
  constructor(on) {
    this.on = on;
    $("black").oninput = $("white").oninput = $("channels").oninput = () => this.#reload();
    $("plane").oninput = () => {
      this.#label();
      this.#reload();
      on.plane();
    };
  }

  get plane() { return $("plane").valueAsNumber; }

  get stack() { return this.#times * this.#depth > 1; }

  step(by) {
    if (!this.stack) return;
    $("plane").valueAsNumber += by;
    $("plane").oninput();
  }

  // The choice of channels carries over to a picture that has the same ones.
  async open(key, { planes: [times, depth], channels }) {
    [this.#key, this.#times, this.#depth] = [key, times, depth];
    $("plane").max = times * depth - 1;
    $("planes").hidden = !this.stack;
    this.#label();
    if (String(channels) !== this.#names) {
      const box = (name) => make("label", {}, make("input", { type: "checkbox", checked: true }), name);
      $("channels").replaceChildren(...(channels.length > 1 ? channels.map(box) : []));
      this.#names = String(channels);
    }
    await this.#load();
  }

  #label() {
    const parts = [["t", Math.floor(this.plane / this.#depth), this.#times], ["z", this.plane % this.#depth, this.#depth]];
    $("plane-name").textContent = parts.filter((part) => part[2] > 1).map(([axis, at, of]) => `${axis} ${at + 1}/${of}`).join(" ");
  }

  async #load() {
    const hidden = all("#channels input").flatMap((box, number) => (box.checked ? [] : [number]));
    const query = new URLSearchParams({ plane: this.plane, hidden, black: $("black").value, white: $("white").value });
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
