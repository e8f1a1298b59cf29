// The file inputs of a new experiment. Gradio's own upload component would cache the files and serve them to anyone.

import { $, $$ } from "../../static/dom.js";
import { sendRequest } from "../../static/server.js";

async function uploadFile(file) {
  const body = new FormData();
  body.append("files", file);
  const response = await sendRequest("../gradio_api/upload", { method: "POST", body });
  return { name: file.name, token: (await response.json())[0] };
}

export default function bindCreateButton({ element, trigger }) {
  const button = $("button", element);
  button.onclick = async () => {
    button.disabled = true;
    try {
      const uploads = {};
      for (const { name, files } of $$("input", element)) uploads[name] = await Promise.all([...files].map(uploadFile));
      trigger("create", uploads);
    } finally {
      button.disabled = false;
    }
  };
}
