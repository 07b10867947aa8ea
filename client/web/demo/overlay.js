// What is drawn above the figures: effects, names, health and speech.
import {lookOf} from "./figures.js";
import {box, glow, oval, placed, ring, shape, TURN} from "./pen.js";

/** @typedef {import("./pen.js").Pen} Pen */
/** @typedef {import("./scene.js").Scene} Scene */
/** @typedef {import("./scene.js").Effect} Effect */

// Text is drawn in a unit of its own, since browsers round or refuse fonts of less than a pixel.
const TEXT_SCALE = 1 / 44;
const SPEECH_CHARACTERS = 42;

/** @param {Pen} pen @param {string} text @param {string} color @param {number} size @param {number} y */
function write(pen, text, color, size, y) {
  Object.assign(pen, {font: `bold ${size}px system-ui, sans-serif`, textAlign: "center", lineJoin: "round"});
  Object.assign(pen, {fillStyle: color, strokeStyle: "#0b1420cc", lineWidth: 3});
  pen.strokeText(text, 0, y);
  pen.fillText(text, 0, y);
}

/** `age` runs from 0 to 1.
 * @type {Record<Effect["kind"], [number, (pen: Pen, effect: Effect, age: number) => void]>} */
const EFFECTS = {
  text: [1100, (pen, {text = "", color}, age) =>
    placed(pen, {x: 0.5 * age, y: -1.3 - 1.2 * Math.sqrt(age), scale: TEXT_SCALE}, () =>
      write(pen, text, color, 17, 0))],
  mark: [500, (pen, {color}, age) => ring(pen, color, 0.06, 0, 0, 0.15 + 0.45 * age, 0.08 + 0.24 * age)],
  slash: [240, (pen, {color}, age) =>
    placed(pen, {y: -0.45, angle: 1.6 * age - 0.6}, () => shape(pen, color, "M-.5 -.5Q.7 -.6 .45 .55Q.4 -.3 -.5 -.5"))],
  bolt: [320, (pen, {at, from = at, color}, age) => {
    for (let spark = 5; spark >= 0; spark--) {
      const rest = Math.min(1, Math.max(0, 1 - 1.3 * age + 0.045 * spark));
      const [x, y] = [(from.x - at.x) * rest, (from.y - at.y) * rest - 0.55];
      glow(pen, spark ? color : "#fff3c4", x, y, 0.42 - 0.05 * spark, "ff");
    }
  }],
  glow: [900, (pen, {color}, age) => {
    glow(pen, color, 0, -0.6, 1.1);
    for (let i = 0; i < 7; i++) oval(pen, color, 0.5 * Math.cos(i + 5 * age), -1.5 * age - 0.1 * i, 0.055);
  }],
  puff: [550, (pen, {color}, age) => {
    for (let angle = 0; angle < TURN; angle += TURN / 7)
      oval(pen, color, 0.7 * age * Math.cos(angle), 0.5 * age * Math.sin(angle) - 0.35, 0.24 * (1 - age));
  }],
};

/** @param {Pen} pen @param {Scene} scene @param {number} timeMs */
export function drawEffects(pen, scene, timeMs) {
  scene.effects = scene.effects.filter(({kind, bornMs}) => timeMs - bornMs < EFFECTS[kind][0]);
  for (const effect of scene.effects) {
    const [lifeMs, draw] = EFFECTS[effect.kind];
    const age = Math.max(0, timeMs - effect.bornMs) / lifeMs;
    placed(pen, {x: effect.at.x, y: effect.at.y}, () => {
      pen.globalAlpha = Math.min(1, 3 * (1 - age));
      draw(pen, effect, age);
    });
  }
}

/** @param {Pen} pen @param {string} whole */
function drawSpeech(pen, whole) {
  const characters = [...whole];
  const text = characters.length > SPEECH_CHARACTERS ? `${characters.slice(0, SPEECH_CHARACTERS).join("")}…` : whole;
  pen.font = "13px system-ui, sans-serif";
  const width = Math.min(pen.measureText(text).width, 320) + 20;
  box(pen, "#fffdf6", -width / 2, -54, width, 26, 11);
  shape(pen, "#fffdf6", "M-6 -29L0 -22L6 -29Z");
  pen.fillStyle = "#202a38";
  pen.fillText(text, 0, -36.5, 320);
}

/** @param {Pen} pen @param {Scene} scene @param {import("./scene.js").Being} being @param {number} timeMs */
export function drawLabel(pen, scene, being, timeMs) {
  placed(pen, {x: being.x, y: being.y - lookOf(being).height, scale: TEXT_SCALE}, () => {
    const showsHealth = being.health < being.mostHealth || being === scene.target;
    const color = being === scene.self ? "#ffdf8e" : being.role ? "#fff" : "#ffc3b5";
    write(pen, being.name, color, being.role ? 12 : 11, showsHealth ? -10 : -2);
    if (showsHealth) {
      box(pen, "#0b1420cc", -21, -6, 42, 7, 3.5);
      box(pen, being.role ? "#74dd8f" : "#f4665a", -20, -5, (40 * being.health) / being.mostHealth, 5, 2.5);
    }
    if (timeMs < being.speech.untilMs) drawSpeech(pen, being.speech.text);
  });
}
