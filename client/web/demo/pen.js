// The few strokes that every picture of the demo is made of. The caller's transform sets the unit.

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {string | CanvasGradient} Paint */

export const TURN = 2 * Math.PI;

/** @param {HTMLCanvasElement} canvas */
export const penOf = (canvas) => /** @type {Pen} */ (canvas.getContext("2d"));

/** @param {number} width @param {number} height */
export const newPen = (width, height) => penOf(Object.assign(document.createElement("canvas"), {width, height}));

/** From 0 up to 1, and always the same for the same integers.
 * @param {number} x @param {number} y */
export function chance(x, y, salt = 0) {
  let bits = Math.imul(x, 374761393) ^ Math.imul(y, 668265263) ^ Math.imul(salt + 1, 1442695041);
  bits = Math.imul(bits ^ (bits >>> 13), 1274126177);
  return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
}

/** @param {Pen} pen @param {Paint} paint @param {number} x @param {number} y @param {number} rx */
export function oval(pen, paint, x, y, rx, ry = rx, tilt = 0) {
  pen.fillStyle = paint;
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, tilt, 0, TURN);
  pen.fill();
}

/** @param {Pen} pen @param {Paint} paint @param {number} width
 * @param {number} x @param {number} y @param {number} rx */
export function ring(pen, paint, width, x, y, rx, ry = rx) {
  pen.strokeStyle = paint;
  pen.lineWidth = width;
  pen.beginPath();
  pen.ellipse(x, y, rx, ry, 0, 0, TURN);
  pen.stroke();
}

/** @param {Pen} pen @param {Paint} paint @param {number} x @param {number} y @param {number} w @param {number} h */
export function box(pen, paint, x, y, w, h, radius = 0) {
  pen.fillStyle = paint;
  pen.beginPath();
  /** @type {any} */ (pen).roundRect(x, y, w, h, radius); // which is newer than Debian's tsc
  pen.fill();
}

/** @type {Map<string, Path2D>} */
const paths = new Map();

/** Fills an SVG path, or with a `width` strokes it. Paths are kept, so `path` must be a constant.
 * @param {Pen} pen @param {Paint} paint @param {string} path */
export function shape(pen, paint, path, width = 0) {
  const parsed = paths.get(path) ?? new Path2D(path);
  paths.set(path, parsed);
  pen.fillStyle = pen.strokeStyle = paint;
  pen.lineCap = pen.lineJoin = "round";
  pen.lineWidth = width;
  if (width) pen.stroke(parsed);
  else pen.fill(parsed);
}

/** @param {Pen} pen @param {string} color as #rrggbb @param {number} x @param {number} y @param {number} radius */
export function glow(pen, color, x, y, radius, alpha = "99") {
  const paint = pen.createRadialGradient(x, y, 0, x, y, radius);
  paint.addColorStop(0, color + alpha);
  paint.addColorStop(1, `${color}00`);
  oval(pen, paint, x, y, radius);
}

/** Draws with the origin at x, y.
 * @param {Pen} pen @param {{x?: number, y?: number, scale?: number, angle?: number}} place @param {() => void} draw */
export function placed(pen, {x = 0, y = 0, scale = 1, angle = 0}, draw) {
  pen.save();
  pen.translate(x, y);
  pen.scale(scale, scale);
  pen.rotate(angle);
  draw();
  pen.restore();
}
