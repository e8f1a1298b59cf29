// Calls to the server. Text that a reader types is sent in a body, never in a URL.

import { waitUntil } from "./dom.js";
import { emit, getClientState } from "./state.js";

export class ApiError extends Error {
  /** `source` is the function or path that failed. */
  constructor(message, status, source) {
    super(message);
    Object.assign(this, { status, source });
  }
}

/** No response arrived. `notices.js` reports the outage itself. */
export class NetworkError extends ApiError {}

/** The Gradio server functions of all mounted components. */
export const serverFunctions = {};

/** Call a Python `@server_function` with keyword arguments. */
export async function call(name, args = {}) {
  // Gradio mounts the components in no fixed order.
  if (!serverFunctions[name]) await waitUntil(() => serverFunctions[name]);
  const response = await serverFunctions[name]({ client: getClientState(), arguments: args }).catch(() => null);
  if (!response) {
    // Gradio's client hides the status, so probe for an outage or an expired session.
    await sendRequest("ping");
    throw new ApiError("The server could not process the request; see its log.", 500, name);
  }
  emit("response", !response.error && name);
  if (response.error) throw new ApiError(response.error, response.status, name);
  return response.result;
}

/** Fetch a route under `/api`. Tabs share cookies, so each request also names its own reader and tab. */
export async function sendRequest(path, { headers, ...options } = {}) {
  const { reader = "", tab } = getClientState();
  const init = { headers: { "X-Reader": encodeURIComponent(reader), "X-Mode": tab, ...headers }, ...options };
  const response = await fetch(`api/${path}`, init).catch(throwNetworkError);
  emit("response", response.ok && path);
  if (response.ok) return response;
  if (response.status === 401) location.reload();
  const { detail } =
    response.status === 413
      ? { detail: "That is larger than the server's limit." }
      : await response.json().catch(() => ({}));
  throw new ApiError(detail ?? `The server answered ${response.status}.`, response.status, path);
}

export function throwNetworkError(error) {
  if (error.name === "AbortError") throw error;
  emit("disconnected");
  throw new NetworkError("The request did not complete, because the connection failed.");
}

export async function download(path) {
  const response = await sendRequest(path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  URL.revokeObjectURL(link.href);
  if (response.headers.get("X-Caution")) emit("warn", response.headers.get("X-Caution"));
}
