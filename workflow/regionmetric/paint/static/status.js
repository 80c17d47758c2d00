// What the page says: advice, whether everything is saved, and the notice.

import { $, make } from "./dom.js";

export function advice(reply, classes, view) {
  const name = (known) => `“${known?.name ?? "a class"}”`;
  const [first, second] = classes;
  if (!reply.marked.length) return `Paint a stroke on ${name(first)} and one on ${name(second)}, or draw a box.`;
  if (!reply.picture) {
    const painted = classes.find(({ id }) => id === reply.marked[0]);
    const missing = classes.find((other) => other !== painted);
    return `Only ${name(painted)} is painted. Add a stroke of another class, such as ${name(missing)}, or a box.`;
  }
  if (view === "confidence") {
    return reply.hasConfidence ? "Pink is where the method is unsure." : "This method gives no confidence.";
  }
  return $("hint").hidden ? "Paint over anything that is wrong." : "Paint over anything that is wrong. The ring marks the greatest doubt.";
}

// What speaks against the result that is shown.
export function showWarnings(warnings = []) {
  if ($("warnings").textContent === warnings.join("")) return;
  $("warnings").replaceChildren(...warnings.map((text) => make("p", {}, text)));
}

// "Saved" is said of all photos and classes, or not at all.
export function savingText(open, syncs, classesUnsaved) {
  const others = syncs.filter((sync) => sync !== open && sync.unsaved);
  if (others.length) return `Not saved yet: ${[...others, ...(open?.unsaved ? [open] : [])].map(({ id }) => id).join(", ")}`;
  if (open?.unsaved || classesUnsaved) return "Not saved yet";
  return !open ? "" : open.busy ? "Saved · working…" : "Saved";
}

// A save that failed outranks any other message. A conflict stays until it is settled.
export function showNotice(open, syncs, message) {
  const failed = [open, ...syncs].find((sync) => sync?.problem && !sync.problem.dismissed);
  const error = failed?.problem ?? (message?.dismissed ? null : message);
  const conflict = failed === open && error?.status === 409;
  $("notice").hidden = !error;
  $("notice").firstElementChild.textContent = (failed && failed !== open ? `${failed.id} is not saved. ` : "") + (error?.message ?? "");
  $("conflict").hidden = !conflict;
  $("dismiss").hidden = conflict;
  return error;
}
