// Starting, following and stopping runs. Each run has a board; there are two when models are compared.

import { confirmRequest } from "../../static/confirmation.js";
import { $, $$, createElement, createLatestFilter, patch } from "../../static/dom.js";
import { prefetchNextStudy, refreshStudy } from "../../static/navigation.js";
import { call } from "../../static/server.js";
import { buildDraftRequests, emit, isBlinded, observe, on, setState, state } from "../../static/state.js";

const keepLatest = createLatestFilter();
/** Each has an `element`, the `view` of its run, and the `request` that started it. */
let boards = [];

function createBoards(count) {
  abandonBoards();
  closeInspector();
  boards = Array.from({ length: count }, () => ({ element: createElement("div", { className: "board" }) }));
  for (const board of boards) board.element.onclick = ({ target }) => handleClick(board, target);
  $("#boards").replaceChildren(...boards.map((board) => board.element));
  setState("run", null);
  renderControls();
  return boards;
}

const stopJob = (view, save) => view?.job_id && call("stop_job", { job_id: view.job_id, save });

function abandonBoards() {
  for (const board of boards.filter(({ isAbandoned }) => !isAbandoned)) {
    board.isAbandoned = true;
    // If this fails, the job ends at its idle timeout.
    stopJob(board.view, false)?.catch(() => {});
  }
}

function renderControls() {
  const isBusy = boards.some((board) => board.isBusy);
  $("#draft").disabled = $("#runs").disabled = isBusy;
  $("#stop").disabled = !isBusy;
  const runs = state.study?.runs ?? [];
  $("#runs").hidden = !runs.length;
  $("#runs").replaceChildren(...runs.map(({ id, label }) => new Option(label, id, false, id === state.run?.id)));
  const { run, draft } = state.preferred ?? {};
  for (const { element, view } of boards)
    for (const [index, button] of $$(".prefer", element).entries())
      button.ariaPressed = run === view.id && draft === index;
}

function showView(board, view) {
  board.view = view;
  // A card is not folded under a selection.
  if (!getSelection().isCollapsed)
    getSelection().anchorNode.parentElement.closest(".card")?.setAttribute("data-is-unfolded", "");
  patch(board.element, view.html);
  if (view.runs) state.study.runs = view.runs;
  if (board === boards[0]) {
    const filmId = view.settings ? view.film_id : null;
    if ((view.settings || view.result) && filmId !== state.seenFilm) setState("seenFilm", filmId);
    if (view.id) sessionStorage[`sdr:run:${state.study.id}`] = view.id;
    setState("run", view);
  }
  renderControls();
}

/** Show the view that the server function `name` returns, and poll its job to the end. */
async function followRun(board, name, args) {
  Object.assign(board, { isBusy: true, isStopRequested: false });
  renderControls();
  try {
    let view = await call(name, args);
    while (!board.isAbandoned) {
      showView(board, view);
      if (view.result) break;
      if (board.isStopRequested) await stopJob(view, true);
      view = await call("poll_job", { job_id: view.job_id, event_count: view.event_count });
    }
    if (board.isAbandoned) return await stopJob(view, false);
  } finally {
    board.isBusy = false;
    renderControls();
  }
  emit("worklist-changed");
  if (board.request?.override) refreshStudy();
  if (board.view.selected !== null && !boards.some(({ isBusy }) => isBusy)) prefetchNextStudy();
}

function startRun(board, request) {
  board.request = { film_id: state.study.film_id, ...request };
  return followRun(board, "start_run", { study_id: state.study.id, request: board.request });
}

function startRuns(requests) {
  for (const [index, board] of createBoards(requests.length).entries()) startRun(board, requests[index]);
}

async function handleClick(board, target) {
  const { action, confirmation } = target.closest("[data-action], [data-confirmation]")?.dataset ?? {};
  if (board.isAbandoned) return;
  if (confirmation) {
    const request = await confirmRequest(confirmation, state.study.id, board.request ?? buildDraftRequests()[0]);
    if (request && !board.isAbandoned) await startRun(board, request);
  }
  if (!action) return;
  const draft = Number(target.closest("[data-draft]").dataset.draft);
  const row = target.closest("[data-sentence]");
  const sentence = Number(row?.dataset.sentence);
  const finish = () => followRun(board, "finish_draft", { run_id: board.view.id, draft_index: draft });
  if (action === "fold") target.closest(".card").toggleAttribute("data-is-unfolded");
  else if (action === "finish") await finish();
  else if (action === "inspect") await inspectSentence(row, board.view.id, draft, sentence);
  else emit(action, { getRun: () => board.view, draft, sentence, finish });
}

async function inspectSentence(row, runId, draft, sentence) {
  if (!getSelection().isCollapsed) return;
  const args = { run_id: runId, draft_index: draft, sentence_index: sentence };
  const html = runId ? await keepLatest(call("inspect_sentence", args)) : "Click again once the run has ended.";
  closeInspector();
  row.dataset.isInspected = "";
  $("#inspector h2").innerHTML = $(".text", row).innerHTML;
  $("#inspection").innerHTML = html;
  $("#inspector").hidden = false;
  row.scrollIntoView({ block: "nearest" });
}

function closeInspector() {
  const row = $("[data-is-inspected]");
  if ($("#inspector").contains(document.activeElement)) row?.firstElementChild.focus();
  row?.removeAttribute("data-is-inspected");
  keepLatest();
  for (const element of $$("#inspector h2, #inspection")) element.replaceChildren();
  $("#inspector").hidden = true;
}

$("#close-inspector").onclick = closeInspector;
$("#boards").addEventListener(
  "keydown",
  ({ key, target }) => key === "Enter" && target.matches(".text") && target.click(),
);
$("#draft").onclick = () => startRuns(buildDraftRequests());
$("#runs").onchange = ({ target: { value } }) => followRun(createBoards(1)[0], "get_run", { run_id: value });
$("#stop").onclick = () => {
  for (const board of boards) {
    board.isStopRequested = true;
    stopJob(board.view, true);
  }
};

on("leave", abandonBoards);
on("preferred", renderControls);
on("reconnected", () => {
  for (const board of boards)
    if (board.view?.job_id && !board.isBusy) followRun(board, "poll_job", { job_id: board.view.job_id });
});
on("tab", () => state.run && showView(boards[0], state.run));
on("redraft", (changes) => {
  const { model, settings } = state.run;
  startRuns([{ model: Math.max(0, state.models.indexOf(model)), settings: { ...settings, ...changes } }]);
});

observe("study", (study) => {
  if (!study || isBlinded()) return createBoards(0);
  const requests = buildDraftRequests();
  for (const [index, board] of createBoards(study.job_ids.length || requests.length).entries()) {
    const hasSameModel = ({ model }) => requests.length === 1 || model === state.models[requests[index]?.model];
    // A better frontal may have joined the study since an earlier run.
    const runs = study.runs.filter((run) => run.film_id === study.film_id && hasSameModel(run));
    const stored = runs.find(({ id }) => id === sessionStorage[`sdr:run:${study.id}`]) ?? runs[0];
    if (study.job_ids.length) followRun(board, "poll_job", { job_id: study.job_ids[index], event_count: -1 });
    else if (stored) followRun(board, "get_run", { run_id: stored.id });
    else startRun(board, requests[index]);
  }
});
