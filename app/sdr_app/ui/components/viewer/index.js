// The study's films and a prior, and the tools that apply to all of them.

import { $, $$, createElement, createLatestFilter, room } from "../../static/dom.js";
import { call } from "../../static/server.js";
import { emit, observe, on, setState, state } from "../../static/state.js";
import { Film } from "./film.js";
import { clearMeasurement, getTool } from "./measurement.js";
import { renderRegions } from "./regions.js";
import { Viewport } from "./viewport.js";

const [keepLatestPrior, keepLatestList] = [createLatestFilter(), createLatestFilter()];
let [viewports, controller, prior] = [[], null, null];
/** The index of the film that is shown alone. The number of films stands for all of them side by side. */
let shownIndex = 0;
const isPressed = (selector) => $(selector).ariaPressed === "true";

function render() {
  const films = state.study?.films ?? [];
  for (const [index, viewport] of viewports.entries()) {
    const { id, view, is_prior: isPrior } = viewport.info;
    const isSeen = viewport.caption.classList.toggle("seen", id === state.seenFilm);
    viewport.caption.textContent = `${view} · ${isSeen ? "seen" : "not seen"} by the model`;
    viewport.element.hidden = !isPrior && shownIndex !== index && shownIndex !== films.length;
    Object.assign(viewport, { isInverted: isPressed("#invert"), tool: getTool() }).update();
  }
  renderRegions();
  $("#next-film").hidden = films.length < 2;
  $("#next-film").textContent =
    shownIndex + 1 === films.length ? "Show all" : `Show ${(films[shownIndex + 1] ?? films[0])?.view}`;
  $("#show-priors").textContent = state.study?.prior_count ? `Priors (${state.study.prior_count})` : "Priors";
  const film = films.find(({ id }) => id === (state.seenFilm ?? state.study.film_id));
  $("#film-notices").replaceChildren(...(film?.notices ?? []).map((text) => createElement("li", {}, `⚠ ${text}`)));
}

function createViewport(info) {
  const viewport = new Viewport(info);
  Film.fetch(`studies/${info.study_id}/films/${info.id}`, controller.signal).then((film) => {
    viewport.setFilm(film);
    const { zoom, x, y } = viewports[0].view ?? viewport.view;
    if (info.is_prior) viewport.update({ zoom, x, y });
  });
  return viewport;
}

/** A film that is already shown keeps its viewport. */
function renderFilms() {
  const films = [...(state.study?.films ?? []), ...(prior ? [prior.film] : [])];
  viewports = films.map((film) => viewports.find(({ info }) => info.id === film.id) ?? createViewport(film));
  $("#films").replaceChildren(...viewports.map((viewport) => viewport.element));
  render();
}

function showPrior(newPrior) {
  keepLatestPrior();
  prior = newPrior;
  Object.assign($("#prior"), { innerHTML: prior?.html ?? "", hidden: !prior });
  if (prior) $("#cite-prior").onclick = () => emit("cite", prior.comparison);
  if (prior) $("#close-prior").onclick = () => showPrior(null);
  renderFilms();
}

$("#priors").ontoggle = async ({ newState }) => {
  const [list, status] = $("#priors").children;
  keepLatestList();
  list.replaceChildren();
  if (newState !== "open") return;
  status.textContent = "Searching…";
  for (const inPacs of [false, true]) {
    const html = await keepLatestList(call("list_priors", { study_id: state.study.id, in_pacs: inPacs }));
    list.insertAdjacentHTML("beforeend", html);
  }
  status.textContent = list.children.length ? "" : "No earlier study of this patient was found.";
};
$("#priors").onclick = async ({ target }) => {
  const { priorId, studyUid } = target.closest("button")?.dataset ?? {};
  if (!priorId && !studyUid) return;
  showPrior(
    await keepLatestPrior(call("open_prior", { study_id: state.study.id, prior_id: priorId, study_uid: studyUid })),
  );
  emit("worklist-changed");
};

for (const button of $$("#overlays, #invert, #enlarge"))
  button.onclick = () => {
    button.ariaPressed = button.ariaPressed !== "true";
    room.toggleAttribute("data-enlarged", isPressed("#enlarge"));
    render();
  };
$("#next-film").onclick = () => {
  shownIndex = (shownIndex + 1) % (state.study.films.length + 1);
  render();
};
$("#reset").onclick = () => {
  $("#invert").ariaPressed = false;
  for (const viewport of viewports) viewport.reset();
  render();
};

on("viewport-moved", (changes) => {
  if (prior) for (const viewport of viewports) viewport.update(changes);
});
for (const name of ["seenFilm", "tool-changed"]) on(name, render);
on("study-refreshed", renderFilms);
on("concealment", () => showPrior(null));
on("reconnected", () => {
  viewports = viewports.filter((viewport) => viewport.film);
  renderFilms();
});
observe("study", (study) => {
  controller?.abort();
  [viewports, controller, shownIndex] = [[], new AbortController(), 0];
  $("#invert").ariaPressed = false;
  clearMeasurement();
  setState("seenFilm", study && !study.is_refused ? study.film_id : null);
  showPrior(null);
});
