// Panning and zooming a surface, by pointer and by keyboard.
//
// A gesture takes the pointer event that began a drag, and gives `{ move, end }` or nothing.

const ZOOM_STEP = 1.25;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * `habits` has `hover(point)`, and may have more `keys` by name. Its `gesture(event)`,
 * `arrow(right, down)` and `wheel(event)` take the place of panning and zooming.
 */
export function steer(surface, habits) {
  const { canvas } = surface;
  const { gesture = panning(surface), wheel = zooming(surface), hover } = habits;
  const arrow = habits.arrow ?? ((right, down) => surface.pan(-right, -down));
  const keys = {
    "+": () => surface.zoom(ZOOM_STEP),
    "=": () => surface.zoom(ZOOM_STEP),
    "-": () => surface.zoom(1 / ZOOM_STEP),
    0: () => surface.fit(),
    ...habits.keys,
  };
  let drag = null;
  const listeners = {
    contextmenu: (event) => event.preventDefault(),
    pointerdown(event) {
      drag = gesture(event);
      canvas.setPointerCapture(event.pointerId);
    },
    pointermove(event) {
      drag?.move(event);
      hover(surface.pointUnder(event));
    },
    pointerup: () => drag?.end?.(),
    lostpointercapture() {
      drag = null;
    },
    pointerleave: () => hover(null),
    wheel(event) {
      event.preventDefault();
      wheel(event);
    },
    keydown(event) {
      const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
      if (ctrlKey || metaKey || altKey || !(key in ARROWS || key in keys)) return;
      event.preventDefault();
      if (key in keys) keys[key]();
      else arrow(...ARROWS[key].map((sign) => sign * (shiftKey ? 24 : 4)));
    },
  };
  for (const [kind, listener] of Object.entries(listeners)) {
    canvas.addEventListener(kind, listener, { passive: false });
  }
}

export function panning(surface) {
  return dragging((right, down) => surface.pan(right, down));
}

export function zooming(surface) {
  return (event) => surface.zoom(ZOOM_STEP ** (-event.deltaY / 100), surface.pointUnder(event));
}

/** A gesture that tells `moved` each step in screen pixels. */
export function dragging(moved) {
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
