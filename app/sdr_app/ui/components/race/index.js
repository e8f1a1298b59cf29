// The race's controls and player. The server renders every frame; this module only keeps the request for it.

import { $, $$, patch, room } from "../../static/dom.js";
import { call } from "../../static/server.js";
import { emit, observe, on, state } from "../../static/state.js";

const FRAMES_PER_SECOND = 6;
const STATUS_MESSAGES = {
  pending: "Finishing the pruned drafts, so that other settings can be tried…",
  hosted: "A hosted model cannot continue its pruned drafts. Other settings need a run without pruning.",
  stopped: "This run did not finish, so other settings cannot be tried on it.",
};
const settingsForm = $("#race-settings");
const createRequest = () => ({ changes: {}, typed_drafts: [], frame: null, inspected: null });
const isActive = () => state.tab === "demonstrate";

let request = createRequest();
/** The response that is drawn, and the promise of the refresh in progress. */
let race, refreshing;
let isStale = false;
/** Identifies the run that `request` belongs to. Responses for an earlier one are dropped. */
let runKey;
let playback = null;

/** Redraw from `request`. At most one call is in flight, and changes made meanwhile are coalesced into the next. */
function refresh() {
  isStale = true;
  refreshing ??= fetchUntilCurrent().finally(() => {
    refreshing = null;
    $("#race-board").ariaBusy = false;
  });
  $("#race-board").ariaBusy = true;
  return refreshing;
}

async function fetchUntilCurrent() {
  while (isStale) {
    isStale = false;
    const key = runKey;
    const response = await fetchRace();
    if (key === runKey) draw(response);
  }
}

function fetchRace(changes = {}) {
  const { id, job_id: jobId } = (isActive() && state.run) || {};
  const args = { request: { ...request, ...changes, is_aligned: $("#align").ariaPressed === "true" } };
  if (id) return call("get_race", { run_id: id, ...args });
  return jobId ? call("get_live_race", { job_id: jobId, ...args }) : null;
}

function draw(response) {
  const wasPending = race?.availability === "pending";
  race = response;
  patch($("#race-board"), race?.html ?? "");
  $("#race-inspector").hidden = !race?.inspection;
  $("#race-inspector h2").textContent = race?.inspection?.text ?? "";
  patch($("#race-inspector .inspection"), race?.inspection?.html ?? "");
  $("#race-player").disabled = !race?.availability;
  $("#frame").max = race?.last_frame ?? 1;
  if (!isStale) $("#frame").value = race?.frame ?? 1;
  for (const fieldset of $$("#race-controls fieldset")) fieldset.disabled = race?.availability !== "ready";
  $("#race-status").textContent = STATUS_MESSAGES[race?.availability] ?? "";
  $("#race-redraft").hidden = race?.availability !== "hosted";
  if (race?.availability === "pending" && !wasPending) prepareReplay();
}

async function prepareReplay() {
  const key = runKey;
  try {
    while (key === runKey && race?.availability === "pending")
      if (await call("prepare_replay", { run_id: state.run.id })) await refresh();
  } catch (error) {
    if (key === runKey) $("#race-status").textContent = `Other settings cannot be tried. ${error.message}`;
  }
}

function renderSettings() {
  const stored = state.run?.settings;
  if (!stored) return;
  const settings = { ...stored, ...request.changes };
  for (const input of $$("[name]", settingsForm)) {
    if (input.type === "range") {
      input.max = Math.max(input.dataset.max, stored[input.name]);
      input.previousElementSibling.value = settings[input.name];
    }
    input.value = settings[input.name];
  }
  settingsForm.dataset.policy = settings.policy;
}

function setPlayback(value) {
  playback = value;
  $("#play").textContent = playback ? "Pause" : "Play";
}

function seek(frame) {
  request.frame = frame >= race.last_frame ? null : frame;
  return refresh();
}

/** Frames follow the clock, so a slow server skips some instead of slowing the replay. */
async function play() {
  const current = {};
  let position = request.frame ?? 0;
  setPlayback(current);
  try {
    while (playback === current) {
      const start = performance.now();
      const rate = FRAMES_PER_SECOND * $("#speed").value;
      await Promise.all([seek(Math.floor(position)), new Promise((resolve) => setTimeout(resolve, 1000 / rate))]);
      if (request.frame === null) break;
      position += ((performance.now() - start) / 1000) * rate;
    }
  } finally {
    if (playback === current) setPlayback(null);
  }
}

function update(changes) {
  Object.assign(request, changes);
  renderSettings();
  return refresh();
}

function followRun() {
  const key = isActive() && (state.run?.id ?? state.run?.job_id);
  if (key !== runKey) {
    // The live drawing stays until the stored run replaces it, so that the end of a run does not flicker.
    if (!key || race?.availability) draw(null);
    setPlayback(null);
    request = createRequest();
    runKey = key;
  }
  if (key) update({});
}

function setPresenting(isPresenting) {
  $("#present").ariaPressed = isPresenting;
  room.toggleAttribute("data-presenting", isPresenting);
}

function inspect(sentence) {
  update({ inspected: [sentence.closest("[data-draft]").dataset.draft, sentence.dataset.sentence].map(Number) });
}

settingsForm.oninput = ({ target: { name, value } }) => {
  // Each of these sliders selects the policy that it controls, so that moving it always has an effect.
  const policy = { margin: "clinical", threshold: "threshold" }[name];
  update({ changes: { ...request.changes, ...(policy && { policy }), [name]: value } });
};
$("#race-typed").onsubmit = async (event) => {
  event.preventDefault();
  const [key, changes] = [runKey, { typed_drafts: [...request.typed_drafts, event.target.elements.text.value] }];
  // A draft that the server refuses must not stay in `request`.
  await fetchRace(changes);
  if (key !== runKey) return;
  await update({ ...changes, frame: null });
  setPlayback(null);
  $(`.racer[data-draft="${$$(".racer").length - 1}"]`)
    ?.closest(".panel")
    .scrollIntoView({ block: "nearest" });
};
$("#race-reset").onclick = () => update({ changes: {}, typed_drafts: [] });
$("#race-redraft").onclick = () => emit("redraft", { policy: "off" });
$("#race-close").onclick = () => {
  $("#race-board [aria-expanded=true]")?.focus();
  update({ inspected: null });
};
$("#race-board").addEventListener("click", ({ target }) => target.matches("[data-sentence]") && inspect(target));
$("#race-board").addEventListener("keydown", ({ key, target }) => key === "Enter" && target.click());
$("#play").onclick = () => (playback ? setPlayback(null) : play());
$("#step").onclick = async () => {
  setPlayback(null);
  await refreshing;
  if (race) await seek(request.frame === null ? 0 : race.next_sentence_frame);
};
$("#frame").oninput = ({ target }) => {
  setPlayback(null);
  seek(target.valueAsNumber);
};
$("#align").onclick = ({ target }) => {
  target.ariaPressed = target.ariaPressed !== "true";
  refresh();
};
$("#present").onclick = ({ target }) => setPresenting(target.ariaPressed !== "true");

on("run", followRun);
on("study", (study) => study || setPresenting(false));
observe("tab", () => {
  setPresenting(false);
  followRun();
});
