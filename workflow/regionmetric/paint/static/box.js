// A box's two classes: those that it gets when it is drawn, and the lists that show and change them.

import { $, make } from "./dom.js";

const BACKGROUND = 2;

// [object, ground] for the box of `marks`, drawn while `chosen` was the class. `usual` is the folder's ground,
// if it has one. Nobody boxes the ground, so if that is chosen, another class is the object.
export function classesOfNewBox(marks, classes, chosen, usual) {
  const ids = classes.map(({ id }) => id);
  const named = classes.find(({ name }) => name.trim().toLowerCase() === "background")?.id;
  const inward = inwardness(marks);
  let ground = named ?? ids.find((id) => id === usual);
  ground ??= ids.filter((id) => id !== chosen)
    .sort((a, b) => inward[a] - inward[b] || (b === BACKGROUND) - (a === BACKGROUND) || b - a)[0];
  if (chosen !== ground) return [chosen, ground];
  const object = [marks.boxClasses?.[0], ...ids].find((id) => id !== ground && ids.includes(id));
  return [object, ground];
}

// For each class id, its painted pixels inside the box less those outside.
function inwardness({ all, width, height, box: [x0, y0, x1, y1] }) {
  const counts = new Int32Array(256);
  for (let i = 0; i < all.length; i++) {
    if (!all[i]) continue;
    const x = i % width;
    const y = Math.floor(i / width) % height;
    counts[all[i]] += x >= x0 && x < x1 && y >= y0 && y < y1 ? 1 : -1;
  }
  return counts;
}

// Choosing the class that the other list shows swaps the two.
export function showBoxClasses(sync, classes) {
  const shown = sync?.marks.state.boxClasses;
  $("box-classes").hidden = !shown;
  if (!shown) return;
  const names = JSON.stringify(classes.map(({ id, name }) => [id, name]));
  [$("box-object"), $("box-ground")].forEach((list, role) => {
    if (list.dataset.names !== names) list.replaceChildren(...classes.map(({ id, name }) => make("option", { value: id }, name)));
    list.dataset.names = names;
    if (list.value !== String(shown[role])) list.value = shown[role];
    list.onchange = () => {
      const id = Number(list.value);
      sync.marks.boxClasses = id === shown[1 - role] ? shown.toReversed() : shown.with(role, id);
      list.blur();
      if (sync.marks.commit()) sync.save();
    };
  });
}
