// The channels of the open picture: a colour key, a switch for each, and their contrast.

import { $, all, make } from "./dom.js";

const SLIDERS = {
  Black: { className: "black", min: 0, max: 0.95, step: 0.01, value: 0 },
  White: { className: "white", min: 0.02, max: 2, step: 0.01, value: 1 },
};

const slider = (end, title) => make("input", { type: "range", title, ariaLabel: title, ...SLIDERS[end] });

export class Channels {
  #names = "";
  #hues = [];

  constructor(onChange) {
    $("channels").oninput = () => {
      this.#colourKey();
      onChange();
    };
  }

  // As the server takes it.
  get choice() {
    const values = (end) => all(`#channels .${end}`).map(({ value }) => value);
    const hidden = all("#channels [type=checkbox]").flatMap((box, number) => (box.checked ? [] : [number]));
    return { hidden, black: values("black"), white: values("white") };
  }

  // The choices carry over to a picture that has the same channels. The colours of a photo share one contrast.
  show({ channels, hues, ownContrasts }) {
    if (String(channels) === this.#names) return;
    this.#names = String(channels);
    this.#hues = hues;
    const ends = Object.keys(SLIDERS);
    const toggle = (name) => make("label", { title: name }, make("input", { type: "checkbox", checked: true }), make("i"), name);
    const row = (...cells) => make("div", { className: "channel" }, ...cells);
    if (ownContrasts) {
      const rows = channels.map((name) => row(toggle(name), ...ends.map((end) => slider(end, `${end} of ${name}`))));
      $("channels").replaceChildren(row(...["", ...ends].map((text) => make("span", {}, text))), ...rows);
    } else {
      const shared = ends.map((end) => make("label", { className: "slider" }, end, slider(end, end)));
      $("channels").replaceChildren(...(channels.length > 1 ? channels.map(toggle) : []), ...shared);
    }
    this.#colourKey();
  }

  // A channel that is shown alone is grey.
  #colourKey() {
    const { hidden } = this.choice;
    const alone = this.#hues.length - hidden.length === 1;
    all("#channels i").forEach((dot, number) => {
      dot.style.background = alone && !hidden.includes(number) ? "#fff" : this.#hues[number];
    });
  }
}
