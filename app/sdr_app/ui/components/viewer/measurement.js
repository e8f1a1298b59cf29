// The ruler, which takes one line, and the cardiothoracic ratio, which takes two.

import { $, $$, createElement } from "../../static/dom.js";
import { emit } from "../../static/state.js";

const MIN_LENGTH_PIXELS = 2;
const PROMPTS = {
  ruler: ["Drag on the film to measure."],
  ctr: ["Drag across the heart at its widest.", "Now drag across the chest, between the inner margins of the ribs."],
};
/** "ruler", "ctr" or null. */
let mode = null;
/** Each has a `viewport`, an `element`, and its `start` and `end` in fractions of the film. */
let lines = [];
let isDragging = false;

export const getTool = () => (mode ? handlePointer : null);

/** In millimetres if the film has pixel spacing, and otherwise in its pixels. */
function getLength({ viewport: { film, info }, start, end }, spacing = info.spacing ?? [1, 1]) {
  return Math.hypot((end[0] - start[0]) * film.width * spacing[1], (end[1] - start[1]) * film.height * spacing[0]);
}

/** The text under the film, and the sentence for the report. */
function describeResult() {
  const { info } = lines[0].viewport;
  const lengths = lines.map((line) => getLength(line));
  const texts = lengths.map((length) => `${Math.round(length)} ${info.spacing ? "mm" : "pixels"}`);
  const plane = info.spacing && info.is_detector_spacing ? " at the detector" : "";
  if (lines.length === 1) return [`${texts[0]}. ${info.spacing_note}`, `The [] measures ${texts[0]}${plane}.`];
  const ratio = (Math.min(...lengths) / Math.max(...lengths)).toFixed(2);
  return [
    `CTR ${ratio} (${texts.join(" and ")}). An AP view magnifies the heart.`,
    `The cardiothoracic ratio is ${ratio}.`,
  ];
}

function render() {
  const prompt = PROMPTS[mode]?.[lines.length];
  const [text, sentence] = prompt || !lines.length ? [prompt] : describeResult();
  $("#measurement").hidden = !text;
  $("#measurement p").textContent = text ?? "";
  Object.assign($("#insert-measurement"), { disabled: !sentence, onclick: () => emit("insert-sentence", sentence) });
  for (const button of $$("#ruler, #ctr")) button.ariaPressed = button.id === mode;
  for (const { element, start, end } of lines)
    element.innerHTML = `<svg viewBox="0 0 1 1" preserveAspectRatio="none"><path d="M${start}L${end}"/></svg>`;
}

function setMode(newMode) {
  mode = newMode;
  render();
  emit("tool-changed");
}

export function clearMeasurement(newMode = null) {
  for (const line of lines) line.element.remove();
  [lines, isDragging] = [[], false];
  setMode(newMode);
}

function handlePointer(viewport, event) {
  const point = viewport.toFilmPoint(event);
  if (event.type === "pointerdown") {
    // Both lines of a ratio must be on one film.
    if (lines.some((line) => line.viewport !== viewport)) clearMeasurement(mode);
    lines.push({
      viewport,
      start: point,
      element: viewport.overlay.appendChild(createElement("div", { className: "line" })),
    });
    isDragging = true;
  }
  if (!isDragging) return;
  lines.at(-1).end = point;
  if (event.type === "pointerup") {
    isDragging = false;
    if (getLength(lines.at(-1), [1, 1]) < MIN_LENGTH_PIXELS) lines.pop().element.remove();
    if (lines.length === PROMPTS[mode].length) return setMode(null);
  }
  render();
}

for (const button of $$("#ruler, #ctr"))
  button.onclick = () => {
    $("#overlays").ariaPressed = true;
    clearMeasurement(mode === button.id ? null : button.id);
  };
$("#clear-measurement").onclick = () => clearMeasurement();
