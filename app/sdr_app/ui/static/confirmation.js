// The confirmations that let a refused `DraftRequest` proceed.

import { createElement } from "./dom.js";
import { confirm } from "./notices.js";
import { sendRequest } from "./server.js";

/** Resolves to `request` with the confirmation of that `kind` added, or to `null` if the reader declines. */
export async function confirmRequest(kind, studyId, request) {
  if (kind === "override") return { ...request, override: true };
  const response = await sendRequest(`studies/${studyId}/outgoing/${request.model}`);
  const src = URL.createObjectURL(await response.blob());
  const isConfirmed = await confirm(
    `Send this image to ${response.headers.get("X-Destination")}?`,
    "Send and draft",
    "These pixels leave this machine, with the prompt and no header. Look for a name burned into them.",
    createElement("img", { src, alt: "The image that would be sent" }),
  );
  URL.revokeObjectURL(src);
  return isConfirmed ? { ...request, consent: response.headers.get("X-Consent") } : null;
}
