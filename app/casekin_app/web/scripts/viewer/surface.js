// A canvas that shows a rectangle of points, and can be panned and zoomed.
//
// The coordinates are those of the API's images: x is the column, y the row, and the centres of
// pixels are whole.

import { h } from "../dom.js";

const NARROWEST_SPAN = 8;

/** A subclass has `draw(context)`. It sends "zoom" when its scale is changed from outside. */
export class Surface extends EventTarget {
  #frameRequest = 0;

  /** `view` holds the `centre` and `span`, and may come from an earlier surface. */
  constructor({ width, height }, label, view = {}) {
    super();
    Object.assign(this, { width, height, view });
    this.canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": label });
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    if (!view.centre) this.fit();
  }

  /** Screen pixels for each of its own. */
  get scale() {
    const { clientWidth, clientHeight } = this.canvas;
    if (this.view.span) return Math.min(clientWidth, clientHeight) / this.view.span;
    return Math.min(clientWidth / this.width, clientHeight / this.height);
  }

  /** Its own pixels along the canvas's shorter side. */
  get span() {
    return Math.min(this.canvas.clientWidth, this.canvas.clientHeight) / this.scale;
  }

  frame(centre, span) {
    Object.assign(this.view, { centre: this.confined(centre), span });
    this.redraw();
  }

  fit() {
    this.frame([(this.width - 1) / 2, (this.height - 1) / 2], null);
    this.dispatchEvent(new Event("zoom"));
  }

  /** The point `about` stays where it is on the screen. */
  zoom(factor, about = this.view.centre) {
    const span = clamp(this.span / factor, NARROWEST_SPAN, 3 * Math.max(this.width, this.height));
    const moved = about.map((at, axis) => at + ((this.view.centre[axis] - at) * span) / this.span);
    this.frame(moved, span);
    this.dispatchEvent(new Event("zoom"));
  }

  /** By screen pixels. */
  pan(right, down) {
    const [x, y] = this.view.centre;
    this.frame([x - right / this.scale, y - down / this.scale], this.view.span);
  }

  /** Pans no more than it takes to have a point in sight. */
  reveal(point) {
    const [x, y] = this.projection()(point);
    const { clientWidth, clientHeight } = this.canvas;
    this.pan(clamp(x, 16, clientWidth - 16) - x, clamp(y, 16, clientHeight - 16) - y);
  }

  pointUnder({ clientX, clientY }) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const offsets = [clientX - left - width / 2, clientY - top - height / 2];
    return offsets.map((offset, axis) => this.view.centre[axis] + offset / this.scale);
  }

  /** A function from its points to the canvas's, as it is framed now. */
  projection() {
    const { scale, canvas, view } = this;
    const middle = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    return (point) => point.map((at, axis) => (at - view.centre[axis]) * scale + middle[axis]);
  }

  contains([x, y]) {
    return x >= -0.5 && y >= -0.5 && x < this.width - 0.5 && y < this.height - 0.5;
  }

  confined([x, y]) {
    return [clamp(x, 0, this.width - 1), clamp(y, 0, this.height - 1)];
  }

  redraw() {
    this.#frameRequest ||= requestAnimationFrame(() => {
      this.#frameRequest = 0;
      const { canvas } = this;
      if (!canvas.clientWidth || !canvas.clientHeight) return;
      canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
      canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
      const context = canvas.getContext("2d");
      context.scale(devicePixelRatio, devicePixelRatio);
      this.draw(context);
    });
  }
}

export function clamp(value, least, most) {
  return Math.min(Math.max(value, least), most);
}
