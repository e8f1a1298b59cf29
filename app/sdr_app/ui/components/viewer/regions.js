// The regions of a run's findings. Pointing at any element with `data-findings` highlights all that share a finding.

import { $, $$, createElement, createLatestFilter, room } from "../../static/dom.js";
import { call } from "../../static/server.js";
import { observe, on, setState, state } from "../../static/state.js";

const keepLatest = createLatestFilter();
const getFindings = (element) => element?.dataset.findings.split(" ").filter(Boolean) ?? [];
let loadedKey = null;

/** A region is always shown if the report names its finding, and otherwise only while it is highlighted. */
export function renderRegions() {
  for (const element of $$("#films .region")) element.remove();
  const boxes = Map.groupBy(state.regions ?? [], ({ box }) => box.join());
  for (const regions of boxes.values()) {
    const [left, top, right, bottom] = regions[0].box.map((value) => 100 * value);
    const named = regions.filter(({ finding }) => state.namedFindings?.includes(finding));
    const label = (named.length ? named : regions).map((region) => region.label).join(", ");
    const element = createElement(
      "div",
      { className: named.length ? "region named" : "region" },
      createElement("b", {}, label),
    );
    element.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    element.dataset.findings = regions.map((region) => region.finding).join(" ");
    $("#films figure:has(.seen) .overlay")?.append(element);
  }
}

/** Regions and the editor's marks take no pointer events, so they are found by position. */
function findSource({ target, clientX: x, clientY: y }) {
  if (!target.matches("canvas, textarea")) return target.closest("[data-findings]");
  const contains = ({ left, top, right, bottom }) => x >= left && x <= right && y >= top && y <= bottom;
  const candidates = $$(".region.named, mark[data-findings]", target.parentElement);
  return candidates
    .sort((a, b) => a.offsetWidth - b.offsetWidth)
    .find((each) => [...each.getClientRects()].some(contains));
}

function highlight(event) {
  const findings = getFindings(findSource(event));
  for (const element of $$("[data-findings]"))
    element.toggleAttribute(
      "data-is-highlighted",
      getFindings(element).some((finding) => findings.includes(finding)),
    );
}

/** A stored run may be shown before the models have loaded, so this also runs when they have. */
async function loadRegions() {
  const runId = state.run?.result && state.run.id;
  const key = runId && `${runId}:${state.run.drafts.map(({ tokens }) => tokens)}:${state.models.length}`;
  if (key === loadedKey) return;
  loadedKey = key;
  setState("regions", null);
  const regions = await keepLatest(runId ? call("get_regions", { run_id: runId }) : undefined);
  if (regions) setState("regions", regions);
}

for (const type of ["pointermove", "focusin"]) room.addEventListener(type, highlight);
on("models", loadRegions);
for (const name of ["regions", "namedFindings"]) on(name, renderRegions);
observe("run", loadRegions);
