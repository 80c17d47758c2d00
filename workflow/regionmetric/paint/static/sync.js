// Keeps one photo's marks saved, whether or not it is open, and fetches the result of the saved marks.

import { ask, passing, pause } from "./api.js";

// Saves go one at a time, so they land in order, and never wait for a result. A result is shown only if
// nothing has changed since it was asked for, so a late answer cannot replace a newer one.
export class Sync {
  #saving = false;
  #asking = false;
  #wanted = 0;
  #copyWanted = false;
  // Why the marks are not saved. It lasts until they are.
  problem = null;

  // `on` has saved(reply), result(reply), stale(), error(error), drawing() and change().
  // The marks are saved at `path`, and `query()` says which result to fetch.
  constructor(key, path, marks, revision, query, on) {
    Object.assign(this, { key, path, marks, revision, query, on, saved: marks.state, closed: false });
  }

  get unsaved() { return this.#saving || this.saved !== this.marks.state; }

  get busy() { return this.unsaved || this.#asking; }

  // With `keepCopy`, the server first copies the marks that these replace.
  async save(keepCopy = false) {
    this.#copyWanted ||= keepCopy;
    this.#wanted++;
    if (this.#saving) return;
    this.#saving = true;
    this.on.change();
    for (let state = this.marks.state; state; ) {
      try {
        const copying = this.#copyWanted && state === this.marks.state;
        const reply = await ask(this.path, { ...state, base: this.revision, keep_copy: this.#copyWanted });
        if (copying) this.#copyWanted = false;
        Object.assign(this, { saved: state, revision: reply.revision, problem: null });
        this.on.saved(reply);
        state = state === this.marks.state ? null : this.marks.state;
      } catch (error) {
        this.problem = error;
        this.on.change();
        if (!passing(error)) break;
        // The same marks again, not the newest: if only the reply was lost, the server recognises them.
        await pause();
      }
    }
    this.#saving = false;
    this.refresh();
  }

  overwrite() {
    this.revision = null;
    this.save();
  }

  // Take the marks that are on the disk. What was shown stays one step back in the history.
  adopt(saved) {
    this.marks.replace(this.marks.stateOf(saved));
    Object.assign(this, { saved: this.marks.state, revision: saved.revision, problem: null });
    this.refresh();
  }

  // A draft comes first where the server has one.
  async refresh() {
    this.#wanted++;
    if (this.#asking) return;
    this.#asking = true;
    this.on.change();
    for (let ticket = null, draft = false; (draft || ticket !== this.#wanted) && !this.closed && !this.unsaved; ) {
      if (draft) await this.#rest(ticket);
      if (this.unsaved || this.closed) break;
      const first = ticket !== this.#wanted;
      [ticket, draft] = [this.#wanted, false];
      const current = () => ticket === this.#wanted && !this.closed;
      try {
        const reply = await ask(`photos/${this.key}/result?${this.query()}&draft=${first}`);
        if (reply.picture) await Object.assign(new Image(), { src: reply.picture }).decode();
        if (!current()) continue;
        if (reply.revision !== this.revision) await this.on.stale();
        else this.on.result(reply);
        draft = reply.draft;
      } catch (error) {
        if (current()) this.on.error(error);
      }
    }
    this.#asking = false;
    this.on.change();
  }

  // The full result holds the server for longer, so it waits until the user stops painting.
  async #rest(ticket) {
    this.on.change();
    do await pause(250); while (this.on.drawing() && ticket === this.#wanted);
  }
}
