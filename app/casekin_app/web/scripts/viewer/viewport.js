// One slice on a canvas, with its outline and a scale bar.
//
// Image coordinates are the API's: x is the column, y the row, and pixel centres are whole.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { crispContext } from "../parts/canvas.js";

const OUTLINE = "#ffc800";
const FEWEST_PIXELS_ACROSS = 8;

/** Sends "change" after each drawing, and "zoom" when the user has changed the scale. */
export class Viewport extends EventTarget {
  /** By slice, as the API's outlines. */
  outlines = new Map();
  outlineShown = true;
  /** Draws over the picture. It gets the context, and a function from image to canvas points. */
  overlay = null;

  #picture = h("canvas");
  #scaleBar = h("span.scale-bar");
  #reading = h("span.reading");
  #values = null;
  #painted = false;
  #frameRequest = 0;

  /** `view` holds the slice, window and zoom, and may come from an earlier viewport. */
  constructor(stack, label, view = {}) {
    super();
    this.stack = stack;
    this.view = view;
    view.window ??= stack.notes.window;
    this.canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label });
    this.element = h("div.viewport", {}, this.canvas, this.#reading, this.#scaleBar);
    Object.assign(this.#picture, { width: stack.width, height: stack.height });
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    if (!view.centre) this.fit();
    this.showSlice(view.slice ?? stack.notes.slice);
  }

  /** Screen pixels for each of the image's. */
  get scale() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (this.view.span) return Math.min(width, height) / this.view.span;
    return Math.min(width / this.stack.width, height / this.stack.height);
  }

  /** Image pixels along the canvas's shorter side. */
  get span() {
    return Math.min(this.canvas.clientWidth, this.canvas.clientHeight) / this.scale;
  }

  async showSlice(slice) {
    this.view.slice = slice;
    const values = await this.stack.values(slice);
    if (slice !== this.view.slice) return;
    this.#values = values;
    this.setWindow(this.view.window);
  }

  step(count) {
    const { slices } = this.stack.notes;
    const place = slices.indexOf(this.view.slice) + count;
    this.showSlice(slices[clamp(place, 0, slices.length - 1)]);
  }

  setWindow(window) {
    this.view.window = window;
    this.#painted = false;
    this.redraw();
  }

  fit() {
    this.frame([(this.stack.width - 1) / 2, (this.stack.height - 1) / 2], null);
    this.dispatchEvent(new Event("zoom"));
  }

  frame([x, y], span) {
    this.view.centre = [clamp(x, 0, this.stack.width - 1), clamp(y, 0, this.stack.height - 1)];
    this.view.span = span;
    this.redraw();
  }

  /** The image point `about` stays where it is on the screen. */
  zoom(factor, about = this.view.centre) {
    const widest = 3 * Math.max(this.stack.width, this.stack.height);
    const span = clamp(this.span / factor, FEWEST_PIXELS_ACROSS, widest);
    const moved = about.map((at, axis) => at + ((this.view.centre[axis] - at) * span) / this.span);
    this.frame(moved, span);
    this.dispatchEvent(new Event("zoom"));
  }

  /** By screen pixels. */
  pan(right, down) {
    const [x, y] = this.view.centre;
    this.frame([x - right / this.scale, y - down / this.scale], this.view.span);
  }

  imagePoint({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const offsets = [clientX - left - width / 2, clientY - top - height / 2];
    return offsets.map((offset, axis) => this.view.centre[axis] + offset / this.scale);
  }

  canvasPoint = ([x, y]) => [
    (x - this.view.centre[0]) * this.scale + this.canvas.clientWidth / 2,
    (y - this.view.centre[1]) * this.scale + this.canvas.clientHeight / 2,
  ];

  contains([x, y]) {
    return x >= -0.5 && y >= -0.5 && x < this.stack.width - 0.5 && y < this.stack.height - 0.5;
  }

  /** Shows the value under an image point, or with null nothing. */
  read(point) {
    if (!point || !this.contains(point)) return fill(this.#reading);
    const [x, y] = point.map((at) => Math.abs(Math.round(at)));
    const value = this.#values?.[y * this.stack.width + x];
    const unit = this.stack.hounsfield ? " HU" : "";
    fill(this.#reading, `x ${x}  y ${y}`, Number.isFinite(value) && `  ·  ${number(value)}${unit}`);
  }

  redraw() {
    this.#frameRequest ||= requestAnimationFrame(() => {
      this.#frameRequest = 0;
      if (this.#values && this.canvas.clientWidth && this.canvas.clientHeight) this.#draw();
    });
  }

  #draw() {
    if (!this.#painted) this.#paint();
    const { canvas, scale, stack } = this;
    const context = crispContext(canvas);
    context.imageSmoothingQuality = scale < 1 ? "high" : "low";
    const corner = this.canvasPoint([-0.5, -0.5]);
    context.drawImage(this.#picture, ...corner, stack.width * scale, stack.height * scale);
    const rings = (this.outlineShown && this.outlines.get(this.view.slice)?.outline) || [];
    for (const ring of rings) strokeLine(context, ring.map(this.canvasPoint), OUTLINE, true);
    this.overlay?.(context, this.canvasPoint);
    this.#showScale();
    this.dispatchEvent(new Event("change"));
  }

  #paint() {
    const [values, [low, high]] = [this.#values, this.view.window];
    const picture = new ImageData(this.stack.width, this.stack.height);
    const { data } = picture; // It clamps what it is given, and takes padding's NaN as 0.
    const gain = 255 / (high - low);
    for (let pixel = 0, at = 0; pixel < values.length; pixel++, at += 4) {
      data[at] = data[at + 1] = data[at + 2] = (values[pixel] - low) * gain;
      data[at + 3] = 255;
    }
    this.#picture.getContext("2d").putImageData(picture, 0, 0);
    this.#painted = true;
  }

  #showScale() {
    const perUnit = this.scale / (this.stack.spacing ?? 1);
    const room = this.canvas.clientWidth / 4 / perUnit;
    const decade = 10 ** Math.floor(Math.log10(room));
    const length =
      decade * [5, 2, 1].find((multiple) => multiple === 1 || multiple * decade <= room);
    this.#scaleBar.style.width = `${length * perUnit}px`;
    fill(this.#scaleBar, `${number(length)} ${this.stack.spacing ? "mm" : "px"}`);
  }
}

/** With a dark edge, so that it shows on bright tissue too. */
export function strokeLine(context, points, colour, closed) {
  context.beginPath();
  for (const point of [points[0], ...points]) context.lineTo(...point);
  if (closed) context.closePath();
  context.lineCap = context.lineJoin = "round";
  for (const [strokeStyle, lineWidth] of [
    ["#0008", 3.5],
    [colour, 1.5],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke();
  }
}

export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
