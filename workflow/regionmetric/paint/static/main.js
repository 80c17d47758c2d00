// Joins the stage, the lists and the server.

import { ask, download, passing, pause } from "./api.js";
import { ClassList } from "./classes.js";
import { Display, drawScaleBar } from "./display.js";
import { $, all } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { Marks } from "./marks.js";
import { ModelPanel } from "./model.js";
import { PhotoList } from "./photos.js";
import { Stage } from "./stage.js";
import { advice, savingText, showNotice } from "./status.js";
import { Sync } from "./sync.js";

const page = { photos: [], key: null, sync: null, id: 1, tool: "brush", view: "overlay", space: false, pixelSize: null };
// Every photo that was painted on in this tab, with its history and any marks that are not saved yet.
const syncs = new Map();
let photoList, model, opening, message, shownNotice, lesson;
let reply = {};

function notify(error) {
  message = error;
  render();
}

const stage = new Stage(
  () => {
    const colour = classList.classes.find(({ id }) => id === page.id)?.colour;
    return { tool: page.space ? "pan" : page.tool, id: page.id, colour, size: $("size").valueAsNumber };
  },
  () => page.sync.save(),
  (zoom) => drawScaleBar(page.pixelSize, zoom),
);
const classList = new ClassList({
  choose: (id) => set({ id, tool: "brush" }),
  change(looksDifferent) {
    if (!classList.classes.some(({ id }) => id === page.id)) page.id = classList.classes[0].id;
    if (looksDifferent) stage.setClasses(classList.classes);
    if (looksDifferent) page.sync?.refresh();
    render();
  },
  removed: () => page.sync && adopt(page.sync, { quietly: true }),
  error: notify,
});
const display = new Display({
  plane() {
    stage.setPlane(display.plane);
    reply = {};
    page.sync?.refresh();
  },
  error: notify,
});

function render() {
  const { sync } = page;
  for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === page.tool;
  for (const button of all("[data-view]")) button.ariaPressed = button.dataset.view === page.view;
  for (const item of all("#classes li")) item.ariaCurrent = Number(item.dataset.id) === page.id;
  for (const [key, other] of syncs) photoList.setUnsaved(key, Boolean(other.problem));
  $("stage").dataset.showing = reply.picture || page.view === "photo" ? page.view : "overlay";
  $("undo").disabled = !sync?.marks.past.length;
  $("redo").disabled = !sync?.marks.future.length;
  $("clear").disabled = !sync;
  $("get-mask").disabled = $("get-model").disabled = !reply.picture || Boolean(sync?.unsaved);
  $("get-cutout").disabled = $("get-mask").disabled || display.stack;
  $("result").hidden = !reply.picture;
  $("hint").hidden = !(reply.hint && $("show-hint").checked);
  $("objects").textContent = typeof reply.objects === "number" ? `(${reply.objects}${display.stack ? " in this plane" : ""})` : "";
  $("advice").textContent = reply.marked ? advice(reply, classList.classes, page.view) : sync?.busy ? "Looking at the photo…" : "";
  $("saving").textContent = savingText(sync, [...syncs.values()], classList.unsaved);
  shownNotice = showNotice(sync, [...syncs.values()], message);
  document.body.ariaBusy = Boolean(sync?.busy || opening || !page.key || classList.unsaved);
  stage.showCursor();
}

function set(changes) {
  const before = page.view;
  Object.assign(page, changes);
  if (page.view !== before) page.sync?.refresh();
  render();
}

function follow(photo, saved) {
  const marks = new Marks([...saved.size, saved.planes[0] * saved.planes[1]], saved.runs, saved.box);
  const sync = new Sync(photo.key, marks, saved.revision, () => `${model.query}&view=${page.view}&plane=${display.plane}`, {
    change: render,
    drawing: () => stage.drawing,
    stale: () => adopt(sync),
    saved(progress) {
      photoList.setProgress(photo.key, progress);
      model.taught();
      if (sync === page.sync) message = null;
    },
    result(answer) {
      reply = answer;
      if (answer.picture) $("result").src = answer.picture;
      if (answer.hint) stage.place($("hint"), ...answer.hint);
    },
    error(error) {
      reply = {};
      notify(error);
    },
  });
  return Object.assign(sync, { id: photo.id });
}

// Show the marks that are on the disk, unless that would drop some that are not and the user has not asked.
async function adopt(sync, { asked = false, quietly = asked } = {}) {
  const { state } = sync.marks;
  const saved = await ask(`photos/${sync.key}/seeds?${model.query}`).catch(notify);
  if (!saved || sync !== page.sync || stage.drawing || state !== sync.marks.state) return;
  if (!asked && (sync.unsaved || saved.revision === sync.revision)) return;
  sync.adopt(saved);
  stage.draw();
  notify(quietly ? null : new Error("These strokes were changed elsewhere. Undo brings back what this tab showed."));
}

async function open(key) {
  const photo = page.photos.find((other) => other.key === key) ?? page.photos[0];
  if (page.sync?.key === photo.key) return;
  const ticket = (opening = Symbol());
  if (page.sync) {
    page.sync.closed = true;
    page.sync.marks.release();
    if (!page.sync.marks.past.length && !page.sync.marks.future.length) syncs.delete(page.key);
  }
  Object.assign(page, { key: photo.key, sync: null });
  reply = {};
  history.replaceState(null, "", `#${photo.key}`);
  document.title = `${photo.id} · regionmetric paint`;
  photoList.select(photo.key);
  stage.show(null);
  notify(null);
  while (ticket === opening) {
    try {
      const saved = await ask(`photos/${photo.key}/seeds?${model.query}`);
      if (ticket === opening) await display.open(photo.key, saved);
      if (ticket !== opening) return;
      const sync = syncs.get(photo.key) ?? follow(photo, saved);
      syncs.set(photo.key, Object.assign(sync, { closed: false }));
      Object.assign(page, { sync, pixelSize: saved.pixelSize });
      sync.marks.restore();
      stage.show(sync.marks, saved.shown, display.plane);
      photoList.setReadable(photo.key, true);
      if (sync.problem) sync.problem.dismissed = false;
      message = saved.problem && new Error(`${saved.problem} Painting starts afresh; that file is kept in .originals.`);
      if (!saved.problem || model.active) sync.refresh();
      opening = null;
    } catch (error) {
      if (ticket !== opening) return;
      if (error.status === 422) photoList.setReadable(photo.key, false);
      notify(error);
      if (error.status === 0) await pause();
      else opening = null;
    }
  }
  render();
}

// Learns what other tabs and programs have done, and that the server is back.
async function poll() {
  const [{ sync, key }, { version }] = [page, classList];
  const state = await ask(`state?photo=${key}`);
  if (message?.status === 0) {
    notify(null);
    page.sync?.refresh();
  }
  if (version === classList.version) classList.show(state);
  if (sync?.unsaved) return;
  photoList.setAll(state.progress);
  if (sync && state.revision !== sync.revision) await adopt(sync);
  if (lesson !== state.lesson) {
    model.taught();
    if (model.active && lesson) page.sync?.refresh();
  }
  lesson = state.lesson;
  model.measure();
}

function step(by) {
  const { keys } = photoList;
  const next = keys[keys.indexOf(page.key) + by];
  if (next && !stage.drawing) open(next);
}

function edit(action) {
  if (!page.sync || stage.drawing || !page.sync.marks[action]()) return;
  stage.draw();
  page.sync.save();
}

function resize(factor) {
  $("size").value = (factor > 1 ? Math.ceil : Math.floor)($("size").valueAsNumber * factor);
  render();
}

function fetchResult(kind) {
  const { sync } = page;
  const path = `photos/${sync.key}/${kind}.png?${model.query}&revision=${sync.revision}`;
  const name = `${sync.id.replaceAll("/", "_")}-${kind}.${display.stack ? "tif" : "png"}`;
  download(path, name).catch((error) => (error.status === 409 ? adopt(sync) : notify(error)));
}

const toggleView = (view) => set({ view: page.view === view ? "overlay" : view });
const clicks = {
  "undo": () => edit("undo"), "redo": () => edit("redo"), "clear": () => edit("clear"),
  "zoom-in": () => stage.zoomBy(1.25), "zoom-out": () => stage.zoomBy(0.8), "fit": () => stage.fit(),
  "get-mask": () => fetchResult("mask"), "get-cutout": () => fetchResult("cutout"), "add-class": () => classList.add(),
  "keep-mine": () => page.sync.overwrite(), "load-saved": () => adopt(page.sync, { asked: true }),
  "dismiss": () => (shownNotice.dismissed = true) && render(),
};
listenToKeys({
  "b": () => set({ tool: "brush" }), "e": () => set({ tool: "eraser" }),
  "r": () => set({ tool: "box" }), "m": () => set({ tool: "pan" }), " ": () => set({ space: true }),
  "o": () => set({ view: "overlay" }), "x": () => toggleView("cutout"),
  "c": () => toggleView("confidence"), "p": () => toggleView("photo"),
  "[": () => resize(0.8), "]": () => resize(1.25), "undo": clicks.undo, "redo": clicks.redo,
  "+": clicks["zoom-in"], "=": clicks["zoom-in"], "-": clicks["zoom-out"], "0": clicks.fit,
  "arrowleft": () => step(-1), "arrowright": () => step(1),
  "arrowup": () => stage.drawing || display.step(1), "arrowdown": () => stage.drawing || display.step(-1),
}, (position) => classList.classes[position] && set({ id: classList.classes[position].id, tool: "brush" }));

for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
for (const button of all("[data-tool]")) button.onclick = () => set({ tool: button.dataset.tool });
for (const button of all("[data-view]")) button.onclick = () => set({ view: button.dataset.view });
$("size").oninput = $("show-hint").onchange = render;
addEventListener("keyup", ({ key }) => key === " " && set({ space: false }));
addEventListener("blur", () => set({ space: false }));
addEventListener("beforeunload", (event) => {
  if (classList.unsaved || [...syncs.values()].some((sync) => sync.unsaved)) event.preventDefault();
});

const start = await ask("photos").catch(notify);
if (start) {
  page.photos = start.photos;
  photoList = new PhotoList(start.photos, open);
  const idle = () => !page.sync?.busy && !opening && !stage.drawing;
  model = new ModelPanel(start, photoList, { change: () => page.sync?.refresh(), idle, error: notify });
  $("method").textContent = start.method;
  $("saving").title = `Strokes are saved in ${start.seeds}`;
  classList.show(start);
  open(location.hash.slice(1) || start.photos.find(({ progress }) => progress !== "done")?.key);
  for (;;) {
    await pause();
    if (!document.hidden) await poll().catch((error) => passing(error) || notify(error));
  }
}
