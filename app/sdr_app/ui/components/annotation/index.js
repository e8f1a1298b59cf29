// Blinded annotation: the distinct drafts in this reader's own order, and the reader's answer.

import { Autosave } from "../../static/autosave.js";
import { confirmRequest } from "../../static/confirmation.js";
import { $, $$, createElement, createLatestFilter, setStatus } from "../../static/dom.js";
import { bindSaveButtons, getRequestedStudyId, openStudy, prefetchNextStudy } from "../../static/navigation.js";
import { confirm } from "../../static/notices.js";
import { call } from "../../static/server.js";
import { emit, isBlinded, observe, on, setState, state } from "../../static/state.js";

let [answer, saved, autosave, request] = [null, null, null, null];
const buttons = bindSaveButtons($("#save-answer"), $("#submit"), saveAnswer);
const keepLatest = createLatestFilter();

const createEmptyAnswer = () => ({
  ranks: $$("#options .card").map(() => null),
  none_acceptable: false,
  error_marks: [],
  comment: "",
  skipped: false,
});
const pickAnswer = (content) =>
  Object.fromEntries(Object.entries(createEmptyAnswer()).map(([key, empty]) => [key, content?.[key] ?? empty]));
const isSaved = () => saved !== null && JSON.stringify(pickAnswer(saved.answer)) === JSON.stringify(answer);
const getIndex = (element, name) => Number(element.closest(`[data-${name}]`).dataset[name]);

function describeRanks() {
  if (answer.skipped) return "Skipped, for the reason below.";
  if (answer.none_acceptable) return "No option is acceptable.";
  const ranks = [...new Set(answer.ranks.filter(Boolean))].sort((a, b) => a - b);
  const listOptions = (rank) => answer.ranks.flatMap((other, index) => (other === rank ? [index + 1] : [])).join(" = ");
  const parts = ranks.map((rank) => `#${rank}: option ${listOptions(rank)}`);
  if (ranks[0] !== 1 && answer.ranks.includes(null)) parts.unshift("Which draft is best?");
  return parts.join(" · ");
}

function render() {
  $("#answer").inert = !answer;
  buttons.setEnabled(answer?.none_acceptable || answer?.skipped || answer?.ranks.some(Boolean));
  $("#none").ariaPressed = Boolean(answer?.none_acceptable);
  $("#verdict").textContent = answer ? describeRanks() : "";
  if ($("#comment").value !== (answer?.comment ?? "")) $("#comment").value = answer?.comment ?? "";
  $("#tie").hidden = answer?.ranks.length !== 2;
  $("#tie").ariaPressed = Boolean(answer?.ranks.every((rank) => rank === 1) && !answer.none_acceptable);
  const revealed = saved?.revealed.map((option) => option + 1).join(" and option ");
  $("#revealed").textContent = revealed ? `The model's own choice was option ${revealed}.` : "";
  const unsavedStatus = autosave?.isDirty ? autosave.status : [""];
  setStatus(
    $("#answer-state"),
    ...(isSaved() ? [`✓ Answer saved, revision ${saved.revision}`, "good"] : unsavedStatus),
  );
  for (const [option, card] of $$("#options .card").entries()) {
    const rank = answer.ranks[option];
    Object.assign($("select", card) ?? {}, { value: rank ?? "" });
    $(".prefer", card).ariaPressed = rank === 1 && !answer.none_acceptable;
    Object.assign($(".tie", card) ?? {}, { disabled: rank === 1 || !answer.ranks.includes(1) });
    for (const [sentence, details] of $$("details", card).entries()) {
      const marks = answer.error_marks.filter((mark) => mark.option === option && mark.sentence === sentence);
      const labels = $$("[data-kind]", details).map((row) => {
        const mark = marks.find(({ kind }) => kind === row.dataset.kind);
        const [present, significant] = $$("input", row);
        [present.checked, significant.checked] = [Boolean(mark), Boolean(mark?.significant)];
        return mark ? `⚑ ${row.dataset.label}${mark.significant ? " (significant)" : ""} ` : "";
      });
      $(".warn", details).textContent = labels.join("");
    }
  }
}

function editAnswer(changes) {
  if (!autosave) return;
  buttons.endCooldown();
  // Ranking or rejecting the drafts replaces a skip.
  const skipped = answer.skipped && !("ranks" in changes || "none_acceptable" in changes);
  answer = { ...answer, skipped, ...changes };
  autosave.change(answer);
  render();
}

function setRank(target, rank, isExclusive = false) {
  const ranks = answer.ranks.map((other) => (isExclusive && other === rank ? null : other));
  editAnswer({ ranks: ranks.with(getIndex(target, "option"), rank), ...(rank === 1 && { none_acceptable: false }) });
}

function clearTask(html = "") {
  [answer, saved] = [null, null];
  $("#options").innerHTML = html;
  render();
}

async function loadTask(newRequest) {
  request = newRequest;
  const itemId = getRequestedStudyId();
  clearTask(itemId === state.study.id ? "Writing every draft to its end…" : "");
  let task = null;
  while (!task) task = await keepLatest(call("get_task", { study_id: itemId, request }));
  setState("seenFilm", task.film_id ?? null);
  if (!task.id) return clearTask(task.html);
  $("#options").innerHTML = task.html;
  saved = task.saved;
  const restore = (content) => {
    answer = pickAnswer(content);
    render();
  };
  autosave = new Autosave("autosave_answer", "annotate", { study: task.id }, render);
  restore(saved?.answer);
  autosave.restore(task.edit, restore, (content) => editAnswer(pickAnswer(content)));
  emit("worklist-changed");
  await prefetchNextStudy();
}

async function saveAnswer() {
  const [{ study }, sent, basedOn] = [autosave.target, answer, saved?.revision ?? 0];
  if (isSaved() && !autosave.isDirty) return;
  await autosave.commit(async (seconds, version) => {
    const args = { study_id: study, answer: { ...sent, seconds }, edit_version: version };
    const result = await call("save_answer", { ...args, based_on: basedOn });
    if (study === autosave?.target.study) saved = result;
  });
  render();
}

$("#none").onclick = () => editAnswer({ none_acceptable: !answer.none_acceptable });
$("#tie").onclick = () => editAnswer({ ranks: [1, 1], none_acceptable: false });
$("#skip").onclick = async () => {
  const input = createElement("input", {
    required: true,
    pattern: ".*\\S.*",
    ariaLabel: "Reason",
    value: answer.comment,
  });
  input.setAttribute("list", "skip-reasons");
  if (!(await confirm("Why are you skipping this study?", "Skip and next", input))) return;
  editAnswer({ ...createEmptyAnswer(), comment: input.value, skipped: true });
  $("#submit").click();
};
$("#comment").oninput = ({ target }) => editAnswer({ comment: target.value });
$("#options").onclick = ({ target }) => {
  if (target.matches(".prefer, .tie")) setRank(target, 1, target.matches(".prefer"));
  else if (target.dataset.confirmation) {
    const confirmed = confirmRequest(target.dataset.confirmation, state.study.id, request);
    keepLatest(confirmed).then((amended) => amended && loadTask(amended));
  }
};
$("#options").onchange = ({ target }) => {
  if (target.matches("select")) return setRank(target, Number(target.value) || null);
  const [present, significant] = $$("input", target.closest("[data-kind]"));
  if (target === significant) present.checked ||= significant.checked;
  const error_marks = $$("#options [data-kind]:has(label:first-child :checked)").map((row) => {
    const position = { option: getIndex(row, "option"), sentence: getIndex(row, "sentence") };
    return { ...position, kind: row.dataset.kind, significant: $$("input", row)[1].checked };
  });
  editAnswer({ error_marks });
};

$("#experiment").onchange = async () => {
  await openStudy(null);
  emit("worklist-changed");
};
observe("worklistPage", (page) => {
  const { experiment, experiments = [] } = page ?? {};
  const options = experiments.map(({ id, label }) => new Option(label, id, false, id === experiment));
  $("#experiment").replaceChildren(...options);
  $("#experiment").hidden = experiments.every(({ id }) => id === "default");
});
on("reconnected", () => request && !answer && loadTask(request));
on("leave", () => {
  keepLatest();
  autosave?.close();
  autosave = request = null;
  $("#options").inert = true;
});
observe("study", (study) => {
  $("#options").inert = false;
  if (study && isBlinded()) loadTask({ model: 0, film_id: study.film_id });
  else clearTask();
});
