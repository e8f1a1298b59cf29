// Importing films: chosen, dropped, the sample, or from the PACS.

import { $, formatCount, isTyping, room } from "../../static/dom.js";
import { getRequestedStudyId, openStudy, refreshStudy } from "../../static/navigation.js";
import { notify } from "../../static/notices.js";
import { ApiError, sendRequest, throwNetworkError } from "../../static/server.js";
import { emit, isConcealed, observe, on, state } from "../../static/state.js";

/** A study's lateral may precede its frontal, so the first study opens only after this many films. */
const FILMS_BEFORE_OPENING = 6;
const MAX_LISTED_ERRORS = 20;
const OUTCOMES = { added: "added", restored: "restored", duplicate: "already in the worklist" };

let errorNotice = null;
/** Counts key presses, clicks and edits, so that an import can tell whether the reader has continued working. */
let inputCount = 0;
for (const type of ["keydown", "pointerdown", "input"])
  addEventListener(type, ({ target }) => target === $("#files") || inputCount++, { capture: true });

/** Each source has a `name`, an optional `directory`, and the `path` and `options` of its POST request. */
async function importFiles(sources) {
  errorNotice?.remove();
  const [films, errors, initialInputCount] = [[], [], inputCount];
  const isIdle = () => inputCount === initialInputCount && !isTyping();
  const describeProgress = () => `Opening…${films.length ? ` ${formatCount(films.length, "film")} so far` : ""}`;
  const progress = notify(describeProgress, { isPersistent: true });
  let openedId = null;
  for await (const result of streamResults(sources)) {
    (result.error ? errors : films).push(result);
    if (result.error) continue;
    const isOpen = result.study === state.study?.id && result.study === getRequestedStudyId();
    if (films.length === FILMS_BEFORE_OPENING && !getRequestedStudyId()) {
      openedId = films[0].study;
      openStudy(openedId);
    } else if (isOpen && result.film_count > state.study.films.length) {
      // Reopening also drafts from a better frontal, but takes the focus from the report.
      if (openedId === result.study && isIdle()) openStudy(result.study);
      else refreshStudy();
    }
    progress.firstChild.textContent = describeProgress();
    emit("worklist-changed");
  }
  progress.remove();
  if (errors.length) errorNotice = notify(() => describeErrors(errors), { isError: true });
  if (!films.length) return;

  const firstId = films[0].study;
  // An open study is replaced only by the import of a single study, and only if the reader is idle.
  const canReplace = isIdle() && films.every(({ study }) => study === firstId);
  const shouldOpen = !openedId && (!getRequestedStudyId() || canReplace);
  const isShown = shouldOpen || firstId === getRequestedStudyId();
  if (films.length > 1 || !isShown || films[0].outcome !== "added")
    notify(describeOutcomes(films), { actions: isShown ? {} : { Open: () => openStudy(firstId) } });
  if (!shouldOpen) return;
  if (state.study) emit("advancing");
  await openStudy(firstId);
}

const describeOutcomes = (films) =>
  [...Map.groupBy(films, ({ outcome }) => outcome)]
    .map(([outcome, { length }]) => `${formatCount(length, "film")} ${OUTCOMES[outcome]}`)
    .join(", ");

function describeErrors(errors) {
  const describe = ({ source, error }) => `${isConcealed() ? "A file (name hidden)" : source}: ${error}`;
  const lines = errors.slice(0, MAX_LISTED_ERRORS).map(describe);
  const restCount = errors.length - lines.length;
  if (restCount) lines.push(`${formatCount(restCount, "more file")} could not be opened either.`);
  return lines.join("\n");
}

/** Yields the JSON lines of each source's response. */
async function* streamResults(sources) {
  for (const { name, directory = "", path, ...options } of sources) {
    try {
      const response = await sendRequest(path, { method: "POST", ...options });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = ""; ;) {
        const { value, done } = await reader.read().catch(throwNetworkError);
        if (done) break;
        const lines = (rest + value).split("\n");
        rest = lines.pop();
        for (const result of lines.map((line) => JSON.parse(line)))
          yield { ...result, source: directory + result.source };
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      yield { source: directory + name, error: error.message };
    }
  }
}

/** Each of `entries` has a `file` and its relative `path`. */
function uploadFiles(entries) {
  entries.sort((a, b) => a.path.localeCompare(b.path, undefined, { numeric: true }));
  const toSource = ({ file, path }) => {
    const headers = { "X-File-Name": encodeURIComponent(file.name) };
    return { name: file.name, directory: path.slice(0, -file.name.length), path: "films", body: file, headers };
  };
  return importFiles(entries.map(toSource));
}

const toEntry = (file) => ({ file, path: file.webkitRelativePath || file.name });

async function listFiles(entry) {
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), path: entry.fullPath.slice(1) }];
  const [reader, files] = [entry.createReader(), []];
  // `readEntries` returns at most 100 entries a call.
  for (;;) {
    const children = await new Promise(reader.readEntries.bind(reader));
    if (!children.length) return files;
    for (const child of children) files.push(...(await listFiles(child)));
  }
}

$("#open-files").onclick = () => Object.assign($("#files"), { webkitdirectory: false }).click();
$("#open-folder").onclick = () => Object.assign($("#files"), { webkitdirectory: true }).click();
$("#sample").onclick = () => importFiles([{ name: "Sample film", path: "sample" }]);
$("#files").onchange = ({ target }) => {
  const entries = [...target.files].map(toEntry);
  Object.assign(target, { value: "", webkitdirectory: false });
  return uploadFiles(entries);
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files") && room.dataset.panes.includes("worklist");

room.ondragover = (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  if (state.session.reader.is_locked) event.dataTransfer.dropEffect = "none";
  else room.dataset.dropping = true;
};
room.ondragleave = (event) => event.relatedTarget || delete room.dataset.dropping;
room.ondrop = async (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  delete room.dataset.dropping;
  const listItem = (item) => (item.webkitGetAsEntry() ? listFiles(item.webkitGetAsEntry()) : toEntry(item.getAsFile()));
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  await uploadFiles((await Promise.all(items.map(listItem))).flat());
};

on("pacs-import", (uid) => {
  $("#pacs").hidePopover();
  const headers = { "Content-Type": "application/json" };
  importFiles([{ name: "PACS", path: "pacs/import", body: JSON.stringify({ study_uid: uid }), headers }]);
});
observe("study", (study) => $(study ? "#intake-slot" : "#welcome").append($("#intake")));
