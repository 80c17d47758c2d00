// One model for all photos: its switch, and the order by uncertainty.

import { ask } from "./api.js";
import { $ } from "./dom.js";

export class ModelPanel {
  #measuring = false;
  #stale = true;

  // `on` has change(), idle() and error(error). The switches outlast a reload of the tab.
  constructor(start, photoList, on) {
    Object.assign(this, { photoList, on });
    $("model").disabled = !start.hasModel;
    for (const id of ["model", "split"]) {
      $(id).checked = !$(id).disabled && JSON.parse(sessionStorage.getItem(id) ?? start[id]);
      $(id).onchange = () => {
        sessionStorage.setItem(id, $(id).checked);
        this.#lay();
        on.change();
      };
    }
    $("by-doubt").onchange = () => this.#lay();
    this.#lay();
  }

  get active() { return $("model").checked; }

  get query() { return `model=${this.active}&split=${$("split").checked}`; }

  get #sorting() { return this.active && $("by-doubt").checked; }

  taught() { this.#stale = true; }

  showRefusals(refusals) { this.photoList.setRefusals(this.active ? refusals : {}); }

  // Measures a few photos at a time, and only while the user waits for nothing else.
  async measure() {
    if (this.#measuring) return;
    this.#measuring = true;
    try {
      while (this.#sorting && this.#stale && this.on.idle()) {
        this.#stale = false;
        const { doubts, refusals, left } = await ask("doubts");
        this.showRefusals(refusals);
        this.#stale ||= left > 0;
        $("left").textContent = left ? `(${left} to go)` : "";
        if (this.#sorting && !left) this.photoList.sort(doubts);
      }
    } catch (error) {
      this.on.error(error);
    }
    this.#measuring = false;
  }

  #lay() {
    $("order").hidden = $("get-model").hidden = !this.active;
    $("command").hidden = this.#stale = true;
    if (this.#sorting) this.measure();
    else this.photoList.sort();
  }
}
