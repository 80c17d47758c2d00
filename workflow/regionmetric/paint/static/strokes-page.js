// The page on which strokes are painted.

import { download } from "./api.js";
import { classesOfNewBox, showBoxClasses } from "./box.js";
import { $, all } from "./dom.js";
import { Editor } from "./editor.js";
import { Marks } from "./marks.js";
import { ModelPanel } from "./model.js";
import { Stage } from "./stage.js";
import { advice, showWarnings } from "./status.js";

class StrokeEditor extends Editor {
  tool = "brush";
  // The folder's ground when a photo was last opened. Coloured layers tell it without a name.
  #layersGround = null;
  stage = new Stage(() => this.#brush(), () => this.sync.save(), this.zoomed);

  get query() { return this.model.query; }

  get sharesModel() { return this.model.active; }

  taught() { this.model.taught(); }

  polled({ refusals }) {
    this.model.showRefusals(refusals);
    this.model.measure();
  }

  started(start) {
    const idle = () => !this.sync?.busy && !this.opening && !this.stage.drawing;
    this.model = new ModelPanel(start, this.photoList, { change: () => this.sync?.refresh(), idle, error: this.notify });
  }

  choose(id) { this.set({ id, tool: "brush" }); }

  planeChanged() {
    this.reply = {};
    super.planeChanged();
  }

  makeMarks(saved) {
    this.#layersGround = saved.ground;
    return new Marks([...saved.size, saved.planes[0] * saved.planes[1]], saved);
  }

  showResult({ picture, hint }) {
    if (picture) $("result").src = picture;
    if (hint) this.stage.place($("hint"), ...hint);
  }

  renderResult() {
    const { sync, reply, view, display } = this;
    for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === this.tool;
    $("stage").dataset.showing = reply.picture || view === "photo" ? view : "overlay";
    $("get-mask").disabled = $("get-model").disabled = !reply.picture || Boolean(sync?.unsaved);
    $("get-labels").disabled = $("get-mask").disabled;
    $("get-cutout").disabled = $("get-mask").disabled || display.stack;
    $("result").hidden = !reply.picture;
    $("hint").hidden = !(reply.hint && $("show-hint").checked);
    $("objects").textContent = typeof reply.objects === "number" ? `(${reply.objects}${display.countedIn})` : "";
    showWarnings(reply.warnings);
    $("advice").textContent = reply.marked ? advice(reply, this.classList.classes, view) : sync?.busy ? "Looking at the photo…" : "";
    $("strokes").style.setProperty("--opacity", $("opacity").value);
    showBoxClasses(sync, this.classList.classes);
    this.stage.showCursor();
  }

  resize(factor) {
    $("size").value = (factor > 1 ? Math.ceil : Math.floor)($("size").valueAsNumber * factor);
    this.render();
  }

  fetchResult(kind) {
    const { sync } = this;
    const path = `photos/${sync.key}/${kind}.png?${this.query}&revision=${sync.revision}`;
    const suffix = this.display.stack || kind === "labels" ? "tif" : "png";
    const name = `${sync.id.replaceAll("/", "_")}-${kind}.${suffix}`;
    download(path, name).catch((error) => (error.status === 409 ? this.adopt(sync) : this.notify(error)));
  }

  #brush() {
    const colour = this.classList.classes.find(({ id }) => id === this.id)?.colour;
    const boxClasses = () => classesOfNewBox(this.sync.marks, this.classList.classes, this.id, this.#layersGround);
    return { tool: this.space ? "pan" : this.tool, id: this.id, colour, boxClasses, size: $("size").valueAsNumber };
  }
}

const page = new StrokeEditor("strokes", "seeds");
for (const button of all("[data-tool]")) button.onclick = () => page.set({ tool: button.dataset.tool });
$("size").oninput = $("opacity").oninput = $("show-hint").onchange = () => page.render();
const downloads = ["mask", "labels", "cutout"].map((kind) => [`get-${kind}`, () => page.fetchResult(kind)]);
page.run(Object.fromEntries(downloads), {
  "b": () => page.set({ tool: "brush" }), "e": () => page.set({ tool: "eraser" }),
  "r": () => page.set({ tool: "box" }), "m": () => page.set({ tool: "pan" }),
  "x": () => page.toggleView("cutout"), "c": () => page.toggleView("confidence"),
  "[": () => page.resize(0.8), "]": () => page.resize(1.25),
});
