// Draws the photo, the wipe and the marks. A "point" is in the photo's pixels, and a "spot" in the canvas's CSS pixels.
const MARGIN = 16; // around the fitted photo
const OUTLINE = 1.5; // the width of a mark's outline
const INKS = { reflection: "#ff70aa", keep: "#5fe0b0", erase: "#ffffff" };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

class Stage {
  state = {}; // the controller's last word
  pictures = null; // before and after, at the preview's size
  detail = null; // the same for one window, at the full size
  fresh = []; // strokes whose result has not come yet
  brush = null; // the spot and radius of the brush's ring
  centre = null; // the point in the middle when zoomed to 100%, or null when fitted
  wipe = 0.5;
  strength = 1;
  outlines = true;

  constructor(canvas, line) {
    Object.assign(this, { canvas, line, ink: new OffscreenCanvas(1, 1), ring: new OffscreenCanvas(1, 1) });
  }

  /** The photo's scale and corner on the canvas, and the spots between which it shows. */
  get layout() {
    const room = [this.canvas.clientWidth, this.canvas.clientHeight];
    const size = [this.state.width, this.state.height];
    const fit = Math.min(...room.map((side, axis) => Math.max(side - 2 * MARGIN, 1) / size[axis]));
    const scale = this.centre ? 1 / devicePixelRatio : fit;
    const corner = room.map((side, axis) => {
      const spare = side - size[axis] * scale;
      const wanted = spare >= 0 ? spare / 2 : clamp(side / 2 - this.centre[axis] * scale, spare, 0);
      return Math.round(wanted * devicePixelRatio) / devicePixelRatio;
    });
    const from = corner.map((edge) => Math.max(edge, 0));
    const to = corner.map((edge, axis) => Math.min(edge + size[axis] * scale, room[axis]));
    return { scale, corner, from, to, middle: room.map((side) => side / 2) };
  }

  pointAt(spot) {
    const { scale, corner } = this.layout;
    return spot.map((value, axis) => (value - corner[axis]) / scale);
  }

  /** The part of the photo that shows. */
  get window() {
    const { from, to } = this.layout;
    const [left, top, right, bottom] = [...this.pointAt(from), ...this.pointAt(to)].map(Math.round);
    return { left: Math.max(left, 0), top: Math.max(top, 0), right, bottom };
  }

  /** Where the wipe's line is on the canvas. */
  get split() {
    const { from, to } = this.layout;
    return from[0] + this.wipe * (to[0] - from[0]);
  }

  pan(right, down) {
    const [x, y] = this.layout.middle;
    if (this.centre) this.centre = this.pointAt([x - right, y - down]);
  }

  /** Redraw at the next frame. */
  draw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.#draw();
    });
  }

  #draw() {
    const { canvas, line } = this;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    line.hidden = !this.pictures;
    if (!this.pictures || !canvas.width || !canvas.height) return;
    const context = this.#inPoints(canvas.getContext("2d"));
    const { from, to, scale } = this.layout;
    const { width, height } = this.state;
    this.#compare(context, this.pictures, { left: 0, top: 0, right: width, bottom: height });
    context.imageSmoothingEnabled = false; // one of the photo's pixels is one of the screen's
    if (this.detail && this.centre) this.#compare(context, this.detail.pictures, this.detail.window);

    context.save();
    context.beginPath();
    context.rect(0, 0, width, height);
    context.clip();
    if (this.outlines && this.state.takesMarks) for (const tool of ["reflection", "keep"]) this.#outline(context, tool);
    context.globalAlpha = 0.4;
    for (const stroke of this.fresh) if (stroke.tool in INKS) this.#trace(context, stroke);
    context.globalAlpha = 1;
    this.#rectangle(context, scale);
    context.restore();
    if (this.brush) this.#cursor(context, scale);

    Object.assign(line.style, { left: `${this.split}px`, top: `${from[1]}px`, height: `${to[1] - from[1]}px` });
    line.dataset.end = this.wipe < 0.05 ? "left" : this.wipe > 0.95 ? "right" : "";
    line.lastElementChild.ariaValueNow = Math.round(100 * this.wipe);
  }

  #inPoints(context) {
    const { scale, corner } = this.layout;
    context.setTransform(...[scale, 0, 0, scale, ...corner].map((value) => value * devicePixelRatio));
    context.lineCap = context.lineJoin = "round";
    context.imageSmoothingQuality = "high";
    return context;
  }

  /** Strength is a mix of two pictures, so the slider waits for nothing. */
  #compare(context, { before, after, view }, { left, top, right, bottom }) {
    const box = [left, top, right - left, bottom - top];
    context.drawImage(before, ...box);
    context.save();
    context.beginPath();
    context.rect(this.pointAt([this.split, 0])[0], 0, this.state.width, this.state.height);
    context.clip();
    if (view === "removed") context.fillRect(...box);
    context.globalAlpha = view === "found" ? 1 : this.strength;
    context.drawImage(after, ...box);
    context.restore();
  }

  #trace(context, { tool, points, radius }) {
    context.strokeStyle = INKS[tool];
    context.lineWidth = 2 * radius;
    context.beginPath();
    context.moveTo(points[0][0] + 0.01, points[0][1]); // so that a single point leaves a dot
    for (const point of points) context.lineTo(...point);
    context.stroke();
  }

  /** Finished paint shows as an outline, which leaves the result in sight. */
  #outline(context, tool) {
    const strokes = this.state.strokes.filter((stroke) => stroke.tool in INKS);
    if (!strokes.some((stroke) => stroke.tool === tool)) return;
    for (const layer of [this.ink, this.ring]) Object.assign(layer, { width: this.canvas.width, height: this.canvas.height });
    const ink = this.#inPoints(this.ink.getContext("2d"));
    for (const stroke of strokes) {
      ink.globalCompositeOperation = stroke.tool === tool ? "source-over" : "destination-out";
      this.#trace(ink, stroke);
    }
    const ring = this.ring.getContext("2d");
    const step = OUTLINE * devicePixelRatio;
    for (const shift of [[step, 0], [-step, 0], [0, step], [0, -step]]) ring.drawImage(this.ink, ...shift);
    ring.globalCompositeOperation = "destination-out";
    ring.drawImage(this.ink, 0, 0);
    context.save();
    context.resetTransform();
    Object.assign(context, { shadowColor: "#000", shadowBlur: 2 * step }); // to show on its own colour
    context.drawImage(this.ring, 0, 0);
    context.restore();
  }

  #rectangle(context, scale) {
    const dragged = this.fresh.findLast((stroke) => stroke.tool === "rectangle")?.points;
    const box = dragged ? [...dragged[0], ...dragged.at(-1)] : this.outlines && this.state.rectangle;
    if (!box) return;
    context.beginPath();
    context.rect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    context.setLineDash([6 / scale, 6 / scale]);
    this.#edge(context, scale);
  }

  #cursor(context, scale) {
    context.beginPath();
    context.arc(...this.pointAt(this.brush.spot), this.brush.radius / scale, 0, 2 * Math.PI);
    this.#edge(context, scale);
  }

  /** White on dark, to show on any photo. */
  #edge(context, scale) {
    for (const [colour, width] of [["#0007", 3], ["#fff", 1.25]]) {
      Object.assign(context, { strokeStyle: colour, lineWidth: width / scale });
      context.stroke();
    }
  }
}
