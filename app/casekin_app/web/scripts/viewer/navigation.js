// What a viewport adds to panning and zooming: scrolling through slices, and windowing.

import { dragging, panning, steer, zooming } from "./steering.js";

const WHEEL_STEP = 50;
const RIGHT_BUTTON = 2;

/** A `tool` has the main button's `gesture`, and what the `arrow` keys and other `keys` do. */
export function navigate(viewport, tool = {}) {
  const gesture = (event) => {
    if (event.button === RIGHT_BUTTON) return windowing(viewport)(event);
    const plain = event.button === 0 && !event.shiftKey;
    return ((plain && tool.gesture) || panning(viewport))(event);
  };
  steer(viewport, {
    gesture,
    arrow: tool.arrow,
    hover: (point) => viewport.read(point),
    wheel: viewport.stack.notes.slices.length > 1 ? scrolling(viewport) : undefined,
    keys: {
      PageUp: () => viewport.step(-1),
      PageDown: () => viewport.step(1),
      o() {
        viewport.outlineShown = !viewport.outlineShown;
        viewport.redraw();
      },
      ...tool.keys,
    },
  });
}

export function windowing(viewport) {
  return dragging((right, down) => shiftWindow(viewport, right, down));
}

/** As in most viewers: right widens the window, and down raises its level. */
export function shiftWindow(viewport, right, down) {
  const [low, high] = viewport.view.window;
  const level = (low + high) / 2 + ((high - low) * down) / 300;
  const half = ((high - low) / 2) * Math.exp(right / 200);
  viewport.setWindow([level - half, level + half]);
}

/** A touchpad sends many small steps where a wheel sends one, so they are added up. */
function scrolling(viewport) {
  let travelled = 0;
  return (event) => {
    if (event.ctrlKey) return zooming(viewport)(event);
    travelled += event.deltaY;
    if (Math.abs(travelled) < WHEEL_STEP) return;
    viewport.step(Math.sign(travelled));
    travelled = 0;
  };
}
