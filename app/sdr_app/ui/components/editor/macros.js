// Text macros, and the `[a/b/c]` and `[]` fields that Tab moves through.

import { $, $$, createElement } from "../../static/dom.js";
import { call } from "../../static/server.js";
import { isBlinded, observe, on, state } from "../../static/state.js";

const areas = $$("#findings, #impression");
const fieldPattern = new RegExp($("#field-options").dataset.pattern, "g");
/** The section that last had the focus, if any has had it in this study. */
let activeArea = null;

/** Replace a range as if the reader had typed it. */
function replaceRange(area, text, start = area.selectionStart, end = area.selectionEnd) {
  if (area.readOnly) return;
  area.focus();
  area.setRangeText(text, start, end, "end");
  area.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Select the first field from `offset` of `area` on, and offer its options. Returns whether there is one. */
export function selectNextField(area, offset) {
  for (const candidate of areas.slice(areas.indexOf(area))) {
    const field = candidate.value.matchAll(fieldPattern).find(({ index }) => candidate !== area || index >= offset);
    if (!field) continue;
    candidate.focus();
    candidate.setSelectionRange(field.index, field.index + field[0].length);
    const createOption = (option) => {
      const onclick = () => insertText(candidate, option, field.index, field.index + field[0].length);
      return createElement("button", { onclick }, option);
    };
    const options = field[0]
      .slice(1, -1)
      .split("/")
      .filter((option) => option.trim());
    $("#field-options").replaceChildren(...options.map(createOption));
    return true;
  }
  return false;
}

function insertText(area, text, start, end) {
  replaceRange(area, text, start, end);
  selectNextField(area, start);
}

async function loadMacros() {
  if (state.tab && !isBlinded()) state.macros = new Map(await call("list_macros"));
}

for (const area of areas) {
  area.addEventListener("focus", () => {
    activeArea = area;
  });
  area.addEventListener("input", () => $("#field-options").replaceChildren());
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Tab" || event.shiftKey) return;
    const before = area.value.slice(0, area.selectionEnd);
    const name = state.macros.keys().find((key) => ` ${before}`.replace(/\s/g, " ").endsWith(` .${key}`));
    if (name) insertText(area, state.macros.get(name), before.length - name.length - 1, before.length);
    if (name || selectNextField(area, area.selectionEnd)) event.preventDefault();
  });
}

on("insert-macro", (text) => {
  $("#macros").hidePopover();
  const area = activeArea ?? areas[0];
  const [start, end] = activeArea ? [area.selectionStart, area.selectionEnd] : [area.value.length, area.value.length];
  if (text) insertText(area, (/\S/.test(area.value[start - 1] ?? "") ? " " : "") + text, start, end);
});
on("study", () => {
  activeArea = null;
  $("#field-options").replaceChildren();
});
on("macros-changed", loadMacros);
observe("tab", loadMacros);
