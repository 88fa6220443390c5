// Scrolling, zooming, panning and windowing, by pointer and by keyboard.
//
// A gesture takes the pointer event that began a drag, and gives `{ move, end }` or nothing.

const WHEEL_STEP = 50;
const ZOOM_STEP = 1.25;
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export function panning(viewport) {
  return relative((right, down) => viewport.pan(right, down));
}

export function windowing(viewport) {
  return relative((right, down) => shiftWindow(viewport, right, down));
}

/** As in most viewers: right widens the window, and down raises its level. */
export function shiftWindow(viewport, right, down) {
  const [low, high] = viewport.view.window;
  const level = (low + high) / 2 + ((high - low) * down) / 300;
  const half = ((high - low) / 2) * Math.exp(right / 200);
  viewport.setWindow([level - half, level + half]);
}

/** `tool` has the main button's `gesture` and what the `arrow` keys do. By default they pan. */
export function navigate(viewport, tool = {}) {
  const { canvas } = viewport;
  let drag = null;
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("pointerdown", (event) => {
    const main = event.button === 0 && !event.shiftKey && tool.gesture;
    drag = (main || (event.button === 2 ? windowing : panning)(viewport))(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    drag?.move(event);
    viewport.read(viewport.imagePoint(event));
  });
  canvas.addEventListener("pointerup", () => drag?.end?.());
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
  });
  canvas.addEventListener("pointerleave", () => viewport.read(null));
  canvas.addEventListener("wheel", wheeling(viewport), { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = keyAction(viewport, tool, event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function keyAction(viewport, tool, { key, shiftKey }) {
  if (key in ARROWS) {
    const [right, down] = ARROWS[key].map((sign) => sign * (shiftKey ? 24 : 4));
    return () => (tool.arrow ? tool.arrow(right, down) : viewport.pan(-right, -down));
  }
  return {
    PageUp: () => viewport.step(-1),
    PageDown: () => viewport.step(1),
    "+": () => viewport.zoom(ZOOM_STEP),
    "=": () => viewport.zoom(ZOOM_STEP),
    "-": () => viewport.zoom(1 / ZOOM_STEP),
    0: () => viewport.fit(),
    o: () => {
      viewport.outlineShown = !viewport.outlineShown;
      viewport.redraw();
    },
  }[key];
}

/** A touchpad sends many small steps where a wheel sends one, so they are added up. */
function wheeling(viewport) {
  let travelled = 0;
  return (event) => {
    event.preventDefault();
    if (event.ctrlKey || viewport.stack.notes.slices.length === 1) {
      viewport.zoom(ZOOM_STEP ** (-event.deltaY / 100), viewport.imagePoint(event));
      return;
    }
    travelled += event.deltaY;
    if (Math.abs(travelled) < WHEEL_STEP) return;
    viewport.step(Math.sign(travelled));
    travelled = 0;
  };
}

function relative(moved) {
  return (first) => {
    let last = first;
    return {
      move(event) {
        moved(event.clientX - last.clientX, event.clientY - last.clientY);
        last = event;
      },
    };
  };
}
