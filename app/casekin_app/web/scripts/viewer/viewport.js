// One slice of a stack, windowed, with its outline and a scale bar.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { strokeLine } from "./strokes.js";
import { clamp, Surface } from "./surface.js";

const OUTLINE = "#ffc800";

/** Its `view` holds the `slice` and `window` too. It sends "change" after each drawing. */
export class Viewport extends Surface {
  /** By slice, as the API gives them. */
  outlines = new Map();
  outlineShown = true;
  /** Draws over the picture. It gets the context and the projection. */
  overlay = null;

  #picture;
  #scaleBar = h("span.scale-bar");
  #reading = h("span.reading");
  /** The slice on the screen and its values, which lag behind `view.slice` while they are read. */
  #shown = null;
  #painted = false;

  constructor(stack, label, view) {
    super(stack, label, view);
    this.stack = stack;
    this.element = h("div.viewport", {}, this.canvas, this.#reading, this.#scaleBar);
    this.#picture = h("canvas", { width: stack.width, height: stack.height });
    this.view.window ??= stack.notes.window;
    this.showSlice(this.view.slice ?? stack.notes.slice);
  }

  async showSlice(slice) {
    this.view.slice = slice;
    const values = await this.stack.values(slice);
    if (slice !== this.view.slice) return;
    this.#shown = { slice, values };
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

  /** Shows the value at a point, or with null nothing. */
  read(point) {
    if (!point || !this.contains(point)) return fill(this.#reading);
    const [x, y] = this.confined(point).map(Math.round);
    const value = this.#shown?.values[y * this.width + x];
    const unit = this.stack.hounsfield ? " HU" : "";
    fill(this.#reading, `x ${x}  y ${y}`, Number.isFinite(value) && `  ·  ${number(value)}${unit}`);
  }

  draw(context) {
    if (!this.#shown) return;
    if (!this.#painted) this.#paint();
    const [scale, project] = [this.scale, this.projection()];
    context.imageSmoothingQuality = scale < 1 ? "high" : "low";
    const size = [this.width * scale, this.height * scale];
    context.drawImage(this.#picture, ...project([-0.5, -0.5]), ...size);
    const rings = (this.outlineShown && this.outlines.get(this.#shown.slice)?.outline) || [];
    for (const ring of rings) strokeLine(context, ring.map(project), OUTLINE, true);
    this.overlay?.(context, project);
    this.#showScale();
    this.dispatchEvent(new Event("change"));
  }

  #paint() {
    const [{ values }, [low, high]] = [this.#shown, this.view.window];
    const picture = new ImageData(this.width, this.height);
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
    const length = decade * ([5, 2].find((multiple) => multiple * decade <= room) ?? 1);
    this.#scaleBar.style.width = `${length * perUnit}px`;
    fill(this.#scaleBar, `${number(length)} ${this.stack.spacing ? "mm" : "px"}`);
  }
}
