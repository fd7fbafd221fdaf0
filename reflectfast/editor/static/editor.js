// Wires the controls to the controller. Whatever comes from a file is set as text, never as markup.
const PIECE = 3 * 2 ** 20; // bytes of a photo in one message; Jupyter's limit is 10 MB
const SETTLE = 120; // milliseconds without panning before the full-size window is fetched
const HINTS = {
  reflection: "Paint over a reflection to remove more of it.",
  keep: "Paint over what belongs to the scene to keep it.",
  erase: "Rub out paint.",
  rectangle: "Drag a rectangle to change only what is inside it. Click to clear it.",
  move: "Zoom to 100% and drag the photo.",
};

async function decode(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  return image;
}

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

class Editor {
  waiting = new Map(); // by id, the function that takes each answer
  queue = Promise.resolve();
  jobs = []; // what to say while each queued job runs
  notice = null; // an error or a confirmation, which stays until the next job
  replace = []; // the files that the user was asked about

  constructor(model, root) {
    const parts = [...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]);
    Object.assign(this, { model, root, parts: Object.fromEntries(parts) });
    this.stage = new Stage(this.parts.canvas, this.parts.line);
    this.gestures = new Gestures(this.stage, this.parts.size, {
      onStroke: (stroke) => this.paint(stroke),
      onPan: () => this.sharpen(),
    });
    this.wireControls();
    this.wireSaving();
    root.addEventListener("keydown", (event) => this.shortcut(event));
    this.open();
  }

  // Talking to the controller

  /** Jobs run one at a time, in the order in which the user asked for them. A `label` shows as progress. */
  enqueue(label, job) {
    if (label) this.notice = null;
    this.jobs.push(label);
    this.refresh();
    this.queue = this.queue
      .then(job)
      .catch((error) => (this.notice = { text: error.message, error: true }))
      .then(() => {
        this.jobs.shift();
        this.refresh();
      });
  }

  async ask(request) {
    const id = Math.random().toString(36); // other views of the widget hear the answer too
    const answer = await new Promise((resolve) => {
      this.waiting.set(id, resolve);
      this.model.send({ id, request });
    });
    this.waiting.delete(id);
    await this.take(answer);
    if (answer.error) throw new Error(answer.error);
    return answer;
  }

  /** Ask for something on the photo that shows now, even if another does by the time its turn comes. */
  request(label, details, then) {
    const on = this.stage.state.number;
    this.enqueue(label, () => this.ask({ ...details, on }).then(then));
  }

  async take({ state, before, after }) {
    if (!state) return;
    const { stage } = this;
    const [newBefore, newAfter] = await Promise.all([before, after].map((address) => address && decode(address)));
    if (state.number !== stage.state.number) {
      Object.assign(stage, { pictures: null, centre: null, wipe: 0.5, strength: state.strength });
      this.parts.dialog.hidden = true;
      this.gestures.cancel();
    }
    stage.state = state;
    if (!after) return;
    stage.pictures = { before: newBefore ?? stage.pictures.before, after: newAfter, view: state.view };
    stage.detail = null;
    this.sharpen();
  }

  // What the user can do

  open(number) {
    this.enqueue("Opening…", () => this.ask({ do: "show", number }));
  }

  paint(stroke) {
    this.request("Working…", { do: "stroke", ...stroke });
    this.enqueue(null, () => (this.stage.fresh = this.stage.fresh.filter((other) => other !== stroke)));
  }

  /** When zoomed, fetch the full-size pixels of what shows. */
  sharpen() {
    const { stage } = this;
    const fetchWindow = async () => {
      if (!stage.centre || !stage.pictures || !stage.canvas.clientWidth) return;
      const { window, state } = stage;
      const { detail } = await this.ask({ do: "detail", on: state.number, ...window });
      const [before, after] = await Promise.all(detail.map(decode));
      stage.detail = { window, pictures: { before, after, view: state.view } };
    };
    clearTimeout(this.timer);
    this.timer = stage.centre && setTimeout(() => ((this.timer = null), this.enqueue(null, fetchWindow)), SETTLE);
  }

  zoom() {
    const { stage, gestures } = this;
    const wanted = gestures.spot ? stage.pointAt(gestures.spot) : [stage.state.width / 2, stage.state.height / 2];
    stage.centre = stage.centre ? null : wanted;
    this.sharpen();
  }

  upload(file) {
    if (!file) return;
    this.enqueue("Opening…", async () => {
      for (let offset = 0, last = false; !last; offset += PIECE) {
        last = offset + PIECE >= file.size;
        this.jobs[0] = last ? "Opening…" : `Reading… ${Math.round((100 * offset) / file.size)}%`;
        this.refresh();
        const piece = await base64(file.slice(offset, offset + PIECE));
        await this.ask({ do: "upload", name: file.name, offset, piece, last });
      }
    });
  }

  wireControls() {
    const { parts, stage, root, gestures } = this;
    parts.open.onclick = () => parts.file.click();
    parts.file.onchange = () => {
      this.upload(parts.file.files[0]);
      parts.file.value = "";
    };
    root.ondragover = (event) => event.preventDefault();
    root.ondrop = (event) => {
      event.preventDefault();
      this.upload(event.dataTransfer.files[0]);
    };
    parts.previous.onclick = () => this.open(stage.state.number - 1);
    parts.next.onclick = () => this.open(stage.state.number + 1);
    parts.zoom.onclick = () => this.zoom();
    parts.undo.onclick = () => this.request("Working…", { do: "undo" });
    parts.outlines.onclick = () => (stage.outlines = !stage.outlines);
    parts.size.oninput = () => gestures.refresh();
    parts.strength.oninput = () => {
      stage.strength = parts.strength.value / 100;
      this.refresh();
    };
    parts.strength.onchange = () => this.request(null, { do: "strength", strength: stage.strength });
    parts.method.onchange = () => this.request(`Running ${parts.method.value}…`, { do: "method", method: parts.method.value });
    root.onclick = ({ target }) => {
      const { tool, view } = target.closest("button")?.dataset ?? {};
      if (tool) [gestures.tool, this.notice] = [tool, null];
      if (view) this.request("Working…", { do: "view", view });
      this.refresh();
    };
  }

  wireSaving() {
    const { parts, stage } = this;
    const question = (taken) => {
      this.replace = taken;
      parts.question.textContent = taken.length ? `Already there: ${taken.join(", ")}. Replace?` : "";
      parts.confirm.textContent = taken.length ? "Replace" : "Save";
    };
    const close = () => {
      parts.dialog.hidden = true;
      parts.canvas.focus({ preventScroll: true });
    };
    const saved = ({ taken, saved, command, lost }) => {
      if (taken) {
        question(taken);
        return parts.cancel.focus(); // so that a second Enter replaces nothing
      }
      const without = lost.length ? `, without ${lost.join(", ")}` : "";
      this.notice = { text: `Saved ${saved}${without}` + (command ? `\nTo repeat it: ${command}` : "") };
      close();
    };
    parts.save.onclick = () => {
      question([]);
      parts.target.value = stage.state.suggested;
      parts.folder.textContent = `in ${stage.state.folder}`;
      parts.dialog.hidden = false;
      parts.target.focus();
    };
    parts.cancel.onclick = close;
    parts.dialog.oninput = () => question([]);
    parts.confirm.onclick = (event) => event.detail < 2; // nor a double click
    parts.dialog.onsubmit = (event) => {
      event.preventDefault();
      if (this.jobs.includes("Saving…")) return;
      const details = { name: parts.target.value, marks: parts.marks.checked, replace: this.replace };
      this.request("Saving…", { do: "save", ...details }, saved);
    };
  }

  shortcut(event) {
    const { parts, root } = this;
    const key = event.key.toLowerCase();
    event.stopPropagation(); // Jupyter has its own use for most keys
    if (key === "escape") return parts.dialog.hidden ? this.gestures.cancel() : parts.cancel.click();
    if (event.altKey || event.target.matches("select, [type=text]")) return;
    const tool = { r: "reflection", k: "keep", e: "erase", b: "rectangle", h: "move" }[key];
    const view = { 1: "result", 2: "found", 3: "removed" }[key];
    const plain = { z: parts.zoom, m: parts.outlines, o: parts.open, pageup: parts.previous, pagedown: parts.next };
    const button =
      event.ctrlKey || event.metaKey
        ? !event.shiftKey && { z: parts.undo, s: parts.save }[key]
        : (plain[key] ?? root.querySelector(`[data-tool="${tool}"], [data-view="${view}"]`));
    if (button) button.click();
    else if (key === "[" || key === "]") parts.size.stepUp(key === "[" ? -4 : 4);
    else return;
    event.preventDefault();
    this.refresh();
  }

  // Showing the state

  refresh() {
    const { parts, stage, gestures, root } = this;
    const { state } = stage;
    const shown = Boolean(stage.pictures);
    const focused = root.contains(document.activeElement) && document.activeElement;
    if (shown && !state.takesMarks && gestures.tool in INKS) gestures.tool = "rectangle";
    for (const button of root.querySelectorAll("[data-tool], [data-view]")) {
      const { tool, view } = button.dataset;
      button.ariaPressed = tool ? tool === gestures.tool : view === state.view;
      button.disabled = !shown || (tool in INKS && !state.takesMarks);
    }
    for (const name of ["zoom", "save", "size", "outlines", "strength", "method"]) parts[name].disabled = !shown;
    parts.undo.disabled = !state.strokes?.length && !stage.fresh.length;
    parts.previous.hidden = parts.next.hidden = !(state.count > 1);
    parts.previous.disabled = state.number === 0;
    parts.next.disabled = state.number === state.count - 1;
    if (focused?.disabled) parts.canvas.focus({ preventScroll: true }); // or the shortcuts would stop
    parts.zoom.ariaPressed = Boolean(stage.centre);
    parts.outlines.ariaPressed = stage.outlines;
    parts.name.textContent = state.name;
    parts.place.textContent = state.count > 1 ? `${state.number + 1} of ${state.count}` : "";
    parts.strength.value = Math.round(100 * stage.strength);
    parts.percent.textContent = `${parts.strength.value}%`;
    if (!parts.method.length) parts.method.append(...(state.methods ?? []).map((name) => new Option(name, name)));
    if (!this.jobs.length) parts.method.value = state.method;
    parts.progress.hidden = !this.jobs.length;
    root.ariaBusy = Boolean(this.jobs.length || this.timer);
    parts.status.textContent = this.notice?.text ?? this.jobs[0] ?? this.hint();
    parts.status.classList.toggle("rf-error", Boolean(this.notice?.error));
    gestures.refresh();
  }

  hint() {
    const { state, pictures } = this.stage;
    if (!pictures) return "Open a photo.";
    const unused = state.takesMarks ? "" : "This method cannot use the brushes. ";
    return (state.empty ? "No reflection was found. " : "") + unused + HINTS[this.gestures.tool];
  }
}

export default {
  render({ model, el }) {
    el.innerHTML = MARKUP;
    const editor = new Editor(model, el.firstElementChild);
    const hear = ({ id, answer }) => editor.waiting.get(id)?.(answer);
    const resizing = new ResizeObserver(() => {
      editor.stage.draw();
      editor.sharpen();
    });
    model.on("msg:custom", hear);
    resizing.observe(editor.parts.canvas);
    return () => {
      model.off("msg:custom", hear);
      resizing.disconnect();
    };
  },
};
