// Talk: to the zone, to the guild, and to one player.
import {byId, complain, inputById, make, onKey, onSubmit, toast} from "./page.js";

/** @typedef {import("./main.js").Game} Game */
/** @typedef {{kind: "zone" | "guild"} | {kind: "whisper", role: string, name: string}} Channel */

const MOST_LINES = 200;
const MOST_NAMES = 2000;
const SPEECH_MS = 6000;

export class Chat {
  /** @type {Channel} */
  #channel = {kind: "zone"};
  /** Of those who have spoken, by role.
   * @type {Map<string, string>} */
  #names = new Map();
  /** @type {Map<string, Promise<string>>} */
  #asking = new Map();
  #client;
  #scene;

  /** @param {Game["client"]} client @param {Game["scene"]} scene */
  constructor(client, scene) {
    this.#client = client;
    this.#scene = scene;
    client.on("chat.Said", ({role, text = ""}) => {
      const speaker = scene.ofRole(role);
      if (speaker) speaker.speech = {text, untilMs: performance.now() + SPEECH_MS};
      this.#hear("zone", {role, text, name: speaker?.name});
    });
    client.on("chat.Whispered", (said) => this.#hear("whisper", said, " whispers"));
    client.on("guild.Said", (said) => this.#hear("guild", said, " (guild)"));
    client.on("notice.Announced", ({text}) => this.note(`Announcement: ${text}`));
    onSubmit("say", () => this.#submit().catch(complain));
    byId("channel").onclick = () => this.turnTo({kind: this.#channel.kind === "zone" ? "guild" : "zone"});
    byId("line").onkeydown = ({key}) => void (key === "Escape" && byId("line").blur());
    onKey((key) => {
      const opens = key === "Enter" && !document.querySelector("button:focus-visible");
      if (opens) byId("line").focus();
      return opens;
    });
  }

  /** @param {Channel} channel */
  turnTo(channel) {
    this.#channel = channel;
    const label = channel.kind === "whisper" ? `To ${channel.name}` : {zone: "Zone", guild: "Guild"}[channel.kind];
    Object.assign(byId("channel"), {className: channel.kind, textContent: label});
    byId("line").focus();
  }

  /** @param {string} text */
  note(text) {
    this.#add("note", text);
  }

  /** @param {string} className @param {(Node | string)[]} parts */
  #add(className, ...parts) {
    const lines = byId("lines");
    const follows = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 30;
    lines.append(make("li", {className}, ...parts));
    if (lines.children.length > MOST_LINES) lines.firstElementChild?.remove();
    if (follows) lines.scrollTop = lines.scrollHeight;
  }

  /** @param {string} role @param {string} name */
  #learn(role, name) {
    if (this.#names.size >= MOST_NAMES) this.#names.clear();
    this.#names.set(role, name);
    return name;
  }

  /** @param {string} role */
  #askName(role) {
    const asking = this.#asking.get(role) ?? this.#client.request("chat.Who", {role})
      .then(({name}) => this.#learn(role, name), () => "Somebody")
      .finally(() => this.#asking.delete(role));
    this.#asking.set(role, asking);
    return asking;
  }

  /** @param {string} kind @param {{role: string, text?: string, name?: string}} said */
  async #hear(kind, {role, text = "", name: given}, suffix = "") {
    let name = given ? this.#learn(role, given) : this.#names.get(role) ?? "";
    const onclick = () => this.turnTo({kind: "whisper", role, name});
    const button = make("button", {title: "Whisper", onclick}, (name || "…") + suffix);
    this.#add(kind, button, make("bdi", {}, text));
    if (name) return;
    name = await this.#askName(role);
    button.textContent = name + suffix;
  }

  /** @param {string} wanted @returns {Channel | undefined} */
  #whisperTo(wanted) {
    const seen = [...this.#scene.beings.values()].map(({role, name}) => [role, name]);
    const found = [...seen, ...this.#names].find(([role, name]) => role && name.toLowerCase() === wanted.toLowerCase());
    return found && {kind: "whisper", role: found[0], name: found[1]};
  }

  async #submit() {
    const input = inputById("line");
    const [, whom, toGuild, text] = /^(?:\/w\s+(\S+)\s*|(\/g)(?:\s+|$))?(.*)$/s.exec(input.value.trim()) ?? [];
    /** @type {Channel | undefined} */
    const channel = whom ? this.#whisperTo(whom) : toGuild ? {kind: "guild"} : this.#channel;
    if (!channel) return toast(`You have not seen or heard ${whom}`, "bad");
    input.value = "";
    if (!text) return whom || toGuild ? this.turnTo(channel) : input.blur();
    if (channel.kind !== "whisper")
      return this.#client.request(channel.kind === "guild" ? "guild.Say" : "chat.Say", {text});
    await this.#client.request("chat.Whisper", {to: channel.role, text});
    const again = make("button", {onclick: () => this.turnTo(channel)}, `To ${channel.name}`);
    this.#add("whisper", again, make("bdi", {}, text));
  }
}
