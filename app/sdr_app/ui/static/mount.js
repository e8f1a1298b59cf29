// Connects a `gr.HTML` component to its module, and defines `sdr` for the `js` of stock components' events.

import { download, serverFunctions } from "./server.js";
import { emit, getClientState, loadSettings, on, saveSettings, state } from "./state.js";

const receive = ({ name, detail }) => emit(name, detail);
globalThis.sdr = { state, emit, receive, download, getClientState, loadSettings, saveSettings };

const sessionStarted = new Promise((resolve) => on("session", resolve));

/** `host` has Gradio's `element`, `server`, `props`, `watch` and `trigger`. The module's default export gets it. */
export async function mount(name, host) {
  Object.assign(serverFunctions, host.server);
  if (name !== "session") await sessionStarted;
  const module = await import(`../components/${name}/index.js`);
  await module.default?.(host);
  host.element.dataset.ready = "";
}
