// The pictures of items, skills and menus, each on a square of 32.
import {drawWeapon} from "./figures.js";
import {box, glow, newPen, oval, placed, ring, shape} from "./pen.js";

/** @typedef {import("./pen.js").Pen} Pen */

/** @param {number} item @returns {(pen: Pen) => void} */
const weapon = (item) => (pen) => placed(pen, {x: 8.5, y: 23.5, scale: 34, angle: 0.78}, () => drawWeapon(pen, item));

/** @param {Pen} pen */
function coins(pen) {
  for (const [x, y] of [[20, 13], [13, 19]]) {
    oval(pen, "#b57d1c", x, y + 1.2, 9);
    oval(pen, "#f7cf62", x, y, 8.6);
    ring(pen, "#d9a032", 1.3, x, y, 5.6);
  }
}

/** By name.
 * @type {Record<string, (pen: Pen) => void>} */
const ICONS = {
  "Gold": coins,
  "Shop": coins,
  "Strike": weapon(102),
  "Wooden sword": weapon(101),
  "Iron sword": weapon(102),
  "Runed axe": weapon(103),
  "Potion"(pen) {
    shape(pen, "#cfe6f2", "M13 6h6v6a9 9 0 1 1-6 0z");
    shape(pen, "#ec4f63", "M8.7 18.5a7.6 7.6 0 1 0 14.6 0z");
    box(pen, "#a9743f", 12.5, 3, 7, 4.5, 1.5);
    oval(pen, "#fffa", 12.5, 22, 1.3, 2.2, -0.5);
  },
  "Pelt"(pen) {
    shape(pen, "#9a7455", "M16 3l4 5 8-1-4 7v5l4 8-8-2-4 5-4-5-8 2 4-8v-5L4 7l8 1z");
    oval(pen, "#c19c78", 16, 16, 4, 7);
  },
  "Bone"(pen) {
    shape(pen, "#ece6d3", "M9 23L23 9", 4.5);
    for (const [x, y] of [[6.5, 21.5], [10.5, 25.5], [21.5, 6.5], [25.5, 10.5]]) oval(pen, "#ece6d3", x, y, 3.3);
  },
  "Firebolt"(pen) {
    shape(pen, "#f4622e", "M17 2c1 7 9 10 9 18a10 9.5 0 0 1-20 0c0-4 2-6 4-9l2 4c3-3 4-8 5-13z");
    shape(pen, "#ffd55e", "M17 14c1 4 4 5 4 9a5 5 0 0 1-10 0c0-3 4-5 6-9z");
  },
  "Mend"(pen) {
    glow(pen, "#74dd8f", 16, 16, 16);
    shape(pen, "#9df5b2", "M16 8v16M8 16h16", 6);
  },
  "Bag"(pen) {
    shape(pen, "#8a5a33", "M11 9c0-7 10-7 10 0", 2.5);
    box(pen, "#b47a45", 5, 9, 22, 20, 6);
    box(pen, "#8a5a33", 5, 9, 22, 10, 5);
    box(pen, "#f5c866", 13.5, 16, 5, 6, 1.5);
  },
  "Quests"(pen) {
    box(pen, "#f0dfb4", 7, 5, 18, 22, 2);
    shape(pen, "#c9ab6d", "M6 5h20M6 27h20", 4);
    shape(pen, "#8a6a3b", "M11 12h10M11 16h10M11 20h6", 1.6);
  },
  "Travel"(pen) {
    oval(pen, "#28496b", 16, 16, 12);
    ring(pen, "#f5c866", 2, 16, 16, 12);
    shape(pen, "#ff7566", "M22.5 9.5L18.5 18.5L13.5 13.5z");
    shape(pen, "#edf1f5", "M9.5 22.5L18.5 18.5L13.5 13.5z");
  },
  "Guild"(pen) {
    shape(pen, "#4d86d6", "M16 3l11 4v9c0 7-6 11-11 13-5-2-11-6-11-13V7z");
    shape(pen, "#fbe3a4", "M16 23V10M11 15l5-5 5 5", 2.4);
  },
};

/** @param {string} name */
export function icon(name) {
  const pen = newPen(96, 96);
  pen.scale(3, 3);
  (ICONS[name] ?? ICONS.Bag)(pen);
  return pen.canvas;
}
