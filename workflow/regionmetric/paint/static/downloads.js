// What can be taken away from the page.

import { ask, download } from "./api.js";
import { $ } from "./dom.js";

// The buttons for the model and the command. `query()` says which the page shows.
export function offerDownloads(query, onError) {
  async function showCommand() {
    const { command } = await ask(`command?${query()}`);
    Object.assign($("command"), { value: command, hidden: false }).select();
    // Where the clipboard is closed to the page, the text stays selected for Ctrl+C.
    await navigator.clipboard?.writeText(command).catch(() => {});
  }
  $("get-model").onclick = () => download(`model.h5?${query()}`, "model.h5").catch(onError);
  $("get-command").onclick = () => showCommand().catch(onError);
}
