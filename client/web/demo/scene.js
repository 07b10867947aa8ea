// What the role sees, as view.Update tells it, and smoothed for drawing.

/** @typedef {{x: number, y: number}} Point */
/** @typedef {{zone: number, name: string, rows: string[], entry: Point}} ZoneMap */
/** @typedef {{kind: "text" | "mark" | "slash" | "bolt" | "glow" | "puff", at: Point, bornMs: number, color: string,
 *             text?: string, from?: Point}} Effect */

const EASE_MS = 55;
const LEAP_TILES = 8; // further than this is no walk, and is not smoothed
const MOST_EFFECTS = 200;

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Being {
  name = "";
  health = 0;
  mostHealth = 0;
  weapon = 0;
  facing = 1;
  pace = 0; // from 0, standing, to 1
  stride = 0; // tiles walked
  struckMs = -Infinity;
  hurtMs = -Infinity;
  speech = {text: "", untilMs: 0};

  /** @param {{entity: number, role?: string, x?: number, y?: number}} entered @param {number} tick */
  constructor({entity, role = "0", x = 0, y = 0}, tick) {
    this.entity = entity;
    this.role = role === "0" ? "" : role;
    this.tick = tick;
    this.x = x; // where it is drawn
    this.y = y;
    this.lead = {x, y};
    this.at = {x, y}; // where the server has it
  }

  get dead() {
    return this.mostHealth > 0 && this.health === 0;
  }

  /** Two easings in a row turn steps that come at any rate, or late, into an even walk.
   * @param {number} elapsedMs */
  glide(elapsedMs) {
    const share = distance(this, this.at) > LEAP_TILES ? 1 : 1 - Math.exp(-elapsedMs / EASE_MS);
    this.lead.x += (this.at.x - this.lead.x) * share;
    this.lead.y += (this.at.y - this.lead.y) * share;
    const [dx, dy] = [(this.lead.x - this.x) * share, (this.lead.y - this.y) * share];
    const speed = (Math.hypot(dx, dy) * 1000) / elapsedMs;
    this.x += dx;
    this.y += dy;
    this.stride += Math.hypot(dx, dy);
    this.pace += (Math.min(speed, 1) - this.pace) * share;
    if ((Math.abs(dx) * 1000) / elapsedMs > 0.5) this.facing = Math.sign(dx);
  }

  /** @param {Point} target */
  strike(target) {
    this.facing = Math.sign(target.x - this.x) || this.facing;
    this.struckMs = performance.now();
  }
}

export class Scene {
  role = "";
  /** @type {Map<number, Being>} */
  beings = new Map();
  /** @type {Being | undefined} */
  self;
  /** @type {Being | undefined} */
  target;
  /** @type {ZoneMap | undefined} */
  map;
  safeRadius = 0;
  /** @type {Effect[]} */
  effects = [];

  /** @param {any} update a view.Update */
  apply({tick: tickText = 0, reset, left = [], entered = [], moved = [], shown = []}) {
    const tick = Number(tickText);
    if (reset) {
      this.beings.clear();
      this.self = this.target = undefined;
    }
    for (const entity of left) this.#remove(entity);
    for (const each of entered) {
      const being = new Being(each, tick);
      this.beings.set(being.entity, being);
      if (being.role === this.role) this.self = being;
    }
    for (const {entity, x = 0, y = 0} of moved) {
      const being = this.beings.get(entity);
      if (being && tick >= being.tick) Object.assign(being, {tick, at: {x, y}});
    }
    for (const {entity, type, json} of shown) {
      const being = this.beings.get(entity);
      if (being) this.#show(being, type, JSON.parse(json || "{}"));
    }
  }

  /** @param {Omit<Effect, "bornMs">} effect */
  add(effect) {
    if (this.effects.push({...effect, bornMs: performance.now()}) > MOST_EFFECTS) this.effects.shift();
  }

  /** @param {Point} point @param {(being: Being) => boolean} fits */
  nearest(point, fits) {
    const fitting = [...this.beings.values()].filter(fits);
    return /** @type {Being | undefined} */ (fitting.sort((a, b) => distance(a, point) - distance(b, point))[0]);
  }

  /** @param {string} role */
  ofRole(role) {
    return [...this.beings.values()].find((being) => being.role === role);
  }

  /** @param {number} entity */
  #remove(entity) {
    const being = this.beings.get(entity);
    if (being && !being.role && being.health < being.mostHealth) this.add({kind: "puff", at: being, color: "#fff"});
    if (being === this.target) this.target = undefined;
    this.beings.delete(entity);
  }

  /** @param {Being} being @param {string} type @param {any} body */
  #show(being, type, body) {
    if (type === "move.Name") being.name = body.name ?? "";
    if (type === "combat.Gear") being.weapon = body.item ?? 0;
    if (type !== "combat.Health") return;
    const {health = 0, most = 0} = body;
    if (health < being.health) this.#showWound(being, being.health - health);
    Object.assign(being, {health, mostHealth: most});
  }

  /** The server tells who is hurt, not by whom: the nearest foe is shown to strike.
   * @param {Being} victim @param {number} damage */
  #showWound(victim, damage) {
    victim.hurtMs = performance.now();
    const {x, y, role} = victim;
    this.add({kind: "text", at: {x, y}, text: `${damage}`, color: role ? "#ff7566" : "#fff"});
    const foe = this.nearest(victim, (being) => !being.role !== !victim.role);
    if (!foe || foe === this.self || victim === this.target) return;
    foe.strike(victim);
    if (distance(foe, victim) > 2.5)
      this.add({kind: "bolt", from: foe, at: victim, color: foe.role ? "#ff9b3d" : "#8fe8ff"});
  }
}
