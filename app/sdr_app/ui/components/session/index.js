// The reader, the selected tab, the model's loading status and the patient banner.

import "./keys.js";
import "./resizers.js";
import { waitForWrites } from "../../static/autosave.js";
import { $, createElement, room, setStatus, waitUntil } from "../../static/dom.js";
import { getRequestedStudyId, openStudy, refreshStudy } from "../../static/navigation.js";
import { confirm, notify } from "../../static/notices.js";
import { call } from "../../static/server.js";
import { emit, isBlinded, isConcealed, loadSettings, on, saveSettings, setState, state } from "../../static/state.js";

const MODEL_POLL_INTERVAL_MS = 500;
const getCookie = (name) => document.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1];
const selectTab = (tab) => $(`#${tab}-tab-button`).click();
let modelPollTimer;

function setCookie(name, value) {
  // biome-ignore lint/suspicious/noDocumentCookie: cookieStore needs HTTPS, and is asynchronous.
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/; samesite=strict; max-age=31536000`;
}

async function enterTab(tab) {
  // The id of an experiment's item means nothing outside the blinded tab.
  const studyId = state.study?.id ?? getRequestedStudyId();
  const changesBlinding = state.tab === null || isBlinded() !== isBlinded(tab);
  if (changesBlinding) {
    // Edits are saved under the old mode, and nothing that it showed stays in the page.
    await openStudy(null);
    $("#notices").replaceChildren();
  }
  setCookie("sdr_mode", tab);
  Object.assign(room.dataset, { tab, panes: state.session.tabs[tab].panes.join(" "), blinded: isBlinded(tab) });
  setState("tab", tab);
  if (!changesBlinding) return;
  emit("blinding-changed");
  if (studyId) await openStudy(studyId);
}

async function pollModels(retry = false) {
  const { loading, names } = await call("get_models", { retry });
  const [bar, label, retryButton] = $("#loading").children;
  clearTimeout(modelPollTimer);
  Object.assign(retryButton, { hidden: !loading?.failed, onclick: () => pollModels(true) });
  bar.hidden = !loading || loading.failed;
  setStatus(label, loading?.message ?? "", loading?.failed ? "bad" : "hint");
  if (!loading) setState("models", names);
  else if (loading.failed) notify(loading.message, { isError: true });
  else modelPollTimer = setTimeout(pollModels, MODEL_POLL_INTERVAL_MS);
}

async function changeReader() {
  const input = createElement("input", {
    value: state.session.reader.name,
    maxLength: 64,
    required: true,
    ariaLabel: "Name",
  });
  input.onfocus = () => input.select();
  const hint = "Reviews and answers are kept by name, and readers do not see each other's.";
  if (!(await confirm("Who is reading?", "Continue", input, hint))) return;
  emit("leave");
  await waitForWrites();
  setCookie("sdr_reader", input.value);
  location.reload();
}

function renderBanner() {
  room.dataset.reading = state.study !== null;
  $("#identity").innerHTML = state.study?.banner ?? "";
}

function renderConcealment() {
  room.dataset.concealed = isConcealed();
  $("#conceal").textContent = isConcealed() ? "Show patient" : "Hide patient";
  if (isConcealed()) $("#identity").replaceChildren();
  emit("concealment");
  return refreshStudy();
}

$("#conceal").onclick = () => {
  localStorage.setItem("sdr:conceal", !isConcealed());
  renderConcealment();
};
$("#delete").onclick = async () => {
  const { id } = state.study;
  const warning = "Its films, drafts, and every reader's reviews and answers are removed permanently.";
  if (!(await confirm(`Delete ${$("#patient").textContent}?`, "Delete the study", warning))) return;
  await openStudy(null);
  await call("delete_study", { study_id: id });
  emit("worklist-changed");
};
addEventListener("storage", ({ key }) => key === "sdr:conceal" && renderConcealment());
addEventListener("hashchange", () => getRequestedStudyId() && openStudy(getRequestedStudyId()));
on("study", renderBanner);
on("study-refreshed", renderBanner);
on("open-study", openStudy);
// Gradio also reports the changes that loading the form makes.
on("setting-changed", ([name, value]) => {
  if ($("#settings:popover-open") && value != null && value !== loadSettings()[name]) saveSettings({ [name]: value });
});
on("reconnected", () => state.models.length || pollModels());

/** A button with `data-popover` opens the stock `gr.Column` of that id. */
function bindPopovers(trigger) {
  room.addEventListener("click", ({ target }) => {
    target.closest(".menu:popover-open")?.hidePopover();
    const id = target.closest("[data-popover]")?.dataset.popover;
    if (id) Object.assign($(`#${id}`), { popover: "auto" }).showPopover();
    if (id) trigger(`open_${id}`);
  });
  for (const name of ["blinding-changed", "concealment"]) on(name, () => $("#pacs") && trigger("clear_pacs"));
}

export default async function startSession({ trigger }) {
  const session = await call("get_session");
  // Gradio can mount this component before it has rendered the tab buttons.
  for (const tab of Object.keys(session.tabs)) await waitUntil(() => $(`#${tab}-tab-button`));
  setState("session", session);
  const { reader, has_accounts: hasAccounts, tabs } = state.session;
  document.body.classList.add("dark");
  room.dataset.locked = reader.is_locked;
  Object.assign($("#reader"), { textContent: `Reader: ${reader.name}`, disabled: hasAccounts, onclick: changeReader });
  $("#sign-out").hidden = !hasAccounts;
  $("#delete").hidden = !reader.is_admin;
  bindPopovers(trigger);
  renderConcealment();
  pollModels();

  let lastUpdate;
  const updateTab = () => {
    const update = [state.tab, state.study?.id, state.run?.id, Boolean(state.run?.result)].join();
    if (state.tab && update !== lastUpdate) trigger(`update_${state.tab}`);
    lastUpdate = update;
  };
  for (const name of ["tab", "study", "run"]) on(name, updateTab);

  const getCookieTab = () => (getCookie("sdr_mode") in tabs ? getCookie("sdr_mode") : Object.keys(tabs)[0]);
  let selectedTab = getCookieTab();
  selectTab(selectedTab);
  if (!reader.is_admin) trigger("restrict_tabs");
  on("tab-selected", () => {
    const tab = $("[role=tab][aria-selected=true]").dataset.tabId;
    if (!(tab in tabs)) return selectTab(selectedTab);
    if (tab !== selectedTab) enterTab(tab);
    selectedTab = tab;
  });
  // Cookies are shared, so this browser tab follows another that has changed the reader or the blinding.
  const readerCookie = getCookie("sdr_reader");
  addEventListener("focus", () => {
    if (getCookie("sdr_reader") !== readerCookie) location.reload();
    else if (isBlinded(getCookieTab()) !== isBlinded()) selectTab(getCookieTab());
  });
  enterTab(selectedTab);
}
