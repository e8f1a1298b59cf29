// Autosave. Content stays in `sessionStorage` until the server has it, so neither a reload nor an outage loses it.

import { notify } from "./notices.js";
import { ApiError, call } from "./server.js";
import { emit, state } from "./state.js";
import { Stopwatch } from "./stopwatch.js";

const DEBOUNCE_MS = 400;
const RETRY_MS = 3000;
sessionStorage.tab ??= String(Math.random());
const { tab } = sessionStorage;
/** For each storage key, the notice that its content has not reached the server. */
const unsentNotices = new Map();

// Writes are serialized, since each names the version that it replaces.
let queue = Promise.resolve();
export const waitForWrites = () => queue;

function enqueue(write) {
  const result = queue.then(write);
  queue = result.catch(() => {});
  return result;
}

export class Autosave {
  version = 0;
  #error = null;
  #pending = null;
  #timer;
  #stopwatch;
  #conflictNotice = null;
  #flushIfHidden = () => document.hidden && this.flush();

  /** `target` has the `study` and any other ids that are sent with each write to the server function `name`. */
  constructor(name, tabId, target, onchange) {
    Object.assign(this, { name, target, onchange, key: `sdr:${state.session.reader.name}:${name}:${target.study}` });
    this.#stopwatch = new Stopwatch(target.study, tabId);
    unsentNotices.get(this.key)?.remove();
    document.addEventListener("visibilitychange", this.#flushIfHidden);
  }

  /**
   * Call `show` with the server's `edit`, then with any newer content of this tab.
   * If the two conflict, a notice offers to call `replace` with this tab's content.
   */
  restore(edit, show, replace) {
    this.version = edit?.version ?? 0;
    if (edit) show(edit.content);
    const conflictKey = `${this.key}:conflict`;
    const local = JSON.parse(sessionStorage.getItem(this.key));
    if (local && (local.version === this.version || edit?.content.tab === tab)) {
      this.change(local.content);
      show(local.content);
    } else if (local) {
      sessionStorage.setItem(conflictKey, JSON.stringify(local.content));
      sessionStorage.removeItem(this.key);
    }
    const conflicting = JSON.parse(sessionStorage.getItem(conflictKey));
    if (!conflicting) return;
    const discard = () => sessionStorage.removeItem(conflictKey);
    const actions = { "Use this window's": () => replace(conflicting) ?? discard(), Dismiss: discard };
    this.#conflictNotice = notify("This shows your edit from another window.", { isError: true, actions });
  }

  /** Whether there is content that has not been committed. */
  get isDirty() {
    return this.#pending !== null || this.version > 0;
  }

  /** The text and tone of a status line. */
  get status() {
    if (this.#error) return [`Kept in this tab only. ${this.#error}`, "bad"];
    return [this.#pending ? "Keeping…" : "Kept as you type; not saved yet", "hint"];
  }

  change(content) {
    this.#setPending({ ...this.target, ...content, tab });
    this.#scheduleFlush(DEBOUNCE_MS);
  }

  #setPending(content) {
    this.#pending = content;
    if (content) sessionStorage.setItem(this.key, JSON.stringify({ content, version: this.version }));
    else sessionStorage.removeItem(this.key);
  }

  #scheduleFlush(milliseconds) {
    clearTimeout(this.#timer);
    if (!this.isClosed) this.#timer = setTimeout(() => this.flush(), milliseconds);
  }

  #acknowledge(sent, version) {
    if (!version || !this.version) emit("worklist-changed");
    this.version = version;
    this.#error = null;
    this.#setPending(this.#pending === sent ? null : this.#pending);
  }

  flush() {
    return enqueue(async () => {
      const content = this.#pending;
      if (!content) return;
      try {
        const args = { study_id: this.target.study, content, edit_version: this.version };
        this.#acknowledge(content, await call(this.name, args));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        this.#error = error.message;
        if (!(error.status < 500)) this.#scheduleFlush(RETRY_MS);
      }
      if (!this.isClosed) return this.onchange();
      const message = `Your edit waits in this tab until you open its study again. ${this.#error}`;
      if (this.#error) unsentNotices.set(this.key, notify(message, { isError: true }));
    });
  }

  /** Replace the autosaved edit with a revision, which `save(seconds, version)` writes. */
  commit(save) {
    const sent = this.#pending;
    return enqueue(async () => {
      await this.#stopwatch.submit((seconds) => save(seconds, this.version));
      this.#acknowledge(sent, 0);
    });
  }

  close() {
    this.isClosed = true;
    clearTimeout(this.#timer);
    document.removeEventListener("visibilitychange", this.#flushIfHidden);
    this.#conflictNotice?.remove();
    const reported = this.#stopwatch.stop();
    enqueue(() => reported);
    this.flush();
  }
}
