// The map's canvas. Both axes have one scale, since distance is all that it shows.

import { h } from "../dom.js";
import { crispContext } from "../parts/canvas.js";
import { markOf } from "../parts/labels.js";
import { ARROWS } from "../viewer/navigation.js";

const MARGIN = 36;
const REACH_PIXELS = 24;

export class Scatter {
  /** The labels to show. None means all. */
  labels = new Set();
  #spots = [];
  #current = null;

  constructor(collection, points, result, { pointed, chosen }) {
    Object.assign(this, { collection, points, result, pointed });
    const label = "Map of the cases. Arrow keys move between them, and Enter opens one.";
    this.canvas = h("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": label,
      onpointermove: (event) => this.#pointAt(this.#under(event)),
      onclick: (event) => this.#under(event) && chosen(this.#under(event).point),
      onkeydown: (event) => {
        if (event.key in ARROWS) this.#pointAt(this.#towards(ARROWS[event.key]));
        else if (event.key === "Enter" && this.#current) chosen(this.#current.point);
        else return;
        event.preventDefault();
      },
    });
    this.ring = h("span.map-ring", { hidden: true });
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  draw() {
    const { canvas, points, result } = this;
    const place = this.#projection();
    const context = crispContext(canvas);
    Object.assign(context, { textAlign: "center", textBaseline: "middle" });
    const shown = points.filter(({ label }) => !this.labels.size || this.labels.has(label));
    const labels = [...new Set(shown.map(({ label }) => label))];
    const marks = new Map(labels.map((label) => [label, markOf(this.collection, label)]));
    this.#spots = shown.map((point) => ({ point, at: place(point.position) }));
    this.#current = null;
    this.ring.hidden = true;
    context.font = `${points.length > 1000 ? 7 : 11}px sans-serif`;
    context.globalAlpha = 0.75;
    for (const { point, at } of this.#spots) {
      context.fillStyle = marks.get(point.label).colour;
      context.fillText(marks.get(point.label).shape, ...at);
    }
    if (!result) return;
    Object.assign(context, { globalAlpha: 1, strokeStyle: "#fff", lineWidth: 1.25 });
    const hits = new Set(result.hits.map(({ id }) => id));
    for (const { at } of this.#spots.filter(({ point }) => hits.has(point.id))) {
      context.beginPath();
      context.arc(...at, 7, 0, 2 * Math.PI);
      context.stroke();
    }
    drawQuery(context, place(result.query.position));
  }

  #projection() {
    const positions = this.points.map(({ position }) => position);
    if (this.result) positions.push(this.result.query.position);
    const room = [this.canvas.clientWidth, this.canvas.clientHeight];
    const ends = [0, 1].map((axis) => {
      const along = positions.map((position) => position[axis]);
      return [Math.min(...along), Math.max(...along)];
    });
    const scales = ends.map(
      ([low, high], axis) => (room[axis] - 2 * MARGIN) / (high - low || 1e-9),
    );
    const scale = Math.min(...scales);
    return (position) =>
      ends.map(([low, high], axis) => room[axis] / 2 + scale * (position[axis] - (low + high) / 2));
  }

  #pointAt(spot) {
    if (!spot || spot === this.#current) return;
    this.#current = spot;
    this.ring.hidden = false;
    this.ring.style.translate = spot.at.map((at) => `${at}px`).join(" ");
    this.pointed(spot.point);
  }

  #under({ offsetX, offsetY }) {
    return this.#cheapest([offsetX, offsetY], Math.hypot, REACH_PIXELS);
  }

  /** The nearest spot in that direction, where a sideways offset counts double. */
  #towards([right, down]) {
    const { clientWidth, clientHeight } = this.canvas;
    if (!this.#current) return this.#cheapest([clientWidth / 2, clientHeight / 2], Math.hypot);
    return this.#cheapest(this.#current.at, (x, y) => {
      const [ahead, aside] = [x * right + y * down, x * down + y * right];
      return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
    });
  }

  #cheapest([x, y], cost, limit = Infinity) {
    let best = { cost: limit };
    for (const spot of this.#spots) {
      const its = cost(spot.at[0] - x, spot.at[1] - y);
      if (its < best.cost) best = { cost: its, spot };
    }
    return best.spot;
  }
}

function drawQuery(context, [x, y]) {
  Object.assign(context, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 4 });
  for (const [text, size, below] of [
    ["✚", 24, 0],
    ["Query", 13, 22],
  ]) {
    context.font = `600 ${size}px ${getComputedStyle(context.canvas).fontFamily}`;
    context.strokeText(text, x, y + below);
    context.fillText(text, x, y + below);
  }
}
