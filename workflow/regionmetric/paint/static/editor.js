// What the pages for strokes and for clicks share: it joins the stage, the lists and the server.

import { ask, passing, pause } from "./api.js";
import { ClassList } from "./classes.js";
import { Display, drawScaleBar } from "./display.js";
import { $, all } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { listenToKeys } from "./keys.js";
import { PhotoList } from "./photos.js";
import { savingText, showNotice } from "./status.js";
import { Sync } from "./sync.js";

// A page has a `stage`, and makeMarks(saved), showResult(reply) and renderResult().
export class Editor {
  key = null;
  sync = null;
  // The chosen class.
  id = 1;
  view = "overlay";
  space = false;
  // The result that is shown.
  reply = {};
  opening = null;
  #photos = [];
  // Every photo that was marked in this tab, with its history and any marks that are not saved yet.
  #syncs = new Map();
  #pixelSize = null;
  #message = null;
  #shownNotice = null;
  #lesson = null;

  // `noun` is what the user calls the marks, and `resource` what the server does.
  constructor(noun, resource) {
    Object.assign(this, { noun, resource });
    this.classList = new ClassList(noun, {
      choose: (id) => this.choose(id),
      change: (looksDifferent) => this.#classesChanged(looksDifferent),
      removed: () => this.sync && this.adopt(this.sync, { quietly: true }),
      error: this.notify,
    });
    this.display = new Display({ plane: () => this.planeChanged(), error: this.notify });
  }

  // What every request for a result carries.
  get query() { return ""; }

  // Whether the marks of other photos change this one's result.
  get sharesModel() { return true; }

  // The model may have changed.
  taught() {}

  polled() {}

  // The server's first answer has come.
  started() {}

  // Fetch what else the photo needs before it is shown.
  async prepare() {}

  notify = (error) => {
    this.#message = error;
    this.render();
  };

  zoomed = (zoom) => drawScaleBar(this.#pixelSize, zoom);

  choose(id) { this.set({ id }); }

  toggleView(view) { this.set({ view: this.view === view ? "overlay" : view }); }

  planeChanged() {
    this.stage.setPlane(this.display.plane);
    this.sync?.refresh();
    this.render();
  }

  set(changes) {
    const before = this.view;
    Object.assign(this, changes);
    if (this.view !== before) this.sync?.refresh();
    this.render();
  }

  render() {
    const { sync, classList } = this;
    const syncs = [...this.#syncs.values()];
    for (const button of all("[data-view]")) button.ariaPressed = button.dataset.view === this.view;
    for (const item of all("#classes li")) item.ariaCurrent = Number(item.dataset.id) === this.id;
    for (const other of syncs) this.photoList.setUnsaved(other.key, Boolean(other.problem));
    $("undo").disabled = !sync?.marks.past.length;
    $("redo").disabled = !sync?.marks.future.length;
    $("clear").disabled = !sync;
    $("clear").textContent = this.display.stack ? "Clear plane" : "Clear";
    this.display.showMarked(sync?.marks.markedPlanes ?? []);
    $("saving").textContent = savingText(sync, syncs, classList.unsaved);
    this.#shownNotice = showNotice(sync, syncs, this.#message);
    document.body.ariaBusy = Boolean(sync?.busy || this.opening || !this.key || classList.unsaved);
    this.renderResult();
  }

  // Show the marks that are on the disk, unless that would drop some that are not and the user has not asked.
  async adopt(sync, { asked = false, quietly = asked } = {}) {
    const { state } = sync.marks;
    const saved = await ask(`${sync.path}?${this.query}`).catch(this.notify);
    if (!saved || sync !== this.sync || this.stage.drawing || state !== sync.marks.state) return;
    if (!asked && (sync.unsaved || saved.revision === sync.revision)) return;
    this.classList.show(saved);
    sync.adopt(saved);
    this.stage.draw();
    const changed = `These ${this.noun} were changed elsewhere. Undo brings back what this tab showed.`;
    this.notify(this.#problemOf(saved) ?? (quietly ? null : new Error(changed)));
  }

  // `buttons` and `keys` are the page's own actions, by id and by key.
  async run(buttons, keys) {
    this.#listen(buttons, keys);
    const start = await ask("photos").catch(this.notify);
    if (!start) return;
    this.#photos = start.photos;
    this.photoList = new PhotoList(start.photos, (key) => this.#open(key));
    this.started(start);
    $("method").textContent = start.method;
    $("saving").title = `The ${this.noun} are saved in ${start.folder}`;
    this.classList.show(start);
    this.#open(location.hash.slice(1) || start.photos.find(({ progress }) => progress !== "done")?.key);
    for (;;) {
      await pause();
      if (!document.hidden) await this.#poll().catch((error) => passing(error) || this.notify(error));
    }
  }

  #listen(ownButtons, ownKeys) {
    const { stage, display, classList } = this;
    const buttons = {
      "undo": () => this.#retrace("undo"), "redo": () => this.#retrace("redo"), "clear": () => this.#clear(),
      "zoom-in": () => stage.zoomBy(1.25), "zoom-out": () => stage.zoomBy(0.8), "fit": () => stage.fit(),
      "keep-mine": () => this.sync.overwrite(), "load-saved": () => this.adopt(this.sync, { asked: true }),
      "add-class": () => classList.add(), "dismiss": () => (this.#shownNotice.dismissed = true) && this.render(),
      ...ownButtons,
    };
    listenToKeys({
      " ": () => this.set({ space: true }), "undo": buttons.undo, "redo": buttons.redo,
      "o": () => this.set({ view: "overlay" }), "p": () => this.toggleView("photo"),
      "+": buttons["zoom-in"], "=": buttons["zoom-in"], "-": buttons["zoom-out"], "0": buttons.fit,
      "arrowleft": () => this.#step(-1), "arrowright": () => this.#step(1),
      "arrowup": () => stage.drawing || display.step(1), "arrowdown": () => stage.drawing || display.step(-1),
      ...ownKeys,
    }, (position) => classList.classes[position] && this.choose(classList.classes[position].id));
    for (const [id, action] of Object.entries(buttons)) $(id).onclick = action;
    for (const button of all("[data-view]")) button.onclick = () => this.set({ view: button.dataset.view });
    offerDownloads(() => this.query, this.notify);
    addEventListener("keyup", ({ key }) => key === " " && this.set({ space: false }));
    addEventListener("blur", () => this.set({ space: false }));
    addEventListener("beforeunload", (event) => {
      if (classList.unsaved || [...this.#syncs.values()].some((sync) => sync.unsaved)) event.preventDefault();
    });
  }

  #classesChanged(looksDifferent) {
    const { classes } = this.classList;
    if (!classes.some(({ id }) => id === this.id)) this.id = classes[0].id;
    if (looksDifferent) this.stage.setClasses(classes);
    if (looksDifferent) this.sync?.refresh();
    this.render();
  }

  #problemOf({ problem }) {
    return problem ? new Error(`${problem} New ${this.noun} start afresh; that file is kept in .originals.`) : null;
  }

  #pathOf(key) { return `photos/${key}/${this.resource}`; }

  #follow(photo, saved) {
    const query = () => `${this.query}&view=${this.view}&plane=${this.display.plane}`;
    const sync = new Sync(photo.key, this.#pathOf(photo.key), this.makeMarks(saved), saved.revision, query, {
      change: () => this.render(),
      drawing: () => this.stage.drawing,
      stale: () => this.adopt(sync),
      saved: ({ progress }) => {
        this.photoList.setProgress(photo.key, progress);
        this.taught();
        if (sync === this.sync) this.#message = null;
      },
      result: (reply) => {
        this.reply = reply;
        this.showResult(reply);
      },
      error: (error) => {
        this.reply = {};
        this.showResult(this.reply);
        this.notify(error);
      },
    });
    return Object.assign(sync, { id: photo.id });
  }

  #close() {
    if (!this.sync) return;
    const { marks } = this.sync;
    this.sync.closed = true;
    marks.release();
    if (!marks.past.length && !marks.future.length) this.#syncs.delete(this.key);
  }

  async #open(key) {
    const photo = this.#photos.find((other) => other.key === key) ?? this.#photos[0];
    if (this.sync?.key === photo.key) return;
    const ticket = (this.opening = Symbol());
    this.#close();
    Object.assign(this, { key: photo.key, sync: null, reply: {} });
    history.replaceState(null, "", `#${photo.key}`);
    document.title = `${photo.id} · regionmetric paint`;
    this.photoList.select(photo.key);
    this.stage.show(null);
    this.showResult(this.reply);
    this.notify(null);
    while (ticket === this.opening) {
      try {
        const saved = await ask(`${this.#pathOf(photo.key)}?${this.query}`);
        if (ticket === this.opening) await this.display.open(photo.key, saved, this.makeMarks(saved).markedPlanes[0]);
        if (ticket === this.opening) await this.prepare();
        if (ticket !== this.opening) return;
        this.#show(photo, saved);
        this.opening = null;
      } catch (error) {
        if (ticket !== this.opening) return;
        if (error.status === 422) this.photoList.setReadable(photo.key, false);
        this.notify(error);
        if (error.status === 0) await pause();
        else this.opening = null;
      }
    }
    this.render();
  }

  #show(photo, saved) {
    const sync = this.#syncs.get(photo.key) ?? this.#follow(photo, saved);
    this.#syncs.set(photo.key, Object.assign(sync, { closed: false }));
    this.sync = sync;
    this.#pixelSize = saved.pixelSize;
    sync.marks.restore();
    this.stage.show(sync.marks, saved.shown, this.display.plane);
    this.photoList.setReadable(photo.key, true);
    if (sync.problem) sync.problem.dismissed = false;
    this.#message = this.#problemOf(saved);
    if (!saved.problem || this.sharesModel) sync.refresh();
  }

  // Learns what other tabs and programs have done, and that the server is back.
  async #poll() {
    const { sync, key, classList } = this;
    const { version } = classList;
    const state = await ask(`state?photo=${key}`);
    if ([0, 503].includes(this.#message?.status)) {
      this.notify(null);
      this.sync?.refresh();
    }
    if (version === classList.version) classList.show(state);
    if (sync?.unsaved) return;
    this.photoList.setAll(state.progress);
    if (sync && state.revision !== sync.revision) await this.adopt(sync);
    if (this.#lesson !== state.lesson) {
      this.taught();
      if (this.sharesModel && this.reply.lesson !== state.lesson) this.sync?.refresh();
    }
    this.#lesson = state.lesson;
    this.polled(state);
  }

  #step(by) {
    const { keys } = this.photoList;
    const next = keys[keys.indexOf(this.key) + by];
    if (next && !this.stage.drawing) this.#open(next);
  }

  // Undo or redo, and go to the plane that this changes.
  #retrace(action) {
    if (!this.sync || this.stage.drawing) return;
    const { marks } = this.sync;
    const before = marks.state;
    if (!marks[action]()) return;
    this.stage.draw();
    this.sync.save();
    const changed = marks.changedPlanes(before);
    if (changed.length && !changed.includes(this.display.plane)) this.display.goTo(changed[0]);
  }

  #clear() {
    if (!this.sync || this.stage.drawing || !this.stage.clear()) return;
    this.stage.draw();
    this.sync.save(true);
  }
}
