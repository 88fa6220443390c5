// Numbers, sizes and times in words.

/** To this many significant digits, though no whole digit is ever rounded away. */
export function number(value, digits = 3) {
  const whole = Math.abs(value) >= 10 ** digits;
  const options = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", options);
}

export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Never 0% or 100% by rounding, which would claim a certainty that is not there. */
export function percent(share) {
  if (share < 0.01) return "<1%";
  return share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function extent({ box: [x0, y0, x1, y1], spacing_mm }) {
  const [width, height] = [x1 - x0, y1 - y0].map((side) => side * (spacing_mm ?? 1));
  const digits = Math.max(width, height) < 100 ? 2 : 3;
  return `${number(width, digits)} × ${number(height, digits)} ${spacing_mm ? "mm" : "px"}`;
}

export function area({ area_mm2, area_px }) {
  return area_mm2 ? `${number(area_mm2)} mm²` : `${number(area_px)} px²`;
}

export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
