// The keyboard's shortcuts.

import { $ } from "./dom.js";

// `actions` are by key, with "undo" and "redo"; `pick(n)` chooses the nth class.
export function listenToKeys(actions, pick) {
  function actionFor(event) {
    const key = event.key.toLowerCase();
    // Ctrl with Alt is AltGr, with which many keyboards type brackets.
    if ((event.ctrlKey && !event.altKey) || event.metaKey) {
      return { z: event.shiftKey ? actions.redo : actions.undo, y: actions.redo }[key];
    }
    if (event.target.matches("input, button") && key === " " && !$("stage").matches(":hover")) return null;
    if (key.startsWith("arrow") && (event.altKey || event.target.matches("[type=range]"))) return null;
    return /^[1-9]$/.test(key) ? () => pick(key - 1) : actions[key];
  }
  addEventListener("keydown", (event) => {
    const action = !event.target.matches("[type=text], textarea") && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  // A slider keeps the arrow keys only if it was reached by keyboard.
  addEventListener("pointerup", () => document.activeElement.matches("[type=range]") && document.activeElement.blur());
}
