// The browser demo. This file joins its parts to one client.
import {Client} from "../tyr.js";
import {startAccount} from "./account.js";
import {Chat} from "./chat.js";
import {Fighter} from "./fight.js";
import {byId, complain, fillBar, setText} from "./page.js";
import {Panels} from "./panels.js";
import {Scene} from "./scene.js";
import {drawPortrait, Stage} from "./stage.js";

/** @typedef {{client: Client, scene: Scene, stage: Stage, chat: Chat, fighter: Fighter, panels: Panels}} Game */

const LEAST_NOTICE_MS = 600; // most recoveries are too quick to be read

/** The page's own gateway, then those of `?also=PORT,PORT`. Only ports, so no link sends a key to another host. */
function gateways() {
  const also = new URLSearchParams(location.search).get("also")?.split(",") ?? [];
  return [location.port, ...also.filter((port) => /^\d+$/.test(port))].map((port) => {
    const url = new URL("ws", location.href.replace(/^http/, "ws"));
    url.port = port;
    return url.href;
  });
}

/** @param {Game} game */
function showConnection({client}) {
  let timer = 0;
  const showAway = (/** @type {boolean} */ away) => {
    byId("reconnecting").hidden = !away;
    document.body.classList.toggle("offline", away);
  };
  // A reply may wait for the page to finish a frame, so the best of a few is nearest to the network's time.
  let trips = /** @type {number[]} */ ([]);
  client.on("latency", (ms) => {
    trips = [...trips.slice(-3), ms];
    setText(byId("latency"), `${Math.ceil(Math.min(...trips))} ms`);
  });
  client.on("state", (state) => {
    clearTimeout(timer);
    setText(byId("gateway"), client.gateway);
    if (state === "reconnecting") showAway(true);
    else timer = setTimeout(showAway, LEAST_NOTICE_MS, false);
  });
}

/** After each reset of the view: the stream, the role or the zone is a new one.
 * @param {Game} game */
async function arrive({client, scene, chat, fighter, panels}) {
  const [map, place] = await Promise.all([client.request("move.Look"), client.request("echo.Where")]);
  const {zone, name = "", rows = [], entryX = 0, entryY = 0} = map;
  if (scene.map?.zone !== zone) {
    scene.map = {zone, name, rows, entry: {x: entryX, y: entryY}};
    chat.note(`You are in the ${name}.`);
    byId("stage").animate({opacity: [0, 1]}, 400);
  }
  setText(byId("zone"), name);
  setText(byId("world"), place.world);
  await Promise.all([panels.refresh(), fighter.refresh()]);
}

/** @param {Game} game */
function followView(game) {
  const {client, scene, chat} = game;
  client.on("view.Update", (update) => {
    const before = {...scene.self};
    scene.apply(update);
    if (update.reset) arrive(game).catch(complain);
    const {self} = scene;
    if (!self) return;
    if (self.dead && before.health) chat.note("You have fallen, and will rise again at the rune.");
    if (self.role !== before.role || self.weapon !== before.weapon) drawPortrait(self);
    setText(byId("name"), self.name);
    setText(byId("position"), `${Math.round(self.at.x)}, ${Math.round(self.at.y)}`);
    fillBar(byId("health"), self.health, self.mostHealth);
  });
}

/** @param {Game} game */
function followPointer({scene, stage, chat, fighter}) {
  byId("minimap").onclick = (event) => scene.self && fighter.walk(stage.pointAt(event));
  byId("stage").onpointermove = (event) =>
    byId("stage").classList.toggle("aiming", stage.beingAt(stage.pointAt(event))?.role === "");
  byId("stage").onclick = (event) => {
    if (!scene.self) return;
    const point = stage.pointAt(event);
    const being = stage.beingAt(point);
    if (!being) fighter.walk(point);
    else if (being.role) chat.turnTo({kind: "whisper", role: being.role, name: being.name});
    else fighter.attack(being);
  };
}

/** @param {Game} game */
function animate({scene, stage}) {
  let lastMs = 0;
  requestAnimationFrame(function frame(timeMs) {
    requestAnimationFrame(frame);
    for (const being of scene.beings.values()) being.glide(Math.max(1, timeMs - lastMs));
    lastMs = timeMs;
    stage.draw(timeMs);
  });
}

const client = new Client({gateways: gateways(), pingMs: 1000});
const scene = new Scene();
const parts = {client, scene, chat: new Chat(client, scene), fighter: new Fighter(client, scene)};
const game = {...parts, stage: new Stage(scene), panels: new Panels(parts)};
game.chat.note("Click to walk, or on a monster to fight.");
for (const start of [showConnection, followView, followPointer, animate, startAccount]) start(game);
