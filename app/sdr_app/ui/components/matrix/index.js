import { isBlinded, on } from "../../static/state.js";
import drawValue from "../group/index.js";

export default function start(host) {
  drawValue(host);
  // The reports may be a study's drafts, which must not stay in a blinded page.
  on("blinding-changed", () => isBlinded() && host.trigger("clear_reports"));
}
