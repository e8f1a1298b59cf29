// The reading time of one study. It runs while the study is visible in its tab, whether or not the reader edits.

import { call } from "./server.js";
import { isBlinded, on, state } from "./state.js";

const REPORT_INTERVAL_MS = 30_000;
const running = new Set();

export class Stopwatch {
  /** The start of the current interval, or `null` while paused. */
  #start = null;

  constructor(studyId, tab) {
    Object.assign(this, { studyId, tab, key: `sdr:${state.session.reader.name}:seconds:${studyId}:${tab}` });
    running.add(this);
    this.#endInterval();
  }

  /** Unsent seconds are kept in `sessionStorage`, so that they survive a reload. */
  #add(seconds) {
    sessionStorage[this.key] = Number(sessionStorage[this.key] ?? 0) + seconds;
  }

  #endInterval() {
    const now = performance.now();
    if (this.#start !== null) this.#add((now - this.#start) / 1000);
    this.#start = !document.hidden && state.tab === this.tab && running.has(this) ? now : null;
  }

  /** Call `request` with the unsent seconds, which stay unsent if the server refuses it or is unreachable. */
  async submit(request) {
    this.#endInterval();
    const seconds = Number(sessionStorage[this.key] ?? 0);
    sessionStorage.removeItem(this.key);
    try {
      return await request(seconds);
    } catch (error) {
      this.#add(seconds);
      throw error;
    }
  }

  /** Never rejects. While the tab is hidden it only counts, since the page may be unloading. */
  report() {
    if (document.hidden) return this.#endInterval();
    const args = { study_id: this.studyId, is_blinded: isBlinded(this.tab) };
    return this.submit((seconds) => seconds && call("add_reading_time", { ...args, seconds })).catch(() => {});
  }

  stop() {
    running.delete(this);
    return this.report();
  }
}

function reportAll() {
  for (const stopwatch of running) stopwatch.report();
}

document.addEventListener("visibilitychange", reportAll);
setInterval(reportAll, REPORT_INTERVAL_MS);
on("tab", reportAll);
