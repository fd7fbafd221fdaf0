// Turns mouse, touch and keys on the photo into strokes, pans and wipes.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 10; // CSS pixels for each arrow key
const SHIFT_STEPS = 5; // and how many of those with Shift
const WIPE_STEP = 0.05;
const CLICK = 4; // a rectangle smaller than this, in CSS pixels, is a click

class Gestures {
  tool = "reflection";
  spot = null; // where the pointer or the keyboard's brush is
  stroke = null; // the one being drawn
  pointers = new Map();

  /** `size` is the brush's slider. `onStroke` gets each finished stroke, and `onPan` is told when the view moves. */
  constructor(stage, size, { onStroke, onPan }) {
    Object.assign(this, { stage, size, onStroke, onPan });
    const listen = (name, handler) =>
      stage.canvas.addEventListener(name, (event) => stage.pictures && handler(event), { passive: false });
    listen("pointerdown", (event) => this.#press(event));
    listen("pointermove", (event) => this.#drag(event));
    listen("pointerup", (event) => this.pointers.delete(event.pointerId) && this.#lift());
    listen("pointercancel", (event) => this.pointers.delete(event.pointerId) && this.cancel());
    listen("pointerleave", () => this.stroke || this.#hover(null));
    listen("blur", () => this.pointers.size || this.#lift());
    listen("keydown", (event) => this.#key(event));
    listen("wheel", (event) => {
      if (!stage.centre || event.ctrlKey) return;
      event.preventDefault();
      this.#pan(-event.deltaX, -event.deltaY);
    });
    this.#wireWipe(stage.line.lastElementChild);
  }

  /** Drop the stroke being drawn. */
  cancel() {
    this.stage.fresh = this.stage.fresh.filter((stroke) => stroke !== this.stroke);
    this.stroke = null;
    this.stage.draw();
  }

  /** Show the brush again after its tool or size has changed. */
  refresh() {
    this.stage.canvas.style.cursor = this.tool === "move" ? "grab" : "crosshair";
    this.#hover(this.spot);
  }

  #spotOf(event) {
    const { left, top } = this.stage.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #hover(spot) {
    const radius = this.tool === "rectangle" ? CLICK : this.size.value / 2;
    this.spot = spot;
    this.stage.brush = spot && this.tool !== "move" ? { spot, radius } : null;
    this.stroke?.points.push(this.stage.pointAt(spot));
    this.stage.draw();
  }

  #lower() {
    if (this.tool === "move") return;
    const radius = this.size.value / 2 / this.stage.layout.scale;
    this.stroke = { tool: this.tool, radius, points: [this.stage.pointAt(this.spot)] };
    this.stage.fresh.push(this.stroke);
    this.stage.draw();
  }

  #lift() {
    const { stroke, stage } = this;
    if (!stroke) return;
    this.stroke = null;
    if (stroke.tool === "rectangle") {
      const [first, last] = [stroke.points[0], stroke.points.at(-1)];
      const small = first.some((value, axis) => Math.abs(value - last[axis]) * stage.layout.scale < CLICK);
      stroke.points = small ? [first] : [first, last];
    }
    const [split] = stage.pointAt([stage.split, 0]);
    if (stroke.points.some(([x]) => x < split)) stage.wipe = 0; // or the result would be hidden
    this.onStroke(stroke);
  }

  #pan(right, down) {
    this.stage.pan(right, down);
    this.stage.draw();
    this.onPan();
  }

  /** A second finger or the middle button pans, whatever the tool. */
  #press(event) {
    if (event.button > 1) return;
    this.stage.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, this.#spotOf(event));
    this.cancel();
    this.#hover(this.#spotOf(event));
    if (this.pointers.size === 1 && event.button === 0) this.#lower();
  }

  #drag(event) {
    const spot = this.#spotOf(event);
    const last = this.pointers.get(event.pointerId);
    if (last) this.pointers.set(event.pointerId, spot);
    if (last && !this.stroke) this.#pan(...spot.map((value, axis) => (value - last[axis]) / this.pointers.size));
    this.#hover(spot);
  }

  #key(event) {
    const { from, to, middle } = this.stage.layout;
    const spot = this.spot ?? middle;
    if (event.key in ARROWS) {
      const step = ARROWS[event.key].map((sign) => sign * KEY_STEP * (event.shiftKey ? SHIFT_STEPS : 1));
      const wanted = spot.map((value, axis) => value + step[axis]);
      const inside = this.tool === "move" ? spot : wanted.map((value, axis) => clamp(value, from[axis], to[axis]));
      this.#pan(inside[0] - wanted[0], inside[1] - wanted[1]); // at the edge, the photo moves instead
      this.#hover(inside);
    } else if (event.key === " " || event.key === "Enter") {
      this.#hover(spot);
      if (!event.repeat) this.stroke ? this.#lift() : this.#lower();
    } else return;
    event.preventDefault();
  }

  #wireWipe(handle) {
    const set = (share) => {
      this.stage.wipe = clamp(share, 0, 1);
      this.stage.draw();
    };
    handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
    handle.onpointermove = (event) => {
      const { from, to } = this.stage.layout;
      if (handle.hasPointerCapture(event.pointerId)) set((this.#spotOf(event)[0] - from[0]) / (to[0] - from[0]));
    };
    handle.onkeydown = (event) => {
      const step = { ArrowLeft: -WIPE_STEP, ArrowRight: WIPE_STEP, Home: -1, End: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      set(this.stage.wipe + step);
    };
  }
}
