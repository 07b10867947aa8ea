// Walking and fighting: the hero's orders, its skills, and its health and mana.
import {icon} from "./icons.js";
import {byId, complain, fillBar, make, onKey, toast} from "./page.js";
import {distance} from "./scene.js";

/** @typedef {import("./main.js").Game} Game */
/** @typedef {import("./scene.js").Being} Being */
/** @typedef {import("./scene.js").Point} Point */
/** @typedef {{id: number, name: string, range?: number, cost?: number, cooldownMs?: number, heal?: number}} Skill */

const THINK_MS = 150;
const ASK_MS = 1000;

export class Fighter {
  /** The unique item that it wields. */
  weapon = "0";
  /** @type {Skill[]} */
  #skills = [];
  /** To use next, in place of the first.
   * @type {Skill | undefined} */
  #chosen;
  /** @type {Map<number, number>} */
  #readyMs = new Map();
  #mana = 0;
  #mostMana = 0;
  #busy = false;
  #askedMs = 0;
  #client;
  #scene;

  /** @param {Game["client"]} client @param {Game["scene"]} scene */
  constructor(client, scene) {
    this.#client = client;
    this.#scene = scene;
    setInterval(() => this.#think(), THINK_MS);
    onKey((key) => {
      const skill = this.#skills[Number(key) - 1];
      if (skill) this.#choose(skill);
      return Boolean(skill);
    });
  }

  async refresh() {
    this.#askedMs = performance.now();
    const status = await this.#client.request("combat.Ask");
    const {mana = 0, mostMana = 0, weapon = "0", skills = [], safeRadius = 0} = status;
    this.weapon = weapon;
    this.#mostMana = mostMana;
    this.#setMana(mana);
    this.#scene.safeRadius = mostMana ? safeRadius : 0;
    if (JSON.stringify(skills) === JSON.stringify(this.#skills)) return;
    this.#skills = skills;
    byId("skills").replaceChildren(...this.#skills.map((skill, index) => {
      const title = skill.cost ? `${skill.name}: ${skill.cost} mana` : skill.name;
      return make("button", {className: "card", id: `skill-${skill.id}`, title, onclick: () => this.#choose(skill)},
                  icon(skill.name), skill.name, make("kbd", {}, `${index + 1}`), make("i"));
    }));
  }

  /** @param {Point} point */
  walk(point) {
    this.#scene.target = this.#chosen = undefined;
    this.#scene.add({kind: "mark", at: point, color: "#fff"});
    this.#client.request("move.To", point).catch(complain);
  }

  /** @param {Being} monster */
  attack(monster) {
    this.#scene.target = monster;
    this.#think();
  }

  /** @param {number} mana */
  #setMana(mana) {
    this.#mana = mana;
    fillBar(byId("mana"), mana, this.#mostMana);
  }

  /** @param {Skill} skill */
  #choose(skill) {
    const {self, target} = this.#scene;
    if (!self) return;
    if (this.#mana < (skill.cost ?? 0)) return toast(`Not enough mana for ${skill.name}`, "bad");
    if (skill.heal) return void this.#use(skill, self, self).catch(complain);
    const monster = target ?? this.#scene.nearest(self, ({role}) => !role);
    if (!monster) return toast("No monster is in sight");
    this.#chosen = skill;
    this.attack(monster);
  }

  /** One order at a time, so that none piles up while the connection is away. */
  async #think() {
    const {self, target} = this.#scene;
    if (this.#busy || !self || this.#client.state !== "online") return;
    this.#busy = true;
    try {
      if (self.dead) this.#scene.target = undefined;
      else if (target) await this.#pursue(self, target);
      if (this.#mana < this.#mostMana && performance.now() - this.#askedMs > ASK_MS) await this.refresh();
    } catch (/** @type {any} */ error) {
      this.#scene.target = undefined;
      if (error.code !== "NOT_FOUND") complain(error); // somebody else was quicker
    } finally {
      this.#busy = false;
    }
  }

  /** @param {Being} self @param {Being} target */
  async #pursue(self, target) {
    const isReady = (/** @type {Skill} */ {id}) => performance.now() >= (this.#readyMs.get(id) ?? 0);
    const skill = this.#chosen && isReady(this.#chosen) ? this.#chosen : this.#skills[0];
    const gap = distance(self.at, target.at);
    const reach = 0.85 * (skill?.range ?? 0);
    const isSafe = distance(self.at, this.#scene.map?.entry ?? self.at) <= this.#scene.safeRadius;
    if (gap > reach || isSafe) {
      const short = isSafe ? 0 : (0.75 * reach) / gap;
      const [x, y] = [target.at.x + (self.at.x - target.at.x) * short, target.at.y + (self.at.y - target.at.y) * short];
      await this.#client.request("move.To", {x, y});
    } else if (isReady(skill)) {
      await this.#use(skill, self, target).catch((error) => {
        if (error.code !== "OUT_OF_RANGE") throw error;
        return this.#client.request("move.To", target.at); // round the wall
      });
    }
  }

  /** @param {Skill} skill @param {Being} self @param {Being} target */
  async #use(skill, self, target) {
    const used = await this.#client.request("combat.Use", {skill: skill.id, target: target.entity});
    const {cooldownMs = 0, heal, range = 0} = skill;
    this.#readyMs.set(skill.id, performance.now() + cooldownMs);
    this.#setMana(used.mana ?? 0);
    if (skill === this.#chosen) this.#chosen = undefined;
    if (used.killed && this.#scene.target === target) this.#scene.target = undefined;
    byId(`skill-${skill.id}`).querySelector("i")?.animate({transform: ["scaleY(1)", "scaleY(0)"]}, cooldownMs);
    self.strike(target);
    if (heal) this.#scene.add({kind: "glow", at: self, color: "#9df5b2"});
    else if (range > 3) this.#scene.add({kind: "bolt", from: self, at: target, color: "#ff9b3d"});
    else this.#scene.add({kind: "slash", at: target, color: "#fff"});
  }
}
