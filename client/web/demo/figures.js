// Heroes and monsters. Each is drawn facing right, in tiles, with its feet at the origin.
import {box, chance, glow, oval, placed, shape} from "./pen.js";

/** @typedef {import("./pen.js").Pen} Pen */
/** @typedef {import("./scene.js").Being} Being */
/** `step` swings from -1 to 1 in a walk, and `blow` from 0 to 1 and back in an attack.
 * @typedef {{being: Being, step: number, blow: number, timeMs: number}} Pose */

const SKINS = ["#ffd9b8", "#f0be94", "#c98e62", "#8f5d3d"];
const HAIRS = ["#3a2a22", "#7b4a26", "#e8c061", "#b9482b", "#e4e4ea"];
const BONE = "#ece6d3";
const STRIKE_MS = 260;
const HURT_MS = 200;

/** @param {Pen} pen @param {number} item */
export function drawWeapon(pen, item) {
  if (item === 103) {
    shape(pen, "#7a5233", "M0 .12V-.66", 0.07);
    shape(pen, "#a9ecff", "M0 -.6L.24 -.74Q.38 -.5 .24 -.26L0 -.42L-.16 -.36V-.66Z");
  } else {
    shape(pen, item === 101 ? "#d9a866" : "#e3ebf2", "M-.055 -.1V-.6L0 -.72L.055 -.6V-.1Z");
    shape(pen, "#6b4526", "M0 .1V-.08", 0.07);
    shape(pen, "#e9b949", "M-.13 -.09H.13", 0.06);
  }
}

/** @param {Pen} pen @param {Pose} pose */
function drawHero(pen, {being, step, blow}) {
  const seed = Number(being.role.slice(-9));
  const hue = Math.floor(360 * chance(seed, 1));
  const skin = SKINS[Math.floor(SKINS.length * chance(seed, 2))];
  const hair = HAIRS[Math.floor(HAIRS.length * chance(seed, 3))];
  placed(pen, {y: -0.78, angle: 0.3 * being.pace + 0.06 * step}, () =>
    shape(pen, `hsl(${hue} 55% 30%)`, "M-.18 0H.1L.1 .62Q-.15 .7 -.38 .6Z"));
  for (const side of [-1, 1]) box(pen, "#43302a", 0.1 * side - 0.075 + 0.12 * step * side, -0.28, 0.16, 0.29, 0.06);
  shape(pen, `hsl(${hue} 62% 54%)`, "M-.17 -.78H.17Q.26 -.5 .25 -.22Q0 -.15 -.25 -.22Q-.26 -.5 -.17 -.78");
  box(pen, "#523626", -0.24, -0.42, 0.48, 0.08);
  box(pen, "#f5c866", 0.02, -0.43, 0.1, 0.1, 0.02);
  oval(pen, skin, 0.02, -0.98, 0.27, 0.255);
  shape(pen, hair, "M.3 -1.02Q.28 -1.3 0 -1.29Q-.32 -1.28 -.29 -.94Q-.27 -.8 -.17 -.78L-.1 -1.03Q.1 -1.04 .17 -1.12Z");
  if (chance(seed, 4) < 0.4) {
    shape(pen, BONE, "M-.2 -1.12Q-.46 -1.16 -.38 -1.46Q-.3 -1.28 -.14 -1.26");
    shape(pen, BONE, "M.22 -1.12Q.46 -1.16 .4 -1.46Q.3 -1.28 .14 -1.26");
    shape(pen, "#aeb9c4", "M-.29 -1.07Q-.26 -1.34 .01 -1.34Q.28 -1.34 .31 -1.07Z");
    shape(pen, "#77838f", "M-.28 -1.08H.3", 0.06);
  }
  for (const x of [0.05, 0.19]) oval(pen, "#2a1d1a", x, -0.95, 0.028, 0.042);
  placed(pen, {x: 0.25 - 0.05 * step + 0.15 * blow, y: -0.5, angle: 0.45 + 1.5 * blow}, () => {
    if (being.weapon) drawWeapon(pen, being.weapon);
    oval(pen, skin, 0, 0, 0.075);
  });
  oval(pen, skin, -0.22 + 0.08 * step, -0.48, 0.075);
}

/** @param {Pen} pen @param {Pose} pose */
function drawRat(pen, {step, timeMs}) {
  placed(pen, {x: -0.3, y: -0.16, angle: 0.2 * Math.sin(timeMs / 220)}, () =>
    shape(pen, "#e9a3a0", "M0 0Q-.25 .1 -.32 -.1T-.52 -.24", 0.05));
  for (const side of [-1, 1]) oval(pen, "#e9a3a0", 0.17 * side + 0.07 * step * side, -0.02, 0.08, 0.04);
  oval(pen, "#71625d", 0, -0.23, 0.37, 0.22);
  oval(pen, "#8c7c74", -0.03, -0.3, 0.27, 0.13);
  shape(pen, "#8c7c74", "M.15 -.42Q.42 -.44 .6 -.2Q.4 -.08 .15 -.14Z");
  oval(pen, "#71625d", 0.22, -0.46, 0.11);
  oval(pen, "#e9a3a0", 0.23, -0.46, 0.065);
  oval(pen, "#e9a3a0", 0.6, -0.2, 0.04);
  oval(pen, "#2b0c0c", 0.4, -0.29, 0.033);
}

/** @param {Pen} pen @param {Pose} pose */
function drawWolf(pen, {step}) {
  for (const [x, side] of [[-0.36, 1], [-0.24, -1], [0.2, -1], [0.32, 1]])
    placed(pen, {x, y: -0.36, angle: 0.5 * step * side}, () =>
      shape(pen, side > 0 ? "#79869a" : "#566174", "M0 0V.32", 0.11));
  shape(pen, "#566174", "M-.4 -.62Q-.8 -.72 -.92 -.36Q-.6 -.36 -.4 -.46Z");
  oval(pen, "#79869a", 0, -0.5, 0.5, 0.23);
  oval(pen, "#d3dae3", 0.34, -0.48, 0.18, 0.22);
  shape(pen, "#8f9caf", "M.2 -.62L.28 -1.08L.42 -.9L.52 -1.06L.6 -.82L.86 -.72L.82 -.58L.46 -.52Z");
  oval(pen, "#20242e", 0.85, -0.7, 0.045);
  oval(pen, "#ffd54a", 0.57, -0.77, 0.045, 0.03, 0.4);
}

/** @param {Pen} pen @param {string} eyes */
function drawSkull(pen, eyes) {
  oval(pen, BONE, 0.02, -1.04, 0.24, 0.22);
  box(pen, BONE, -0.08, -0.92, 0.26, 0.15, 0.04);
  for (const x of [-0.02, 0.16]) {
    oval(pen, "#1d1a26", x, -1.03, 0.062);
    oval(pen, eyes, x, -1.03, 0.027);
  }
}

/** @param {Pen} pen @param {Pose} pose */
function drawSkeleton(pen, {step, blow}) {
  for (const side of [-1, 1])
    placed(pen, {x: 0.08 * side, y: -0.36, angle: 0.45 * step * side}, () => shape(pen, BONE, "M0 0V.33H.07", 0.07));
  oval(pen, "#3a3340", 0, -0.58, 0.21, 0.24);
  shape(pen, BONE, "M0 -.8V-.38M-.18 -.7H.18M-.16 -.59H.16M-.11 -.48H.11M-.1 -.36H.1M.18 -.7L.4 -.58", 0.06);
  drawSkull(pen, "#ff6b57");
  placed(pen, {x: 0.36 + 0.1 * blow, y: -0.58}, () => {
    shape(pen, "#ffffffaa", "M-.04 -.4V.4", 0.015);
    shape(pen, "#6b4526", "M-.04 -.4Q.28 0 -.04 .4", 0.06);
  });
}

/** @param {Pen} pen @param {Pose} pose */
function drawLich(pen, {timeMs}) {
  placed(pen, {y: -0.12 + 0.07 * Math.sin(timeMs / 400), scale: 1.4}, () => {
    glow(pen, "#a070ff", 0, -0.6, 1, "66");
    shape(pen, "#40296e", "M0 -1.38Q.36 -1.3 .3 -.8L.4 0L.2 -.1L0 .02L-.2 -.1L-.42 0L-.3 -.8Q-.34 -1.3 0 -1.38");
    drawSkull(pen, "#7df3ff");
    shape(pen, "#f5c866", "M-.2 -1.18L-.24 -1.44L-.08 -1.32L.03 -1.5L.13 -1.32L.28 -1.44L.24 -1.18Z");
    shape(pen, "#8a7aa8", "M.48 0V-1.15", 0.05);
    glow(pen, "#7df3ff", 0.48, -1.24, 0.26, "ff");
  });
}

/** By name. One that a designer adds is a rat until it has a picture here.
 * @type {Record<string, {draw: (pen: Pen, pose: Pose) => void, height: number}>} */
const MONSTERS = {
  "Rat": {draw: drawRat, height: 0.65},
  "Wolf": {draw: drawWolf, height: 1.1},
  "Skeleton": {draw: drawSkeleton, height: 1.3},
  "Crypt guard": {draw: drawSkeleton, height: 1.3},
  "Lich": {draw: drawLich, height: 2.3},
};

/** @param {Being} being */
export const lookOf = (being) => (being.role ? {draw: drawHero, height: 1.45} : MONSTERS[being.name] ?? MONSTERS.Rat);

/** @param {Pen} pen @param {Being} being @param {number} timeMs */
export function drawBeing(pen, being, timeMs) {
  const pulse = (/** @type {number} */ share) => (share >= 0 && share < 1 ? Math.sin(Math.PI * share) : 0);
  const step = Math.sin(being.stride * 3.6) * being.pace;
  const blow = pulse((timeMs - being.struckMs) / STRIKE_MS);
  const hurt = pulse((timeMs - being.hurtMs) / HURT_MS);
  placed(pen, {x: being.x, y: being.y}, () => {
    oval(pen, "#06101a4d", 0, 0, 0.4, 0.15);
    pen.scale(being.facing, 1 + 0.015 * Math.sin(timeMs / 380 + being.entity) - 0.12 * hurt);
    pen.translate(0.25 * blow - 0.08 * hurt, -0.06 * Math.abs(step));
    if (being.dead) {
      pen.globalAlpha = 0.6;
      pen.rotate(-1.45);
    }
    lookOf(being).draw(pen, {being, step, blow, timeMs});
  });
}
