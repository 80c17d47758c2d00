// The list of photos, with the progress of each and whether its marks are saved.

import { call, passing, pause } from "./api.js";
import { $, make } from "./dom.js";

export class PhotoList {
  #buttons = new Map();
  #unreadable = new Set();
  #refusals = {};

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

  // `refusals` say, by key, why the model cannot take a photo. Such a photo is never done.
  setRefusals(refusals) {
    this.#refusals = refusals;
    for (const [key, button] of this.#buttons) {
      button.classList.toggle("refused", key in refusals);
      const title = refusals[key] ?? button.querySelector("span").textContent;
      if (button.title !== title) button.title = title;
    }
    this.#count();
  }

  setUnsaved(key, unsaved) { this.#buttons.get(key).classList.toggle("unsaved", unsaved); }

  // The refused photos first, and then the most doubtful; without `doubts`, by name.
  sort(doubts) {
    const entries = [...this.#buttons];
    const urgency = (key) => (key in this.#refusals ? 2 : doubts[key] ?? -1);
    if (doubts) entries.sort(([a], [b]) => urgency(b) - urgency(a));
    for (const [key, button] of entries) {
      const measured = doubts && key in doubts && !(key in this.#refusals);
      button.lastChild.textContent = measured ? `${Math.round(100 * doubts[key])}%` : "";
    }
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
    const done = [...this.#buttons].filter(([key, button]) => button.dataset.progress === "done" && !(key in this.#refusals));
    $("count").textContent = `${done.length} of ${this.#buttons.size} done`;
  }
}
