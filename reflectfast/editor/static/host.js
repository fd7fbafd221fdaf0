// The part of anywidget's model that the editor uses, over HTTP.
import editor from "./editor.js";

const GONE = "The editor does not answer. Is reflectfast edit still running?";
const listeners = new Set();
const model = {
  on: (event, listener) => listeners.add(listener),
  off: (event, listener) => listeners.delete(listener),
  async send({ id, request }) {
    const answer = await fetch("request", { method: "POST", body: JSON.stringify(request) })
      .then((response) => response.json())
      .catch(() => ({ error: GONE }));
    for (const listener of listeners) listener({ id, answer });
  },
};

editor.render({ model, el: document.body });
document.querySelector("canvas").focus({ focusVisible: false });
