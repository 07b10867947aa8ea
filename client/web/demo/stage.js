// The canvases: the camera, and the order in which one frame is drawn.
import {drawBeing, lookOf} from "./figures.js";
import {drawEffects, drawLabel} from "./overlay.js";
import {canvasById} from "./page.js";
import {box, chance, newPen, oval, penOf, placed, ring} from "./pen.js";
import {distance} from "./scene.js";
import {Terrain} from "./terrain.js";

/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./scene.js").Point} Point */
/** @typedef {{left: number, top: number, right: number, bottom: number}} View */

const DIAGONAL_TILES = 36; // so that nothing enters sight on the screen
const LEAST_TILE_PIXELS = 34;

export class Stage {
  #canvas = canvasById("stage");
  #pen = penOf(this.#canvas);
  #minimap = penOf(canvasById("minimap"));
  #chart = newPen(1, 1);
  /** @type {Terrain | undefined} */
  #terrain;
  #camera = {x: 0, y: 0};
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
  }

  /** The place under the pointer, on either canvas.
   * @param {MouseEvent} event @returns {Point} */
  pointAt({target, offsetX, offsetY}) {
    if (target === this.#minimap.canvas) {
      const tiles = this.#chart.canvas.width / this.#minimap.canvas.clientWidth;
      return {x: offsetX * tiles, y: offsetY * tiles};
    }
    const {clientWidth, clientHeight, width} = this.#canvas;
    const tiles = width / clientWidth / (this.#terrain?.pixels ?? 1);
    return {
      x: this.#camera.x + (offsetX - clientWidth / 2) * tiles,
      y: this.#camera.y + (offsetY - clientHeight / 2) * tiles,
    };
  }

  /** @param {Point} point */
  beingAt(point) {
    return this.#scene.nearest(point, (being) => {
      const middle = {x: being.x, y: being.y - lookOf(being).height / 2};
      return being !== this.#scene.self && distance(middle, point) < (being.role ? 0.55 : 0.95);
    });
  }

  /** @param {number} timeMs */
  draw(timeMs) {
    const {map, self} = this.#scene;
    if (!map || !self) return; // the last frame stays, until the next zone is known
    const terrain = this.#fit(map);
    const {width, height} = this.#canvas;
    const {pixels} = terrain;
    this.#camera = {x: self.x, y: self.y - 0.5};
    // On whole pixels, or seams would show between the ground's chunks.
    const [x, y] = [Math.round(width / 2 - self.x * pixels), Math.round(height / 2 - this.#camera.y * pixels)];
    const view = {left: -x / pixels, top: -y / pixels, right: (width - x) / pixels, bottom: (height - y) / pixels};
    this.#pen.setTransform(pixels, 0, 0, pixels, x, y);
    terrain.drawGround(this.#pen, view);
    this.#drawMarks(terrain, timeMs);
    const beings = [...this.#scene.beings.values()]
      .filter(({x, y}) => x > view.left - 2 && x < view.right + 2 && y > view.top - 1 && y < view.bottom + 3)
      .sort((a, b) => a.y - b.y);
    this.#drawStanding(terrain, view, beings, timeMs);
    this.#drawMotes(terrain, view, timeMs);
    for (const being of beings) drawLabel(this.#pen, this.#scene, being, timeMs);
    drawEffects(this.#pen, this.#scene, timeMs);
    this.#drawMinimap(terrain);
  }

  /** @param {import("./scene.js").ZoneMap} map */
  #fit(map) {
    const density = Math.min(devicePixelRatio, 2);
    const [width, height] = [innerWidth, innerHeight].map((size) => Math.round(size * density));
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, {width, height});
    const pixels = Math.round(Math.max(LEAST_TILE_PIXELS * density, Math.hypot(width, height) / DIAGONAL_TILES));
    if (this.#terrain?.map === map && this.#terrain.pixels === pixels) return this.#terrain;

    const terrain = (this.#terrain = new Terrain(map, pixels));
    const [columns, rows] = [map.rows[0]?.length ?? 1, map.rows.length || 1];
    this.#chart = newPen(columns, rows);
    this.#minimap.canvas.height = Math.ceil((this.#minimap.canvas.width * rows) / columns);
    for (let y = 0; y < rows; y++)
      for (let x = 0; x < columns; x++)
        box(this.#chart, terrain.isWall(x, y) ? "#16222e" : terrain.groundColor(x, y), x, y, 1, 1);
    return terrain;
  }

  /** The edge of the safe ground, and rings under the hero and its target.
   * @param {Terrain} terrain @param {number} timeMs */
  #drawMarks({map, theme}, timeMs) {
    const pen = this.#pen;
    const {self, target, safeRadius} = this.#scene;
    placed(pen, {...map.entry, angle: timeMs / 60000}, () => {
      pen.setLineDash([0.3, 0.4]);
      pen.lineCap = "round";
      ring(pen, `${theme.light}90`, 0.07, 0, 0, safeRadius);
    });
    if (self) ring(pen, "#ffdf8ecc", 0.05, self.x, self.y, 0.5, 0.22);
    if (target) ring(pen, "#ff5a4d", 0.07, target.x, target.y, 0.66 + 0.04 * Math.sin(timeMs / 120), 0.3);
  }

  /** Row by row, so that what is nearer hides what is behind it.
   * @param {Terrain} terrain @param {View} view @param {import("./scene.js").Being[]} beings @param {number} timeMs */
  #drawStanding(terrain, view, beings, timeMs) {
    let next = 0;
    for (let y = Math.floor(view.top) - 1; y < view.bottom + 3; y++) {
      for (let x = Math.floor(view.left) - 2; x < view.right + 1; x++)
        if (terrain.isWall(x, y)) terrain.drawWall(this.#pen, x, y);
      for (; next < beings.length && beings[next].y < y + 1; next++) drawBeing(this.#pen, beings[next], timeMs);
    }
  }

  /** @param {Terrain} terrain @param {View} view @param {number} timeMs */
  #drawMotes({theme}, {left, top, right, bottom}, timeMs) {
    const CELL = 5;
    for (let row = Math.floor(top / CELL) - 1; row * CELL < bottom; row++) {
      for (let column = Math.floor(left / CELL) - 1; column * CELL < right; column++) {
        const phase = timeMs / 2600 + 50 * chance(column, row);
        const x = (column + chance(column, row, 1)) * CELL + Math.sin(phase);
        const y = (row + chance(column, row, 2)) * CELL + 0.6 * Math.cos(1.3 * phase);
        this.#pen.globalAlpha = Math.max(0, Math.sin(2 * phase));
        oval(this.#pen, `${theme.motes}30`, x, y, 0.14);
        oval(this.#pen, theme.motes, x, y, 0.045);
      }
    }
    this.#pen.globalAlpha = 1;
  }

  /** @param {Terrain} terrain */
  #drawMinimap({map, theme}) {
    const pen = this.#minimap;
    const {self, beings, safeRadius} = this.#scene;
    const dot = this.#chart.canvas.width / 64;
    placed(pen, {scale: pen.canvas.width / this.#chart.canvas.width}, () => {
      pen.imageSmoothingEnabled = false;
      pen.drawImage(this.#chart.canvas, 0, 0);
      oval(pen, `${theme.light}40`, map.entry.x, map.entry.y, safeRadius);
      for (const {role, x, y} of beings.values()) oval(pen, role ? "#fff" : "#e5342b", x, y, 0.9 * dot);
      if (!self) return;
      oval(pen, "#101823", self.x, self.y, 2 * dot);
      oval(pen, "#ffd45e", self.x, self.y, 1.4 * dot);
    });
  }
}

/** @param {import("./scene.js").Being} being */
export function drawPortrait(being) {
  const pen = penOf(canvasById("portrait"));
  pen.clearRect(0, 0, pen.canvas.width, pen.canvas.height);
  placed(pen, {x: 54, y: 148, scale: 96}, () => lookOf(being).draw(pen, {being, step: 0, blow: 0, timeMs: 0}));
}
