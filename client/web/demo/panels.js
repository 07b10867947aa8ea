// The menu and its panels: bag, shop, quests, travel and guild.
import {icon} from "./icons.js";
import {byId, complain, fillBar, make, onKey, toast} from "./page.js";

/** @typedef {import("./main.js").Game} Game */
/** @typedef {{id: number, name: string, price?: number, damage?: number}} Item */
/** @typedef {{item: number, count?: string | number}} Stack */
/** @typedef {{id: number, name: string, buy?: number, count: number, rewardItem: number, rewardCount: number}} Quest */

/** @param {string | number} count of up to 64 bits */
const numeral = (count) => BigInt(count).toLocaleString("en");

/** @param {string} picture @param {string} title @param {(Node | string)[]} details @param {Node[]} buttons */
function row(picture, title, details, ...buttons) {
  const text = make("div", {}, make("b", {}, title), make("small", {}, ...details));
  return make("div", {className: "row"}, icon(picture), text, ...buttons);
}

/** @param {string} label @param {(() => Promise<unknown>) | false} act @param {string} [id] */
function button(label, act, id = "") {
  const onclick = () => act && act().catch(complain);
  return make("button", {className: "action", id, type: "button", disabled: !act, onclick}, label);
}

export class Panels {
  /** @type {Item[]} */
  #items = [];
  #currency = 0;
  /** @type {{id: number, name: string, instanced?: boolean}[]} */
  #zones = [];
  /** @type {{items?: Stack[], uniques?: {id: string, item: number, weapon?: {damage?: number}}[]}} */
  #bag = {};
  /** @type {{quest: Quest, done?: number, claimed?: boolean}[]} */
  #quests = [];
  /** @type {{name?: string, members?: {role: string, name: string}[]}} */
  #guild = {};
  #guildName = make("input", {id: "guild-name", placeholder: "A guild's name", ariaLabel: "A guild's name"});
  /** @type {Record<string, () => Node[]>} */
  #views = {
    Bag: () => this.#bagView(),
    Shop: () => this.#shopView(),
    Quests: () => this.#questsView(),
    Travel: () => this.#travelView(),
    Guild: () => this.#guildView(),
  };
  #open = "";
  /** While a pointer is down on the panel it is not drawn anew, which would lose the click.
   * @type {{outdated: boolean} | undefined} */
  #press;
  #game;

  /** @param {Omit<Game, "panels" | "stage">} game */
  constructor(game) {
    this.#game = game;
    const {client} = game;
    client.on("bag.State", (bag) => this.#change(() => (this.#bag = bag)));
    client.on("quests.State", ({quests = []}) => this.#change(() => (this.#quests = quests)));
    client.on("guild.State", (guild) => this.#change(() => (this.#guild = guild)));
    client.on("quests.Progress", (progress) => this.#onProgress(progress));
    client.on("npcs.Slain", ({loot = []}) => this.#onLoot(loot));
    client.on("trade.Received", ({goods}) => this.#onLoot(goods?.items ?? []));
    client.on("notice.Granted", (stack) => this.#onLoot([stack]));
    byId("panel").onpointerdown = () => (this.#press ??= {outdated: false});
    for (const end of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(end, () => this.#release());
    const names = Object.keys(this.#views);
    for (const name of names) {
      const [id, title] = [`open-${name.toLowerCase()}`, `${name} (${name[0]})`];
      byId("menu").append(make("button", {id, title, onclick: () => this.#toggle(name)}, icon(name), name));
    }
    onKey((key) => {
      const name = key === "Escape" ? this.#open : names.find((each) => each[0] === key.toUpperCase());
      if (name) this.#toggle(name);
      return Boolean(name);
    });
  }

  async refresh() {
    const {client} = this.#game;
    const [catalogue, atlas] = await Promise.all([client.request("shop.List"), client.request("zone.List")]);
    this.#items = catalogue.items ?? [];
    this.#currency = catalogue.currency;
    this.#zones = atlas.zones ?? [];
    this.#change();
  }

  /** @param {string} name */
  #toggle(name) {
    this.#change(() => (this.#open = this.#open === name ? "" : name));
    if (this.#open === "Bag") this.#refreshBag().catch(complain);
    if (this.#open === "Guild" && this.#guild.name) this.#refreshGuild().catch(complain);
  }

  #release() {
    if (this.#press?.outdated) setTimeout(() => this.#change()); // after the click
    this.#press = undefined;
  }

  /** Makes a change, and shows all anew.
   * @param {() => unknown} [change] */
  #change(change) {
    change?.();
    const open = this.#open;
    byId("gold").textContent = numeral(this.#count(this.#currency));
    for (const each of byId("menu").children) each.ariaPressed = `${each.textContent === open}`;
    const isDue = this.#quests.some(({quest, done = 0, claimed}) => done >= quest.count && !claimed);
    byId("open-quests").classList.toggle("due", isDue);
    byId("panel").hidden = !open;
    if (this.#press) this.#press.outdated = true;
    if (!open || this.#press) return;
    const focused = byId("panel").querySelector(":focus")?.id;
    const close = make("button", {className: "close", ariaLabel: "Close", onclick: () => this.#toggle(open)}, "×");
    byId("panel").replaceChildren(make("h2", {}, open), ...this.#views[open](), close);
    if (focused) document.getElementById(focused)?.focus();
  }

  /** @param {number} item */
  #name(item) {
    return this.#items.find(({id}) => id === item)?.name ?? `Item ${item}`;
  }

  /** @param {number} wanted */
  #count(wanted) {
    return this.#bag.items?.find(({item}) => item === wanted)?.count ?? 0;
  }

  async #refreshBag() {
    this.#bag = await this.#game.client.request("bag.List");
    this.#change();
  }

  async #refreshGuild() {
    this.#guild = await this.#game.client.request("guild.Info");
    this.#change();
  }

  /** @param {Stack[]} loot */
  #onLoot(loot) {
    for (const {item, count = 1} of loot) this.#game.chat.note(`You get ${count} × ${this.#name(item)}.`);
    this.#refreshBag().catch(complain);
  }

  /** @param {{quest: number, done?: number}} progress */
  #onProgress({quest, done = 0}) {
    const entry = this.#quests.find((each) => each.quest.id === quest);
    if (!entry) return;
    this.#change(() => (entry.done = done));
    const {name, count} = entry.quest;
    toast(done < count ? `${name}: ${done} of ${count}` : `${name} is done. Claim your reward!`);
  }

  #bagView() {
    const {client, fighter} = this.#game;
    const {items = [], uniques = []} = this.#bag;
    const wield = async (/** @type {string} */ weapon) => {
      await client.request("combat.Equip", {weapon});
      this.#change(() => (fighter.weapon = weapon));
    };
    return [
      ...items.map(({item, count = 0}) => row(this.#name(item), this.#name(item), [`× ${numeral(count)}`])),
      ...uniques.map(({id, item, weapon}) =>
        row(this.#name(item), this.#name(item), [`+${weapon?.damage ?? 0} damage`],
            id === fighter.weapon ? button("Stow", () => wield("0"))
                                  : button("Wield", () => wield(id), `wield-${id}`))),
    ];
  }

  #shopView() {
    const buy = async (/** @type {number} */ item) => {
      await this.#game.client.request("shop.Buy", {item, count: 1});
      await this.#refreshBag();
    };
    return this.#items.filter(({price}) => price).map(({id, name, price = 0, damage}) => {
      const owned = damage ? this.#bag.uniques?.filter(({item}) => item === id).length ?? 0 : this.#count(id);
      const affordable = Number(this.#count(this.#currency)) >= price;
      const label = `${price} ${this.#name(this.#currency).toLowerCase()}`;
      return row(name, name, [damage ? `+${damage} damage · ` : "", `you have ${numeral(owned)}`],
                 button(label, affordable && (() => buy(id)), `buy-${id}`));
    });
  }

  #questsView() {
    return this.#quests.map((entry) => {
      const {quest, done = 0, claimed} = entry;
      const claim = async () => {
        await this.#game.client.request("quests.Claim", {quest: quest.id});
        this.#quests = (await this.#game.client.request("quests.List")).quests;
        this.#onLoot([{item: quest.rewardItem, count: quest.rewardCount}]);
      };
      const reward = `${quest.rewardCount} ${this.#name(quest.rewardItem).toLowerCase()}`;
      const bar = fillBar(make("span", {className: "bar"}, make("i")), done, quest.count);
      return row(quest.buy ? this.#name(quest.buy) : "Strike", quest.name,
                 [`${quest.buy ? "Buy" : "Slay"} ${done}/${quest.count} · ${reward}`, bar],
                 button(claimed ? "Done" : "Claim", !claimed && done >= quest.count && claim, `claim-${quest.id}`));
    });
  }

  #travelView() {
    const {client, scene} = this.#game;
    return this.#zones.map(({id, name, instanced}) => {
      const travel = async () => {
        this.#change(() => (this.#open = ""));
        await client.request("zone.Travel", {zone: id, instance: instanced ? scene.role : "0"});
      };
      const here = scene.map?.zone === id;
      return row("Travel", name, [instanced ? "An instance of your own" : `Zone ${id}`],
                 button(here ? "Here" : "Go", !here && travel, `travel-${id}`));
    });
  }

  #guildView() {
    const {client, chat, scene} = this.#game;
    const {name, members = []} = this.#guild;
    const enrol = (/** @type {string} */ request) => async () => {
      this.#guild = await client.request(request, {name: this.#guildName.value.trim()});
      this.#change();
      await this.#refreshGuild();
    };
    const leave = async () => {
      await client.request("guild.Leave");
      this.#change(() => (this.#guild = {}));
    };
    if (!name) {
      return [make("p", {}, "A guild's chat reaches its members in every zone."),
              make("div", {className: "field"}, this.#guildName, button("Join", enrol("guild.Join"), "guild-join"),
                   button("Found", enrol("guild.Create"), "guild-found"))];
    }
    return [
      row("Guild", name, ["/g talks to it"], button("Leave", leave, "guild-leave")),
      ...members.filter(({role}) => role !== scene.role).map((member) =>
        row("Guild", member.name, [], button("Whisper", async () => chat.turnTo({kind: "whisper", ...member})))),
    ];
  }
}
