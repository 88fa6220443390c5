// The map's canvas. Both axes have one scale, since distance is all that it shows.

import { markOf, NO_LABEL } from "../parts/labels.js";
import { panning, steer } from "../viewer/steering.js";
import { crosshair } from "../viewer/strokes.js";
import { Surface } from "../viewer/surface.js";

/** In the surface's own pixels: the longer side of the points, and the room around them. */
const SIDE = 1000;
const MARGIN = 90;
/** On the screen. */
const REACH_PIXELS = 20;
const MOST_NAMED_LABELS = 12;
const KEYS = "Arrow keys move between them, Enter opens one, plus and minus zoom.";

export class Scatter extends Surface {
  /** The labels to show. None means all. */
  labels = new Set();
  #current = null;
  #groups;
  #query;
  #hits;
  #pointed;

  /** `pointed` and `chosen` get a case's id. */
  constructor(collection, points, result, { pointed, chosen }) {
    const positions = points.map(({ position }) => position);
    const { size, place } = layOut(result ? [...positions, result.query.position] : positions);
    super(size, `Map of the cases. ${KEYS}`);
    const spots = points.map((point) => ({ ...point, at: place(point.position) }));
    this.#groups = [...Map.groupBy(spots, ({ label }) => label)].map(([label, members]) => ({
      label,
      members,
      ...markOf(collection, label),
    }));
    this.#query = result && place(result.query.position);
    this.#hits = new Set(result?.hits.map(({ id }) => id));
    this.#pointed = pointed;

    const choose = (spot) => spot && chosen(spot.id);
    const gesture = (first) => {
      const drag = panning(this)(first);
      const { centre } = this.view;
      const still = () => distance(centre, this.view.centre) * this.scale < 4;
      return { ...drag, end: () => still() && choose(this.#near(this.pointUnder(first))) };
    };
    steer(this, {
      gesture,
      hover: (point) => point && this.#pointAt(this.#near(point)),
      arrow: (right, down) => this.#step(Math.sign(right), Math.sign(down)),
      keys: { Enter: () => choose(this.#current) },
    });
  }

  get #shown() {
    return this.#groups.filter(({ label }) => !this.labels.size || this.labels.has(label));
  }

  get #spots() {
    return this.#shown.flatMap(({ members }) => members);
  }

  draw(context) {
    const [project, spots] = [this.projection(), this.#spots];
    const crowded = spots.length * (this.span / SIDE) > 500;
    Object.assign(context, { textAlign: "center", textBaseline: "middle", globalAlpha: 0.75 });
    context.font = `${crowded ? 7 : 11}px sans-serif`;
    for (const { members, colour, shape } of this.#shown) {
      context.fillStyle = colour;
      for (const { at } of members) context.fillText(shape, ...project(at));
    }
    context.globalAlpha = 1;
    for (const { id, at } of spots) if (this.#hits.has(id)) ring(context, project(at), 6, "#fff");
    if (this.#current) ring(context, project(this.#current.at), 10, "#7cb8f0");
    if (this.#shown.length <= MOST_NAMED_LABELS) {
      for (const { label, members, colour } of this.#shown) {
        const [x, y] = project([quantile(members, 0, 0.5), quantile(members, 1, 0.05)]);
        write(context, label ?? NO_LABEL, [x, y - 36], 13, colour);
      }
    }
    if (this.#query) {
      const [x, y] = project(this.#query);
      crosshair(context, [x, y], "#fff", [10, 24]);
      write(context, "Query", [x + 52, y], 13, "#fff");
    }
  }

  #pointAt(spot) {
    if (!spot || spot === this.#current) return;
    this.#current = spot;
    this.redraw();
    this.#pointed(spot.id);
  }

  #near(point) {
    return this.#cheapest(point, Math.hypot, REACH_PIXELS / this.scale);
  }

  /** To the nearest case in that direction, where a sideways offset counts double. */
  #step(right, down) {
    const onwards = (x, y) => {
      const [ahead, aside] = [x * right + y * down, x * down + y * right];
      return ahead > 0 ? ahead + 2 * Math.abs(aside) : Infinity;
    };
    const from = this.#current?.at ?? this.#query ?? this.view.centre;
    const next = this.#cheapest(from, this.#spots.includes(this.#current) ? onwards : Math.hypot);
    this.#pointAt(next);
    if (next) this.reveal(next.at);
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

function layOut(positions) {
  const along = [0, 1].map((axis) => positions.map((position) => position[axis]));
  const lows = along.map((values) => Math.min(...values));
  const sides = along.map((values, axis) => Math.max(...values) - lows[axis]);
  const scale = SIDE / (Math.max(...sides) || 1);
  const [width, height] = sides.map((side) => side * scale + 2 * MARGIN);
  const place = (position) => position.map((at, axis) => (at - lows[axis]) * scale + MARGIN);
  return { size: { width, height }, place };
}

function quantile(spots, axis, share) {
  const sorted = Float64Array.from(spots, ({ at }) => at[axis]).sort();
  return sorted[Math.floor(share * sorted.length)];
}

function distance([x0, y0], [x1, y1]) {
  return Math.hypot(x1 - x0, y1 - y0);
}

function ring(context, centre, radius, strokeStyle) {
  context.beginPath();
  context.arc(...centre, radius, 0, 2 * Math.PI);
  Object.assign(context, { strokeStyle, lineWidth: radius / 5 }).stroke();
}

function write(context, text, centre, size, fillStyle) {
  const font = `600 ${size}px ${getComputedStyle(context.canvas).fontFamily}`;
  Object.assign(context, { font, fillStyle, strokeStyle: "#000", lineWidth: 4, lineJoin: "round" });
  context.strokeText(text, ...centre);
  context.fillText(text, ...centre);
}
