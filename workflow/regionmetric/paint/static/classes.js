// The list of classes. Changes wait in a queue until the server has them.

import { ask, passing, pause } from "./api.js";
import { $, make } from "./dom.js";

export class ClassList {
  classes = [];
  keep = {};
  // Counts the changes, so that an answer from before one of them can be told.
  version = 0;
  #saved = { classes: [], keep: {} };
  #queue = [];
  #items = new Map();

  // `on` has choose(id), change(looksDifferent), removed() and error(error). `marks` is "strokes" or "clicks".
  constructor(marks, on) { Object.assign(this, { marks, on }); }

  get unsaved() { return this.#queue.length > 0; }

  // Rows are changed in place, so a name that is being typed is not disturbed.
  show({ classes, keep } = this.#saved) {
    this.#saved = { classes, keep };
    const looks = () => JSON.stringify([this.keep, this.classes.map(({ id, colour }) => [id, colour])]);
    const before = looks();
    this.classes = classes.map((known) => Object.assign({}, known, ...this.#queue.filter(({ id }) => id === known.id)));
    this.keep = keep;
    for (const [id, item] of this.#items) {
      if (!classes.some((known) => known.id === id) && this.#items.delete(id)) item.remove();
    }
    this.classes.forEach((known, position) => {
      if (!this.#items.has(known.id)) {
        this.#items.set(known.id, this.#row(known.id));
        $("classes").insertBefore(this.#items.get(known.id), $("classes").children[position] ?? null);
      }
      this.#items.get(known.id).fill({ keep: keep[known.id], ...known }, position);
    });
    this.on.change(looks() !== before);
  }

  // `tally(id)` gives the text beside a class.
  setTallies(tally) {
    for (const [id, item] of this.#items) item.querySelector(".tally").textContent = tally(id);
  }

  async add() {
    const reply = await this.#atOnce("classes", {});
    if (reply) this.#items.get(reply.id).querySelector(".rename").click();
  }

  async #remove(id, name) {
    if (!confirm(`Remove “${name}”, and its ${this.marks} on every photo? Copies are kept in .originals.`)) return;
    if (await this.#atOnce(`classes/${id}`, {}, "DELETE")) this.on.removed();
  }

  async #atOnce(...request) {
    try {
      const reply = await ask(...request);
      this.version++;
      this.show(reply);
      return reply;
    } catch (error) {
      this.on.error(error);
    }
  }

  async #change(change) {
    const first = this.#queue.push(change) === 1;
    this.show();
    while (first && this.#queue.length) {
      try {
        this.#saved = await ask("classes", this.#queue[0]);
      } catch (error) {
        this.on.error(error);
        if (passing(error)) {
          await pause();
          continue;
        }
      }
      this.#queue.shift();
      this.version++;
      this.show();
      this.on.change(!change.name);
    }
  }

  #row(id) {
    const swatch = make("input", { type: "color", onchange: () => this.#change({ id, colour: swatch.value }) });
    const kept = make("input", { type: "checkbox", className: "keep", title: "Keep in the cut-out, and count as objects" });
    kept.onchange = () => this.#change({ id, keep: kept.checked });
    const label = make("button", { className: "name" });
    const rename = make("button", { className: "rename", title: "Rename" }, "✎");
    const remove = make("button", { className: "remove", title: "Remove", onclick: () => this.#remove(id, label.textContent) }, "×");
    rename.onclick = label.ondblclick = () => {
      if (!label.isConnected) return;
      const name = label.textContent;
      const field = make("input", { type: "text", value: name, maxLength: 200, ariaLabel: "Name" });
      field.onkeydown = ({ key }) => {
        if (key === "Escape") field.value = name;
        if (key === "Escape" || key === "Enter") field.blur();
      };
      field.onblur = () => {
        field.onblur = null;
        field.replaceWith(label);
        if (field.value.trim() && field.value !== name) this.#change({ id, name: field.value.trim() });
      };
      label.replaceWith(field);
      field.focus();
      field.select();
    };
    const extra = this.marks === "strokes" ? kept : make("span", { className: "tally" });
    const item = make("li", { onclick: () => this.on.choose(id) }, swatch, label, rename, remove, extra, make("kbd"));
    item.dataset.id = id;
    item.fill = ({ name, colour, keep }, position) => {
      if (swatch.dataset.colour !== colour) swatch.value = swatch.dataset.colour = colour;
      Object.assign(label, { textContent: name, title: `${name} (id ${id})` });
      Object.assign(kept, { checked: Boolean(keep), indeterminate: keep === undefined, ariaLabel: `Keep ${name}` });
      [swatch.ariaLabel, rename.ariaLabel, remove.ariaLabel] = ["Colour of", "Rename", "Remove"].map((verb) => `${verb} ${name}`);
      Object.assign(item.lastChild, { textContent: position + 1, hidden: position > 8 });
      item.style.setProperty("--colour", colour);
    };
    return item;
  }
}
