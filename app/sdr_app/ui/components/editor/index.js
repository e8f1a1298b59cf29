// The report. It starts from a draft, takes sentences from others, and is saved as the reader's review.

import { Autosave } from "../../static/autosave.js";
import { $, createElement, patch, setStatus } from "../../static/dom.js";
import { bindSaveButtons } from "../../static/navigation.js";
import { confirm, notify } from "../../static/notices.js";
import { call } from "../../static/server.js";
import { emit, isBlinded, observe, on, setState, state } from "../../static/state.js";
import { selectNextField } from "./macros.js";

const SECTIONS = ["findings", "impression"];
const CONTEXT_FIELDS = ["indication", "technique", "comparison"];
const FIELDS = [...CONTEXT_FIELDS, ...SECTIONS];
/** The fields of `EditorContent`. `pristine` is the `getTextKey` of the unedited draft. */
const EMPTY = { run: null, draft: null, base: "", pristine: "", findings: "", impression: "" };
/** The undo stack is autosaved with the report, and must stay under the server's limit on an edit. */
const MAX_UNDO_CHARACTERS = 100_000;

let report = EMPTY;
/** True once the reader has edited or preferred a draft. A new run then no longer replaces the report. */
let isOwned = false;
/** The preferred draft's selection, while that pruned draft is being finished. */
let pending = null;
/** The reports that a script replaced, oldest first. A textarea's own undo covers only typing. */
let undoStack = [];
/** The key of the text that a script last set. */
let checkpoint = "";
let [autosave, isAnalyzing, contradictionNotice] = [null, false, null];
/** The serious alerts that the reader has overridden in this study. */
let overriddenAlerts = [];
const buttons = bindSaveButtons($("#save"), $("#accept"), saveReview);

const getTextKey = ({ findings, impression }) => JSON.stringify([findings, impression]);
const hasText = () => SECTIONS.some((section) => report[section].trim());
const isEdited = () => hasText() && getTextKey(report) !== report.pristine;
const toContent = (review) => ({ ...review, ...review.context, run: review.run_id, base: review.draft_text });

function isReviewed() {
  const saved = state.study?.review && toContent(state.study.review);
  return Boolean(saved) && ["run", "draft", ...FIELDS].every((key) => saved[key] === report[key]);
}

function getOrigin(run, index) {
  const draft = run.drafts[index];
  return { run: run.id, draft: index, base: draft.text, pristine: getTextKey(draft.report) };
}

function getStatus() {
  if (pending) return [`Finishing draft ${pending.draft + 1}…`, "hint"];
  if (isReviewed()) return [`✓ Review saved, revision ${state.study.review.revision}`, "good"];
  return autosave?.isDirty ? autosave.status : [report.base ? "Unreviewed" : "", "warn"];
}

function render() {
  // A draft whose run could not be stored must not be saved as the reader's own note.
  buttons.setEnabled(hasText() && !pending && (report.run !== null || report.draft === null));
  for (const section of SECTIONS) $(`#${section}`).readOnly = pending !== null;
  $("#copy").disabled = !hasText() || pending !== null;
  $("#show-exports").disabled = !isReviewed();
  $("#withdraw").hidden = !state.study?.review;
  $("#undo").hidden = !undoStack.length || pending !== null;
  const runs = state.study?.runs ?? [];
  const runLabel = runs.length > 1 ? ` of run ${runs.length - runs.findIndex(({ id }) => id === report.run)}` : "";
  $("#origin").textContent = report.run ? `from draft ${report.draft + 1}${runLabel}` : "";
  setStatus($("#report-state"), ...getStatus());
  setState("preferred", isOwned ? report : null);
}

/** At most one request is in flight. If the report has changed meanwhile, another follows. */
async function analyzeReport() {
  if (isAnalyzing || !autosave) return;
  const [content, hasEvidence] = [report, Boolean(state.regions)];
  isAnalyzing = true;
  // The status line already reports an unreachable server.
  const analysis = await call("analyze_report", { content, with_evidence: hasEvidence }).catch(() => null);
  isAnalyzing = false;
  if (content !== report || hasEvidence !== Boolean(state.regions)) analyzeReport();
  if (content.run === report.run && autosave) renderAnalysis(analysis);
}

function renderAnalysis(analysis) {
  for (const name of ["alerts", "changes", "checklist"]) patch($(`#${name}`), analysis?.[name].trim() ?? "");
  for (const section of SECTIONS) patch($(`#${section}`).previousElementSibling, analysis?.marks[section] ?? "");
  const findings = analysis?.named_findings ?? [];
  if (`${findings}` !== `${state.namedFindings}`) setState("namedFindings", findings);
}

function showReport(content, owned = true) {
  const context = CONTEXT_FIELDS.map((name) => [name, report[name] ?? ""]);
  report = Object.fromEntries(
    [...Object.entries(EMPTY), ...context].map(([key, value]) => [key, content[key] ?? value]),
  );
  isOwned = owned;
  for (const name of FIELDS) if ($(`#${name}`).value !== report[name]) $(`#${name}`).value = report[name];
  analyzeReport();
  render();
}

function editReport(changes) {
  if (!autosave) return;
  buttons.endCooldown();
  autosave.change({ ...report, ...changes, undo: undoStack });
  showReport({ ...report, ...changes });
}

/** Like `editReport`, for a change that was not typed. */
function replaceText(changes) {
  if (isEdited() && getTextKey({ ...report, ...changes }) !== getTextKey(report)) undoStack = [...undoStack, report];
  while (JSON.stringify(undoStack).length > MAX_UNDO_CHARACTERS) undoStack.shift();
  editReport(changes);
  checkpoint = getTextKey(report);
}

function undo() {
  // Text typed since the checkpoint goes to the bottom of the stack, so that it is not lost.
  const typed = isEdited() && getTextKey(report) !== checkpoint ? [report] : [];
  const previous = undoStack.at(-1);
  undoStack = [...typed, ...undoStack.slice(0, -1)];
  editReport(previous);
  checkpoint = getTextKey(report);
}

/** Resolves to whether to save. A serious alert stops the reader once; the store records it as overridden. */
async function confirmAlerts(study, content) {
  const { serious_alerts: alerts } = await call("analyze_report", { content });
  if (alerts.every((message) => overriddenAlerts.includes(message))) return true;
  if (study !== state.study) {
    emit("warn", "The previous study's report has a serious alert, so it was not saved.");
    return false;
  }
  const lines = alerts.map((message) => createElement("p", { className: "bad" }, `⚠ ${message}`));
  const isConfirmed = await confirm(
    "Check the report",
    "Save anyway",
    ...lines,
    "Saving it as it is records an override.",
  );
  if (isConfirmed) overriddenAlerts = alerts;
  return isConfirmed;
}

async function saveReview() {
  const [study, content, writer] = [state.study, report, autosave];
  if (isReviewed() && !autosave.isDirty) return;
  if (!(await confirmAlerts(study, content))) return false;
  // Text that was typed during the check is checked too.
  if (writer === autosave && content !== report) return saveReview();
  await writer.commit(async (seconds, version) => {
    const args = { study_id: study.id, film_id: study.film_id, content, seconds, edit_version: version };
    study.review = await call("save_review", { ...args, based_on: study.review?.revision ?? 0 });
  });
  if (study === state.study) showReport(report);
}

for (const name of FIELDS) $(`#${name}`).oninput = ({ target }) => editReport({ [name]: target.value });
for (const section of SECTIONS) {
  $(`#${section}`).onkeydown = (event) => {
    const isUndoKey = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key.toLowerCase() === "z";
    // After typing, the textarea's own undo takes precedence.
    if (!isUndoKey || $("#undo").hidden || getTextKey(report) !== checkpoint) return;
    event.preventDefault();
    undo();
  };
}
$("#undo").onclick = undo;

$("#copy").onclick = async () => {
  if (!navigator.clipboard) return emit("warn", "Copying needs HTTPS; select the text and copy it instead.");
  const args = { study_id: state.study.id, content: report, is_reviewed: isReviewed() };
  await navigator.clipboard.writeText(await call("format_report", args));
  notify(args.is_reviewed ? "Copied." : "Copied, marked as unreviewed.");
};

$("#withdraw").onclick = async () => {
  const { study } = state;
  const consequence = "It leaves the results and the exports. A copy that was downloaded or sent is not recalled.";
  if (!(await confirm("Withdraw your review?", "Withdraw the review", consequence))) return;
  await call("withdraw_review", { study_id: study.id, revision: study.review.revision });
  study.review = null;
  emit("worklist-changed");
  // The reader's own text is kept as an autosaved edit.
  if (study === state.study) isEdited() ? editReport({}) : render();
};

on("prefer", async (selection) => {
  const getDraft = () => selection.getRun().drafts[selection.draft];
  pending = getDraft().status === "pruned" ? selection : null;
  if (pending) {
    render();
    await selection.finish().catch((error) => emit("warn", error.message));
    if (pending !== selection) return;
    pending = null;
    if (["pruned", "writing"].includes(getDraft().status)) return render();
  }
  if (isEdited()) notify("The draft replaced your edit. Undo, or Ctrl+Z, brings it back.");
  replaceText({ ...getOrigin(selection.getRun(), selection.draft), ...getDraft().report });
});

/** Append a sentence, and offer to remove those that it contradicts. */
async function addSentence(section, sentence, origin) {
  const [study, content] = [state.study, report];
  if (!autosave || pending) return;
  replaceText({ ...origin, [section]: `${report[section].trimEnd()} ${sentence}`.trimStart() });
  selectNextField($(`#${section}`), report[section].length - sentence.length);
  const contradicted = await call("find_contradictions", { sentence, content });
  if (!contradicted.length || study !== state.study) return;
  const remove = () => {
    const changes = { ...report };
    for (const [name, text] of contradicted)
      changes[name] = changes[name].replace(`${text} `, text).replace(text, "").trim();
    replaceText(changes);
  };
  const quoted = contradicted.map(([, text]) => `“${text}”`).join(" and ");
  contradictionNotice?.remove();
  contradictionNotice = notify(`The added sentence contradicts ${quoted}`, {
    isPersistent: true,
    actions: { Remove: remove },
  });
}

on("take", ({ getRun, draft, sentence }) => {
  const { section, text } = getRun().drafts[draft].sentences[sentence];
  addSentence(section, text, !report.run && getRun().id && getOrigin(getRun(), draft));
});
on("insert-sentence", (sentence) => addSentence("findings", sentence));
on("cite", (comparison) => editReport({ comparison }));
on("regions", analyzeReport);
$("#checklist").onclick = ({ target }) =>
  target.ariaPressed === "false" && addSentence("findings", target.dataset.sentence);

on("leave", () => {
  autosave?.close();
  contradictionNotice?.remove();
  autosave = pending = null;
  $("#editor").inert = true;
});

observe("study", (study) => {
  [undoStack, overriddenAlerts, report] = [[], [], EMPTY];
  renderAnalysis(null);
  showReport(study?.report_context ?? EMPTY, false);
  if (!study || isBlinded()) return;
  autosave = new Autosave("autosave_report", "review", { study: study.id }, render);
  $("#editor").inert = false;
  if (study.review) showReport(toContent(study.review));
  const restore = (content) => {
    undoStack = content.undo ?? [];
    showReport(content);
  };
  autosave.restore(study.edit, restore, ({ undo: _, ...content }) => replaceText(content));
  checkpoint = report.pristine;
});

observe("run", (run) => {
  if (!run?.result || !run.settings) return;
  const index = run.selected;
  const chosen = index === null ? EMPTY : { ...getOrigin(run, index), ...run.drafts[index].report };
  if (!isOwned) showReport(chosen, false);
  // Only the context has been typed.
  else if (!report.run && !hasText() && index !== null) editReport(chosen);
  // The reader started typing before there was a draft.
  else if (!report.run && run.id && !isReviewed()) editReport(getOrigin(run, index ?? 0));
});
