// Draws the HTML that the Method tab's listeners return.

import { $, patch } from "../../static/dom.js";

export default function drawValue({ element, props, watch }) {
  const draw = () => patch($(".content", element), props.value ?? "");
  watch("value", draw);
  if (props.value) draw();
}
