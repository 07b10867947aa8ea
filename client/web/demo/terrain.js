// The ground, and what stands on it, in tiles. The server knows only open tiles and walls; the rest is ornament.
import {box, chance, glow, newPen, oval, placed, ring, shape, TURN} from "./pen.js";
import {distance} from "./scene.js";

/** @typedef {import("./pen.js").Pen} Pen */
/** @typedef {import("./scene.js").ZoneMap} ZoneMap */

const MEADOW = {
  ground: [[78, 146, 74], [141, 192, 92]], blades: ["#4b8f49", "#a8d673"], road: "#d0b57c", paved: false,
  flowers: ["#fff8e7", "#ffd95a", "#f79ac0", "#b7a5ff"], leaves: ["#25613f", "#36834a", "#5aab57"], pines: 0.2,
  stone: ["#666f7a", "#a6aeb3"], light: "#8ff0ff", motes: "#fffbd0",
};
/** @type {Record<string, typeof MEADOW>} */
const THEMES = {
  Forest: {...MEADOW, ground: [[28, 72, 62], [66, 120, 76]], blades: ["#1f5243", "#5f9c62"], road: "#7d7350",
           flowers: ["#8fe3ff", "#ff8a6b"], leaves: ["#0f3532", "#195445", "#2f7a58"], pines: 0.75, motes: "#d8ff8a"},
  Ruins: {...MEADOW, ground: [[150, 122, 84], [206, 178, 122]], blades: ["#83783f", "#d9c98d"], road: "#e6d3a5",
          flowers: ["#f1e8d5"], leaves: ["#7a3f26", "#b0602c", "#dc9440"], stone: ["#7b6552", "#cdb99a"],
          light: "#ffc46b"},
  Lobby: {...MEADOW, ground: [[92, 78, 92], [134, 114, 116]], paved: true, stone: ["#4d4258", "#9b8ca3"],
          light: "#ffc46b"},
  Crypt: {...MEADOW, ground: [[32, 36, 54], [60, 66, 88]], paved: true, stone: ["#23263a", "#596080"],
          light: "#b48cff", motes: "#b9a2ff"},
};

const CHUNK = 8;
const MOST_CHUNKS = 64;
const TREE = {left: -1.5, top: -3, width: 3, height: 3.7};

/** Smooth, from 0 to 1.
 * @param {number} x @param {number} y */
function noise(x, y) {
  const [column, row] = [Math.floor(x), Math.floor(y)];
  const [u, v] = [x - column, y - row].map((t) => t * t * (3 - 2 * t));
  const along = (/** @type {number} */ r) => chance(column, r) * (1 - u) + chance(column + 1, r) * u;
  return along(row) * (1 - v) + along(row + 1) * v;
}

/** @param {Pen} pen @param {string[]} leaves @param {boolean} pine @param {number} seed */
function paintTree(pen, [dark, middle, bright], pine, seed) {
  oval(pen, "#06181a47", 0.2, 0.15, 1.05, 0.45);
  shape(pen, "#5d4030", "M-.24 .2Q-.1 -.2 -.12 -1H.12Q.1 -.2 .24 .2Q0 .3 -.24 .2");
  if (pine) {
    for (const [y, scale] of [[-0.35, 1], [-1.05, 0.8], [-1.7, 0.58]]) {
      placed(pen, {y, scale}, () => {
        shape(pen, dark, "M0 -1.5Q.4 -.6 1.05 0Q0 .42 -1.05 0Q-.4 -.6 0 -1.5");
        shape(pen, middle, "M0 -1.5Q.2 -.7 .35 0Q-.3 .12 -.98 -.06Q-.4 -.6 0 -1.5");
        shape(pen, bright, "M0 -1.5Q-.15 -.7 -.5 -.1L-.9 -.14Q-.4 -.6 0 -1.5");
      });
    }
    return;
  }
  [dark, middle, bright].forEach((color, layer) => {
    const [x, y, reach] = [-0.13 * layer, -1.45 - 0.2 * layer, 0.68 - 0.16 * layer];
    oval(pen, color, x, y, reach);
    for (let i = 0; i < 8; i++) {
      const size = (0.36 + 0.18 * chance(seed, i, layer)) * (1 - 0.24 * layer);
      const angle = (i * TURN) / 8 + seed;
      oval(pen, color, x + reach * Math.cos(angle), y + 0.8 * reach * Math.sin(angle), size);
    }
  });
}

export class Terrain {
  /** @type {Map<string, HTMLCanvasElement>} */
  #chunks = new Map();
  /** @type {import("./scene.js").Point[]} */
  #trail = [];

  /** @param {ZoneMap} map @param {number} pixels of a tile */
  constructor(map, pixels) {
    this.map = map;
    this.pixels = pixels;
    this.theme = THEMES[map.name] ?? MEADOW;
    this.#layRoads();
    this.trees = [0, 1, 2, 3].map((seed) => {
      const pen = newPen(Math.ceil(TREE.width * pixels), Math.ceil(TREE.height * pixels));
      pen.scale(pixels, pixels);
      pen.translate(-TREE.left, -TREE.top);
      paintTree(pen, this.theme.leaves, seed === 3, seed);
      return pen.canvas;
    });
  }

  /** @param {number} x @param {number} y */
  isWall(x, y) {
    return this.map.rows[y]?.[x] !== ".";
  }

  /** Outdoors, a wall that is two tiles thick is a wood.
   * @param {number} x @param {number} y */
  isWood(x, y) {
    const thick = (/** @type {number} */ dx) => (/** @type {number} */ dy) =>
      this.isWall(x + dx, y) && this.isWall(x, y + dy) && this.isWall(x + dx, y + dy);
    return !this.theme.paved && [-1, 1].some((dx) => [-1, 1].some(thick(dx)));
  }

  /** @param {Pen} pen @param {{left: number, top: number, right: number, bottom: number}} view */
  drawGround(pen, {left, top, right, bottom}) {
    for (let y = Math.floor(top / CHUNK) * CHUNK; y < bottom; y += CHUNK) {
      for (let x = Math.floor(left / CHUNK) * CHUNK; x < right; x += CHUNK) {
        const chunk = this.#chunks.get(`${x},${y}`) ?? this.#paintChunk(x, y);
        this.#chunks.delete(`${x},${y}`); // so that the first is the one longest unused
        this.#chunks.set(`${x},${y}`, chunk);
        pen.drawImage(chunk, x, y, CHUNK, CHUNK);
      }
    }
    for (const key of this.#chunks.keys()) if (this.#chunks.size > MOST_CHUNKS) this.#chunks.delete(key);
  }

  /** Whatever stands on one tile.
   * @param {Pen} pen @param {number} x @param {number} y */
  drawWall(pen, x, y) {
    if (this.isWood(x, y)) {
      const inside = this.map.rows[y]?.[x] !== undefined;
      if (!inside && (x + y) % 2) return;
      const tree = this.trees[chance(x, y, 1) < this.theme.pines ? 3 : Math.floor(3 * chance(x, y, 2))];
      const snap = (/** @type {number} */ tiles) => Math.round(tiles * this.pixels) / this.pixels;
      const foot = {x: x + 0.3 + 0.4 * chance(x, y, 3), y: y + 0.4 + 0.4 * chance(x, y, 4)};
      pen.drawImage(tree, snap(foot.x + TREE.left), snap(foot.y + TREE.top),
                    tree.width / this.pixels, tree.height / this.pixels);
    } else if (this.map.rows[y]?.[x]) {
      const [side, top] = this.theme.stone;
      box(pen, side, x, y - 0.6, 1, 1.6);
      placed(pen, {x, y}, () => shape(pen, "#0004", "M0 .7H1M.5 .4V.7M.2 .7V1M.8 .7V1", 0.04));
      box(pen, top, x + 0.02, y - 0.58, 0.96, 0.96, 0.08);
      box(pen, `rgb(255 255 255 / ${0.16 * chance(x, y)})`, x + 0.1, y - 0.5, 0.8, 0.76, 0.08);
      if (chance(x, y, 5) < 0.25)
        placed(pen, {x, y}, () => shape(pen, "#0003", "M.3 -.55L.45 -.25L.35 -.1L.5 .1", 0.04));
    }
  }

  /** @param {number} left @param {number} top */
  #paintChunk(left, top) {
    const pen = newPen(CHUNK * this.pixels, CHUNK * this.pixels);
    pen.scale(this.pixels, this.pixels);
    pen.translate(-left, -top);
    /** With a margin, for what reaches over from the next chunk.
     * @param {(x: number, y: number) => void} paint */
    const eachTile = (paint) => {
      for (let y = top - 1; y <= top + CHUNK; y++) for (let x = left - 1; x <= left + CHUNK; x++) paint(x, y);
    };
    const colors = newPen(CHUNK + 2, CHUNK + 2);
    eachTile((x, y) => box(colors, this.groundColor(x, y), x - left + 1, y - top + 1, 1, 1));
    pen.drawImage(colors.canvas, left - 1, top - 1, CHUNK + 2, CHUNK + 2);
    if (!this.theme.paved) this.#paintRoads(pen);
    eachTile((x, y) => (this.theme.paved ? this.#paintSlab(pen, x, y) : this.#paintGrowth(pen, x, y)));
    this.#paintPlaza(pen);
    eachTile((x, y) => this.isWall(x, y) && !this.isWood(x, y) && box(pen, "#06101a40", x + 0.2, y + 0.25, 1, 1));
    return pen.canvas;
  }

  /** @param {number} x @param {number} y */
  groundColor(x, y) {
    const [dark, bright] = this.theme.ground;
    const share = 0.65 * noise(x / 7, y / 7) + 0.35 * noise(x / 2.3, y / 2.3);
    const shade = this.map.rows[y]?.[x] ? 1 : this.theme.paved ? 0.15 : 0.6;
    return `rgb(${dark.map((value, i) => Math.round((value + (bright[i] - value) * share) * shade))})`;
  }

  /** Four roads lead from the entry point, until they meet a wall. */
  #layRoads() {
    for (let road = 0; road < 4; road++) {
      let {x, y} = this.map.entry;
      for (let step = 0; step < 110 && !this.isWall(Math.floor(x), Math.floor(y)); step++) {
        this.#trail.push({x, y});
        const angle = (road * TURN) / 4 + 0.5 * Math.sin(step / 11 + 2 * road + 4 * (this.map.zone - 1));
        [x, y] = [x + 0.3 * Math.cos(angle), y + 0.3 * Math.sin(angle)];
      }
    }
  }

  /** @param {Pen} pen */
  #paintRoads(pen) {
    for (const [alpha, width] of /** @type {[string, number][]} */ ([["1c", 1.05], ["70", 0.68]]))
      this.#trail.forEach(({x, y}, i) => oval(pen, this.theme.road + alpha, x, y, width + 0.16 * chance(i, 0)));
  }

  /** @param {Pen} pen @param {number} x @param {number} y */
  #paintGrowth(pen, x, y) {
    const {blades, flowers, stone} = this.theme;
    const onRoad = this.#trail.some((point) => distance(point, {x: x + 0.5, y: y + 0.5}) < 1.2);
    const blooms = noise(x / 3.5 + 40, y / 3.5) > 0.68;
    for (let i = 0; i < 4; i++) {
      const luck = chance(x, y, 10 + i);
      const place = {x: x + chance(x, y, 20 + i), y: y + chance(x, y, 30 + i), scale: 0.7 + 0.6 * chance(x, y, i)};
      placed(pen, place, () => {
        if (onRoad) {
          if (luck < 0.3) oval(pen, "#5c472b33", 0, 0, 0.07, 0.045);
        } else if (luck < 0.005) {
          oval(pen, "#0003", 0.04, 0.05, 0.26, 0.12);
          shape(pen, stone[0], "M-.22 .06L-.15 -.14L.08 -.19L.23 -.03L.18 .09Z");
          shape(pen, stone[1], "M-.2 0L-.15 -.14L.08 -.19L.13 -.05Z");
        } else if (luck < (blooms ? 0.4 : 0.02)) {
          shape(pen, blades[0], "M0 0V.16", 0.03);
          const color = flowers[Math.floor(chance(x >> 2, y >> 2, i & 1) * flowers.length)];
          for (let petal = 0; petal < TURN; petal += TURN / 5)
            oval(pen, color, 0.055 * Math.cos(petal), 0.05 * Math.sin(petal), 0.042);
          oval(pen, "#e9a52f", 0, 0, 0.03);
        } else if (luck > 0.68) {
          shape(pen, blades[i % 2], "M-.07 0L-.12 -.12M0 0V-.18M.07 0L.13 -.11", 0.035);
        }
      });
    }
  }

  /** @param {Pen} pen @param {number} x @param {number} y */
  #paintSlab(pen, x, y) {
    if (this.isWall(x, y)) return;
    box(pen, "#0003", x, y, 1, 1);
    box(pen, `rgb(255 255 255 / ${0.05 + 0.07 * chance(x, y)})`, x + 0.03, y + 0.03, 0.94, 0.94, 0.09);
    if (chance(x, y, 1) < 0.1) placed(pen, {x, y}, () => shape(pen, "#0004", "M.1 .3L.4 .45L.5 .7L.8 .85", 0.03));
  }

  /** @param {Pen} pen */
  #paintPlaza(pen) {
    const {stone, light} = this.theme;
    placed(pen, this.map.entry, () => {
      oval(pen, "#0002", 0.05, 0.12, 3.2);
      oval(pen, stone[0], 0, 0, 3.08);
      for (const [radius, count] of [[2.7, 20], [2.06, 15], [1.42, 10]]) {
        for (let i = 0; i < count; i++) {
          pen.beginPath();
          pen.arc(0, 0, radius, (i * TURN) / count + 0.03 / radius, ((i + 1) * TURN) / count - 0.03 / radius);
          Object.assign(pen, {lineWidth: 0.58, lineCap: "butt", strokeStyle: stone[1]});
          pen.globalAlpha = 0.6 + 0.4 * chance(i, count);
          pen.stroke();
        }
      }
      pen.globalAlpha = 1;
      oval(pen, "#1c2b3d", 0, 0, 1.05);
      glow(pen, light, 0, 0, 2.4, "70");
      ring(pen, light, 0.05, 0, 0, 0.9);
      shape(pen, light, "M0 .55V-.55M-.4 -.12L0 -.55L.4 -.12", 0.12);
    });
  }
}
