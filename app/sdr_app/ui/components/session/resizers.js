// The handles that resize the panes. Each size is a CSS variable, in percent of the window, kept in `localStorage`.

import { $, $$ } from "../../static/dom.js";

const KEY_STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
/** For each size, its pane and its limits. */
const PANES = {
  "worklist-width": ["#worklist aside", 8, 25],
  "viewer-width": ["#viewer", 20, 62],
  "report-height": ["#review-tab", 25, 82],
};

for (const handle of $$(".resizer")) {
  const name = handle.dataset.size;
  const [selector, min, max] = PANES[name];
  const isVertical = name.endsWith("height");
  const getBox = () => $(selector).getBoundingClientRect();
  const toPercent = (x, y) => 100 * (isVertical ? y / innerHeight : x / innerWidth);
  const getSize = () => toPercent(getBox().width, getBox().height);

  /** `null` restores the default. */
  function setSize(percent) {
    const size = percent && Math.min(max, Math.max(min, percent));
    localStorage[`sdr:${name}`] = size || "";
    document.documentElement.style.setProperty(`--${name}`, size ? `${size}${isVertical ? "vh" : "vw"}` : "");
    handle.ariaValueNow = Math.round(size);
  }

  handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
  handle.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (handle.hasPointerCapture(pointerId)) setSize(toPercent(clientX - getBox().left, clientY - getBox().top));
  };
  handle.addEventListener("keydown", ({ key }) => key in KEY_STEPS && setSize(getSize() + KEY_STEPS[key]));
  handle.onfocus = () => handle.setAttribute("aria-valuenow", Math.round(getSize()));
  handle.ondblclick = () => setSize(null);
  setSize(Number(localStorage[`sdr:${name}`] ?? 0));
}
