// The page on which objects are given their classes by clicks.

import { ask } from "./api.js";
import { Clicks } from "./clicks.js";
import { $, make } from "./dom.js";
import { Editor } from "./editor.js";
import { ObjectStage } from "./object-stage.js";
import { Objects } from "./objects.js";

const THUMBNAIL = 112;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

class ClickEditor extends Editor {
  stage = new ObjectStage(() => ({ id: this.id, moving: this.space, filled: this.view === "filled" }), () => this.sync.save(), this.zoomed);
  #fetching = false;

  makeMarks(saved) { return new Clicks(saved); }

  // A plane's objects come once. After a click, only their classes do.
  async prepare() {
    const { key } = this;
    let reply;
    do reply = await ask(`photos/${key}/objects?plane=${this.display.plane}`);
    while (key === this.key && reply.plane !== this.display.plane);
    if (key === this.key) this.stage.objects = new Objects(reply);
  }

  async planeChanged() {
    $("hint").hidden = true;
    super.planeChanged();
    if (this.#fetching) return;
    this.#fetching = true;
    await this.prepare().catch(this.notify);
    this.#fetching = false;
    this.showResult(this.reply);
  }

  showResult({ version }) {
    if (version && version !== this.stage.objects.version) {
      this.reply = {};
      this.notify(new Error("The file of this image or of its objects has changed. Reload the page."));
    }
    if (!this.sync) $("hint").hidden = true;
    this.stage.predicted = this.reply.predicted ?? [];
    this.stage.draw();
    this.showDoubtful();
  }

  // The small pictures are cut from the photo as it is shown, so they have its channels and contrast.
  showDoubtful() {
    const doubtful = (this.reply.doubtful ?? []).filter(({ object }) => this.stage.objects.boxes.has(object));
    $("doubtful").replaceChildren(...doubtful.map((doubt) => this.#thumbnail(doubt)));
  }

  renderResult() {
    const { reply, sync } = this;
    $("stage").dataset.showing = this.view;
    $("stage").dataset.mode = this.space ? "pan" : "click";
    $("get-model").disabled = !reply.predicted || reply.left > 0 || Boolean(sync?.unsaved);
    $("total").textContent = reply.predicted ? `of ${counted(reply.total, "object")}` : "";
    this.classList.setTallies((id) => {
      const count = reply.counts?.[id] ?? 0;
      return reply.predicted && reply.total ? `${count.toLocaleString("en")} · ${Math.round((100 * count) / reply.total)}%` : "";
    });
    $("advice").textContent = this.#advice();
    const notes = [...(reply.notes ?? [])];
    if (reply.left) notes.unshift(`Still measuring ${counted(reply.left, "image")}. Until then, the classes may change.`);
    $("notes").replaceChildren(...notes.map((note) => make("li", {}, note)));
  }

  #advice() {
    const { reply, classList: { classes } } = this;
    if (!reply.marked) return this.opening || this.sync?.busy ? "Measuring the objects…" : "";
    if (!reply.total) return "This image has no objects.";
    if (reply.predicted) return `${counted(this.sync.marks.all.length, "click")} here. Click objects that are wrong, or the doubtful ones.`;
    const missing = classes.filter(({ id }) => !reply.marked.includes(id)).slice(0, 2 - reply.marked.length);
    return `Click an object of ${missing.map(({ name }) => `“${name}”`).join(" and one of ")}.`;
  }

  #thumbnail({ object, score }) {
    const [left, top, right, bottom] = this.stage.objects.boxes.get(object);
    const side = 2 * Math.max(right - left, bottom - top, 8);
    const corner = [(left + right - side) / 2, (top + bottom - side) / 2];
    const scale = $("photo").naturalWidth / this.stage.objects.width;
    const canvas = make("canvas", { width: THUMBNAIL, height: THUMBNAIL });
    const crop = [...corner, side, side].map((length) => length * scale);
    if (scale) canvas.getContext("2d").drawImage($("photo"), ...crop, 0, 0, THUMBNAIL, THUMBNAIL);
    const known = this.classList.classes.find(({ id }) => id === this.reply.predicted[object - 1]);
    const title = `${known?.name}, with a score of ${score.toFixed(2)}`;
    const button = make("button", { title, ariaLabel: title, onclick: () => this.stage.focus(object) }, canvas);
    button.style.borderColor = known?.colour;
    return button;
  }
}

const page = new ClickEditor("clicks", "clicks");
$("photo").onload = () => page.showDoubtful();
page.run({}, { "f": () => page.toggleView("filled"), "n": () => $("doubtful").firstChild?.click() });
