import "./intake.js";
import { $, $$, createLatestFilter, debounce, patch } from "../../static/dom.js";
import { openAdjacentStudy, openStudy, queryWorklist } from "../../static/navigation.js";
import { isConcealed, on, setState, state } from "../../static/state.js";

const SCREENING_POLL_INTERVAL_MS = 3000;
const keepLatest = createLatestFilter();
let screeningTimer;

async function refresh(offset, isBackground = false) {
  if (!state.tab) return;
  const page = await keepLatest(queryWorklist(offset));
  const { html, position, previous, next } = page;
  clearTimeout(screeningTimer);
  if (page.is_screening) screeningTimer = setTimeout(refresh, SCREENING_POLL_INTERVAL_MS, page.offset, true);
  // Triage must not reorder the rows under the pointer or the focus.
  if (isBackground && $("#worklist aside").matches(":has(#studies:hover, #studies :focus-visible)")) return;
  patch($("#finding"), page.findings ?? "");
  $("#finding").hidden = !page.findings;
  setState("worklistPage", page);
  const hadFocus = $("#studies").contains(document.activeElement);
  patch($("#studies"), html);
  $("#position").textContent = position;
  $("#previous").disabled = !previous;
  $("#next").disabled = !next;
  const current = $('#studies [aria-current="true"]');
  current?.scrollIntoView({ block: "nearest" });
  if (hadFocus) current?.focus();
}

$("#studies").onclick = ({ target }) => {
  const { study, offset } = target.closest("button")?.dataset ?? {};
  return study ? openStudy(study) : offset && refresh(Number(offset));
};
for (const direction of ["previous", "next"]) $(`#${direction}`).onclick = () => openAdjacentStudy(direction);
$("#filter").oninput = debounce(() => refresh(0), 150);
$("#filter").onsubmit = (event) => {
  event.preventDefault();
  $("#studies button")?.focus();
};

// Debounced, so that a study that has just opened gets its first text first.
const refreshSoon = debounce(refresh, 100);
for (const name of ["study", "worklist-changed", "reconnected", "concealment", "models"]) on(name, refreshSoon);
on("concealment", () => {
  if (!isConcealed()) return;
  $("#filter").elements.text.value = "";
  for (const element of $$("#studies .identifier")) element.replaceChildren();
});
on("blinding-changed", () => {
  $("#filter").reset();
  for (const element of $$("#studies, #finding")) element.replaceChildren();
  refresh();
});
refresh();
