// Keyboard shortcuts. A control declares its own in `aria-keyshortcuts`, and describes it in `title`.

import { $, $$, createElement } from "../../static/dom.js";
import { state } from "../../static/state.js";

const getKeys = (control) => control.ariaKeyShortcuts.split(" ");
const isUsable = (control) => control.checkVisibility() && !control.closest("[inert]");

function listControls() {
  for (const [id, [key, title]] of Object.entries(state.session?.keys ?? {}))
    Object.assign($(`#${id}`) ?? {}, { ariaKeyShortcuts: key, title });
  return $$("[aria-keyshortcuts]").filter(isUsable);
}

function findControl(key) {
  const control = listControls().find((candidate) => getKeys(candidate).includes(key));
  if (control || !/^[1-9]$/.test(key)) return control;
  return $$(".prefer").filter((button) => isUsable(button.closest(".cards") ?? button))[key - 1];
}

addEventListener("keydown", (event) => {
  if (event.altKey || !event.key || event.defaultPrevented || $("dialog[open], :popover-open")) return;
  const isInField = event.target.matches("textarea, select, input:not([type=range], [type=checkbox])");
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const hasControlKey = event.ctrlKey || event.metaKey;
  if (isInField && key === "Escape") return event.target.blur();
  // In a field, plain keys are text, and Ctrl+Z is the field's own undo.
  if (isInField && (!hasControlKey || key === "z")) return;
  const control = findControl(hasControlKey ? `Control+${key}` : key);
  if (!control) return;
  event.preventDefault();
  // A held key must not accept one study after another.
  if (event.repeat && control.matches(".primary")) return;
  if (control.matches("button")) control.click();
  else control.focus();
});

$("#show-keys").onclick = () => {
  const formatKey = (key) => key.replace("Control", "Ctrl").replace(/\b\w$/, (letter) => letter.toUpperCase());
  const rows = listControls().map((control) => {
    const keys = getKeys(control).map((key) => createElement("kbd", {}, formatKey(key)));
    return createElement("div", {}, createElement("dt", {}, ...keys), createElement("dd", {}, control.title));
  });
  $("#shortcuts").replaceChildren(...rows);
  $("#keys").showModal();
};
