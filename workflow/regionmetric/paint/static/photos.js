// The list of photos, with the progress of each and whether its marks are saved.

import { call, passing, pause } from "./api.js";
import { $, make } from "./dom.js";

export class PhotoList {
  #buttons = new Map();
  #unreadable = new Set();

  constructor(photos, onOpen) {
    // Thumbnails load one at a time and only when in sight, to leave the connections free for saving.
    let queue = Promise.resolve();
    const watcher = new IntersectionObserver((entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        watcher.unobserve(target);
        queue = queue.then(() => this.#thumbnail(target.dataset.key, target.querySelector("img")));
      }
    });
    for (const { key, id } of photos) {
      const parts = [make("img", { alt: "" }), make("span", {}, id), make("small")];
      const button = make("button", { title: id, onclick: () => onOpen(key) }, ...parts);
      const item = make("li", {}, button);
      item.dataset.key = key;
      this.#buttons.set(key, button);
      $("photos").append(item);
      watcher.observe(item);
    }
    this.setAll(Object.fromEntries(photos.map(({ key, progress }) => [key, progress])));
  }

  // In the order shown.
  get keys() { return [...$("photos").children].map((item) => item.dataset.key); }

  select(key) {
    for (const [other, button] of this.#buttons) button.ariaCurrent = other === key ? "true" : null;
    this.#buttons.get(key).scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  setProgress(key, progress) {
    this.#buttons.get(key).dataset.progress = progress;
    this.#count();
  }

  setAll(progress) {
    for (const [key, { dataset }] of this.#buttons) {
      const value = this.#unreadable.has(key) ? "failed" : progress[key] ?? "new";
      if (dataset.progress !== value) dataset.progress = value;
    }
    this.#count();
  }

  setReadable(key, readable) {
    this.#unreadable[readable ? "delete" : "add"](key);
    if (!readable) this.setProgress(key, "failed");
  }

  setUnsaved(key, unsaved) { this.#buttons.get(key).classList.toggle("unsaved", unsaved); }

  // The most doubtful first; without `doubts`, by name.
  sort(doubts = {}) {
    const entries = [...this.#buttons].sort(([a], [b]) => (doubts[b] ?? -1) - (doubts[a] ?? -1));
    for (const [key, button] of entries) button.lastChild.textContent = key in doubts ? `${Math.round(100 * doubts[key])}%` : "";
    $("photos").replaceChildren(...entries.map(([, button]) => button.parentElement));
  }

  async #thumbnail(key, image) {
    while (!image.src) {
      try {
        image.src = URL.createObjectURL(await call(`photos/${key}/photo.jpg?small`));
      } catch (error) {
        if (error.status !== 0) return this.setReadable(key, passing(error));
        await pause();
      }
    }
  }

  #count() {
    const done = [...this.#buttons.values()].filter((button) => button.dataset.progress === "done");
    $("count").textContent = `${done.length} of ${this.#buttons.size} done`;
  }
}
