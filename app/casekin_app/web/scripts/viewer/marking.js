// The tools that mark a lesion. Each makes a list of points, by dragging or by keyboard.

import { shiftWindow, windowing } from "./navigation.js";
import { panning } from "./steering.js";
import { crosshair, strokeLine } from "./strokes.js";

const MARKING = "#7cd4ff";
const ERASING = "#ff8a7a";
/** On the screen. A hand moves this far without meaning to. */
const SLIP_PIXELS = 6;

export const TOOLS = {
  point: { name: "Click", key: "c", hint: "Click inside the lesion, or drag a box around it." },
  box: { name: "Box", key: "b", hint: "Drag a box around the lesion." },
  draw: { name: "Draw", key: "d", hint: "Drag along the lesion's edge, all the way round." },
  add: { name: "Add", key: "a", hint: "Stroke over what the outline missed." },
  erase: { name: "Erase", key: "e", hint: "Stroke over what is not lesion." },
  pan: { name: "Pan", key: "p", hint: "Drag the image. With Shift, any tool does." },
  window: { name: "Window", key: "w", hint: "Drag to window. The right button always does." },
};

/** A tool for `navigate`. `marked(kind, points)` gets each finished mark. */
export class Marker {
  #viewport;
  #marked;
  #tool;
  /** The mark in the making. */
  #points = [];
  /** The keyboard's pointer, which shows from the first key until the mouse is used. */
  #cursor = null;

  keys = { Enter: () => this.#place(), " ": () => this.#place(), Escape: () => this.#clear() };

  constructor(viewport, marked) {
    this.#viewport = viewport;
    this.#marked = marked;
    viewport.overlay = (context, project) => this.#draw(context, project);
  }

  use(tool) {
    this.#tool = tool;
    this.#viewport.canvas.dataset.tool = tool;
    this.#clear();
  }

  gesture = (first) => {
    const viewport = this.#viewport;
    const navigating = { pan: panning, window: windowing }[this.#tool];
    if (navigating) return navigating(viewport)(first);
    const start = viewport.pointUnder(first);
    this.#cursor = null;
    this.#points = [start];
    const move = (event) => {
      if (!this.#points.length) return; // Escape has called it off.
      if (["point", "box"].includes(this.#tool)) this.#points = [start];
      this.#points.push(viewport.pointUnder(event));
      viewport.redraw();
    };
    return { move, end: () => this.#finish() };
  };

  arrow = (right, down) => {
    const viewport = this.#viewport;
    if (this.#tool === "pan") return viewport.pan(-right, -down);
    if (this.#tool === "window") return shiftWindow(viewport, right, down);
    const [x, y] = this.#cursor ?? viewport.view.centre;
    this.#cursor = viewport.confined([x + right / viewport.scale, y + down / viewport.scale]);
    viewport.reveal(this.#cursor);
    viewport.read(this.#cursor);
  };

  /** A click that is dragged is a box. */
  get #kind() {
    return this.#tool === "point" && this.#enclosesSomething() ? "box" : this.#tool;
  }

  /** A box takes two corners, and a drawing takes corners until one is placed twice. */
  #place() {
    if (["pan", "window"].includes(this.#tool)) return;
    this.#cursor ??= this.#viewport.view.centre;
    const repeated = this.#points.at(-1) === this.#cursor;
    if (!repeated) this.#points.push(this.#cursor);
    const finished = { box: this.#points.length === 2, draw: repeated }[this.#tool] ?? true;
    if (finished) this.#finish();
    this.#viewport.redraw();
  }

  #finish() {
    const [kind, points] = [this.#kind, this.#points];
    const corners = { box: 2, draw: 3 }[kind];
    const meant = corners
      ? points.length >= corners && this.#enclosesSomething()
      : (kind === "point" ? points.slice(0, 1) : points).some((at) => this.#viewport.contains(at));
    this.#clear();
    if (meant) this.#marked(kind, points);
  }

  #clear() {
    this.#points = [];
    this.#viewport.redraw();
  }

  #enclosesSomething() {
    const [first] = this.#points;
    const moved = (axis) => (at) =>
      Math.abs(at[axis] - first[axis]) * this.#viewport.scale > SLIP_PIXELS;
    return this.#points.some(moved(0)) && this.#points.some(moved(1));
  }

  #draw(context, project) {
    const points = [...this.#points, ...(this.#cursor ? [this.#cursor] : [])].map(project);
    if (!points.length) return;
    const [[x0, y0], [x, y]] = [points[0], points.at(-1)];
    if (this.#points.length) {
      const boxed = this.#kind === "box";
      const line = boxed ? [points[0], [x, y0], points.at(-1), [x0, y]] : points;
      strokeLine(context, line, this.#tool === "erase" ? ERASING : MARKING, boxed);
    }
    if (this.#cursor) crosshair(context, [x, y], MARKING, [4, 12]);
  }
}
