// Lines drawn over a picture, in the canvas's own pixels.

/** With a dark edge, so that it shows on bright tissue too. */
export function strokeLine(context, points, colour, closed) {
  context.beginPath();
  for (const point of [points[0], ...points]) context.lineTo(...point);
  if (closed) context.closePath();
  Object.assign(context, { lineCap: "round", lineJoin: "round" });
  Object.assign(context, { strokeStyle: "#0006", lineWidth: 3 }).stroke();
  Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 }).stroke();
}

/** Its arms run between the two `reaches`, so that it hides nothing at its centre. */
export function crosshair(context, [x, y], colour, reaches) {
  for (const turn of [0, 0.5, 1, 1.5]) {
    const at = (far) => [x + far * Math.cos(turn * Math.PI), y + far * Math.sin(turn * Math.PI)];
    strokeLine(context, reaches.map(at), colour, false);
  }
}
