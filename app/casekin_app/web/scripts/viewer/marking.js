// The tools that mark a lesion. Each makes a list of points, by dragging or by keyboard.

import { panning, shiftWindow, windowing } from "./navigation.js";
import { clamp, strokeLine } from "./viewport.js";

const CURSOR = "#7cd4ff";
const STILL_PIXELS = 4;

export const TOOLS = {
  point: { name: "Click", key: "c", hint: "Click inside the lesion." },
  box: { name: "Box", key: "b", hint: "Drag a box around the lesion." },
  draw: { name: "Draw", key: "d", hint: "Drag along the lesion's edge, all the way round." },
  add: { name: "Add", key: "a", hint: "Stroke over what the outline missed." },
  erase: { name: "Erase", key: "e", hint: "Stroke over what is not lesion." },
  pan: { name: "Pan", key: "p", hint: "Drag the image. With Shift, any tool does." },
  window: { name: "Window", key: "w", hint: "Drag to window. The right button always does." },
};

/** A tool for `navigate`. `marked(tool, points)` gets each finished mark. */
export class Marker {
  #viewport;
  #marked;
  #tool = "point";
  #points = [];
  /** The keyboard's pointer, which shows from the first key until the mouse is used. */
  #cursor = null;

  constructor(viewport, marked) {
    this.#viewport = viewport;
    this.#marked = marked;
    viewport.overlay = (context, toCanvas) => this.#draw(context, toCanvas);
    viewport.canvas.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.use(this.#tool);
      if (!["Enter", " "].includes(event.key) || ["pan", "window"].includes(this.#tool)) return;
      event.preventDefault();
      this.#place();
    });
  }

  use(tool) {
    this.#tool = tool;
    this.#points = [];
    this.#viewport.canvas.dataset.tool = tool;
    this.#viewport.redraw();
  }

  gesture = (first) => {
    const viewport = this.#viewport;
    const navigating = { pan: panning, window: windowing }[this.#tool];
    if (navigating) return navigating(viewport)(first);
    const start = viewport.imagePoint(first);
    if (!viewport.contains(start) && !["box", "draw"].includes(this.#tool)) return null;
    this.#cursor = null;
    this.#points = [start];
    const move = (event) => {
      if (this.#tool === "point" || !this.#points.length) return;
      if (this.#tool === "box") this.#points = [start];
      this.#points.push(viewport.imagePoint(event));
      viewport.redraw();
    };
    return { move, end: () => this.#finish() };
  };

  arrow(right, down) {
    const viewport = this.#viewport;
    if (this.#tool === "pan") return viewport.pan(-right, -down);
    if (this.#tool === "window") return shiftWindow(viewport, right, down);
    const [x, y] = this.#cursor ?? viewport.view.centre;
    this.#cursor = [
      clamp(x + right / viewport.scale, 0, viewport.stack.width - 1),
      clamp(y + down / viewport.scale, 0, viewport.stack.height - 1),
    ];
    const [across, along] = viewport.canvasPoint(this.#cursor);
    const { clientWidth, clientHeight } = viewport.canvas;
    viewport.pan(clamp(across, 0, clientWidth) - across, clamp(along, 0, clientHeight) - along);
    viewport.read(this.#cursor);
  }

  /** A box takes two corners, and a drawing takes corners until one is placed twice. */
  #place() {
    this.#cursor ??= this.#viewport.view.centre;
    const repeated = this.#points.at(-1) === this.#cursor;
    if (!repeated) this.#points.push(this.#cursor);
    const finished = { box: this.#points.length === 2, draw: repeated }[this.#tool] ?? true;
    if (finished) this.#finish();
    this.#viewport.redraw();
  }

  #finish() {
    const points = this.#points;
    this.use(this.#tool);
    if (!points.length) return;
    const reach = (axis) =>
      Math.max(...points.map((each) => Math.abs(each[axis] - points[0][axis])));
    const flat = Math.min(reach(0), reach(1)) * this.#viewport.scale < STILL_PIXELS;
    const least = { box: 2, draw: 3 }[this.#tool];
    if (least && (flat || points.length < least)) return; // A slip of the hand encloses nothing.
    this.#marked(this.#tool, points);
  }

  #draw(context, toCanvas) {
    const points = [...this.#points, ...(this.#cursor ? [this.#cursor] : [])].map(toCanvas);
    if (this.#points.length) {
      const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
      const boxed = this.#tool === "box";
      const line = boxed ? [points[0], [x1, y0], points.at(-1), [x0, y1]] : points;
      strokeLine(context, line, this.#tool === "erase" ? "#ff8a7a" : CURSOR, boxed);
    }
    if (!this.#cursor) return;
    const [x, y] = points.at(-1);
    for (const turn of [0, 0.5, 1, 1.5]) {
      const at = (far) => [x + far * Math.cos(turn * Math.PI), y + far * Math.sin(turn * Math.PI)];
      strokeLine(context, [at(4), at(12)], CURSOR, false);
    }
  }
}
