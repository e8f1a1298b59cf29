// Notices, confirmation dialogs, and the reporting of failed requests.

import { $, $$, createElement } from "./dom.js";
import { ApiError, NetworkError, sendRequest } from "./server.js";
import { emit, on } from "./state.js";

const NOTICE_DURATION_MS = 6000;
const PING_INTERVAL_MS = 2000;
const listNotices = () => $$("#notices > div");
let [outageNotice, pingTimer] = [null, null];

/**
 * Show a message with a button for each of `actions`, and return its element.
 * A `message` that depends on Hide patient is a function, which is called again when that setting changes.
 */
export function notify(message, { isError = false, isPersistent = isError, actions = {} } = {}) {
  const getText = typeof message === "function" ? message : () => message;
  for (const notice of listNotices()) if (notice.firstChild.textContent === getText()) notice.remove();
  const buttons = Object.entries({ ...actions, Dismiss: actions.Dismiss }).map(([label, onclick]) =>
    createElement("button", { onclick }, label),
  );
  const properties = { className: isError ? "toolbar is-error" : "toolbar", getText };
  const notice = createElement("div", properties, createElement("p", {}, getText()), ...buttons);
  notice.onclick = ({ target }) => buttons.includes(target) && notice.remove();
  $("#notices").append(notice);
  if (!isPersistent) setTimeout(() => notice.remove(), NOTICE_DURATION_MS);
  return notice;
}

/** Resolves to whether the reader pressed the button labelled `label`. */
export function confirm(title, label, ...body) {
  const dialog = $("#confirmation");
  $("#confirmation-title").textContent = title;
  $("#confirm").textContent = label;
  $("#confirmation-body").replaceChildren(...body);
  $("#cancel").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}

on("notify", notify);
on("warn", (message) => notify(message, { isError: true }));
on("concealment", () => {
  for (const notice of listNotices()) notice.firstChild.textContent = notice.getText();
});

on("disconnected", () => {
  if (!outageNotice?.isConnected)
    outageNotice = notify("The server does not answer. Check that it is still running.", { isError: true });
  pingTimer ??= setInterval(() => sendRequest("ping").catch(() => {}), PING_INTERVAL_MS);
});

on("response", (succeededSource) => {
  for (const notice of listNotices()) if (notice.source === succeededSource) notice.remove();
  if (pingTimer === null) return;
  clearInterval(pingTimer);
  pingTimer = null;
  outageNotice.remove();
  emit("reconnected");
});

// An uncaught ApiError is shown until the same request succeeds.
addEventListener("unhandledrejection", (event) => {
  const error = event.reason;
  if (!(error instanceof ApiError) && error?.name !== "AbortError") return;
  event.preventDefault();
  if (error instanceof ApiError && !(error instanceof NetworkError))
    notify(error.message, { isError: true }).source = error.source;
});
