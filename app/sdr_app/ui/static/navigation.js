// Opening studies, and moving through the worklist.

import { waitForWrites } from "./autosave.js";
import { $, createLatestFilter, isTyping } from "./dom.js";
import { notify } from "./notices.js";
import { call } from "./server.js";
import { buildDraftRequests, emit, on, setState, state } from "./state.js";

/** A press this soon after the page has advanced by itself was meant for the previous study. */
const ADVANCE_COOLDOWN_MS = 1000;
const keepLatest = createLatestFilter();

/** The study that is open or being opened. The URL holds only its random id. */
export const getRequestedStudyId = () => location.hash.match(/^#study=(\w+)$/)?.[1] ?? null;

/** Open a study, or close the open one if `id` is null. */
export async function openStudy(id) {
  history.replaceState(null, "", id ? `#study=${id}` : location.pathname);
  emit("leave");
  try {
    setState("study", await keepLatest(waitForWrites().then(() => id && call("get_study", { study_id: id }))));
  } catch (error) {
    await openStudy(null);
    throw error;
  }
}

/** Reload the open study's banner and films. The report, the drafts and the focus are not affected. */
export async function refreshStudy() {
  const { study } = state;
  if (!study) return;
  const { banner, films, film_id, prior_count } = await call("get_study", { study_id: study.id });
  if (study !== state.study || films.length < study.films.length) return;
  emit("study-refreshed", Object.assign(study, { banner, films, film_id, prior_count }));
}

export const queryWorklist = (offset = null) =>
  call("get_worklist", { ...Object.fromEntries(new FormData($("#filter"))), study_id: getRequestedStudyId(), offset });

/** `direction` is "previous", "next" or "next_to_do". A page without the last falls back to "next". */
async function findAdjacentStudy(direction) {
  const page = await queryWorklist();
  return page[direction in page ? direction : "next"];
}

/** A late response is ignored if the reader has moved on or is typing. */
export async function openAdjacentStudy(direction, fromId = getRequestedStudyId()) {
  const id = await findAdjacentStudy(direction);
  if (fromId !== getRequestedStudyId() || isTyping()) return;
  if (id) await openStudy(id);
  else if (direction !== "previous") notify("There is no further study in the list.");
}

export async function prefetchNextStudy() {
  const next = await findAdjacentStudy("next_to_do");
  if (next) await call("prefetch_drafts", { study_id: next, request: buildDraftRequests()[0] });
}

/** Both buttons call `save`, and `advanceButton` then opens the next study unless it resolves to `false`. */
export function bindSaveButtons(saveButton, advanceButton, save) {
  const status = { canSave: false, isBusy: false, isAdvancing: false, isCoolingDown: false };
  let cooldownTimer;
  function update(changes) {
    const { canSave, isBusy, isCoolingDown } = Object.assign(status, changes);
    saveButton.disabled = isBusy || !canSave;
    advanceButton.disabled = saveButton.disabled || isCoolingDown;
  }
  const whileBusy = (action) => () => {
    update({ isBusy: true });
    return action().finally(() => update({ isBusy: false, isAdvancing: false }));
  };
  const endCooldown = () => update({ isCoolingDown: false });
  saveButton.onclick = whileBusy(save);
  advanceButton.onclick = whileBusy(async () => {
    const studyId = getRequestedStudyId();
    // Leave the text field, so that keys are shortcuts again in the next study.
    document.activeElement.blur();
    if ((await save()) === false) return;
    update({ isAdvancing: true });
    await openAdjacentStudy("next_to_do", studyId);
  });
  on("advancing", () => update({ isAdvancing: true }));
  on("study", () => {
    update({ isBusy: false, isAdvancing: false, isCoolingDown: status.isAdvancing });
    clearTimeout(cooldownTimer);
    cooldownTimer = setTimeout(endCooldown, ADVANCE_COOLDOWN_MS);
  });
  return { setEnabled: (canSave) => update({ canSave }), endCooldown };
}
