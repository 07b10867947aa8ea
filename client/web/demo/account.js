// Who plays: a guest that the browser remembers, and its roles.
import {byId, complain, dialogById, inputById, make, onSubmit, setText} from "./page.js";

/** @typedef {import("./main.js").Game} Game */

const SAVED = "tyr.guest";
const STARTS = ["Ast", "Bryn", "Ein", "Frey", "Gud", "Hal", "Ing", "Rag", "Sig", "Sol", "Thor", "Ulf", "Vig", "Yr"];
const ENDS = ["a", "ar", "dis", "hild", "mund", "nar", "rid", "run", "vald", "veig"];

/** @param {string[]} choices */
const pick = (choices) => choices[Math.floor(Math.random() * choices.length)];

/** All tabs share one guest, but for a tab that has asked for its own. */
const storage = () => (sessionStorage.getItem(SAVED) ? sessionStorage : localStorage);

/** @returns {{key?: string, role?: string}} */
function recall() {
  try {
    return JSON.parse(storage().getItem(SAVED) ?? "{}") ?? {};
  } catch {
    return {}; // a browser may forbid storage; the guest then lasts as long as the page
  }
}

const saved = recall();

/** @param {typeof saved} changes */
function remember(changes) {
  Object.assign(saved, changes);
  try {
    storage().setItem(SAVED, JSON.stringify(saved));
  } catch {
    // as in recall
  }
}

/** For requests that are safe to repeat.
 * @param {Game} game @param {string} name @param {object} [body] */
async function insist({client}, name, body) {
  for (;;) {
    try {
      return await client.request(name, body);
    } catch (/** @type {any} */ error) {
      if (!["UNAVAILABLE", "OUTCOME_UNKNOWN", "REPLY_LOST"].includes(error.code)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 300));
    }
  }
}

/** @param {Game} game */
async function logIn(game) {
  const session = await insist(game, "account.Guest", {key: saved.key}).catch((error) => {
    // The key is of another cluster that once had this address.
    if (!["UNAUTHENTICATED", "INVALID_ARGUMENT"].includes(error.code)) throw error;
    return insist(game, "account.Guest");
  });
  remember({key: session.key || saved.key});
}

/** @param {Game} game @returns {Promise<string>} */
async function createAnyRole(game, suffix = "") {
  try {
    return (await insist(game, "role.Create", {name: pick(STARTS) + pick(ENDS) + suffix})).role;
  } catch (/** @type {any} */ error) {
    if (error.code !== "ALREADY_EXISTS") throw error;
    return createAnyRole(game, String(Math.floor(Math.random() * 10000)));
  }
}

/** @param {Game} game @returns {Promise<{role: string, name: string}[]>} */
const listRoles = async (game) => (await insist(game, "role.List")).roles ?? [];

/** @param {Game} game @param {string} role */
async function enter(game, role) {
  remember({role});
  game.scene.role = role;
  const stop = game.client.on("session.Queued", ({position}) => {
    setText(byId("queue"), `The world is full. You are number ${position} in the queue.`);
    byId("queue").hidden = false;
  });
  try {
    await insist(game, "role.Enter", {role});
  } finally {
    stop();
    byId("queue").hidden = true;
  }
}

/** @param {Game} game */
async function join(game) {
  await logIn(game);
  const roles = await listRoles(game);
  const last = roles.find(({role}) => role === saved.role) ?? roles[0];
  await enter(game, last?.role ?? (await createAnyRole(game)));
}

/** @param {Game} game @param {string} name */
async function playAs(game, name) {
  try {
    const {role} = await insist(game, "role.Create", {name});
    dialogById("heroes").close();
    if (role === game.scene.role) return;
    await insist(game, "role.Leave");
    await enter(game, role);
  } catch (/** @type {any} */ error) {
    if (dialogById("heroes").open) byId("name-problem").textContent = error.message;
    else showEnd(error);
  }
}

/** @param {Game} game */
async function chooseName(game) {
  inputById("new-name").value = byId("name-problem").textContent = "";
  dialogById("heroes").showModal();
  const buttons = (await listRoles(game)).map(({name}) =>
    make("button", {className: "action quiet", onclick: () => playAs(game, name)}, name));
  byId("roles").replaceChildren(...buttons);
}

/** @param {import("../tyr.js").TyrError} cause */
function showEnd(cause) {
  if (dialogById("ended").open) return;
  byId("cause").textContent = cause.reason === "REPLACED" ? "This guest now plays in another tab." : cause.message;
  dialogById("ended").showModal();
}

/** @param {Game} game */
export function startAccount(game) {
  // A join that the end of its session has cancelled is followed by another.
  const start = () => join(game).catch((error) => error.code === "CANCELLED" || showEnd(error));
  game.client.on("loggedOut", start);
  game.client.on("state", (state, cause) => state === "ended" && cause && showEnd(cause));
  byId("hero").onclick = () => chooseName(game).catch(complain);
  onSubmit("create", () => playAs(game, inputById("new-name").value.trim()));
  byId("ended").addEventListener("cancel", (event) => event.preventDefault()); // nothing behind it works
  byId("again").onclick = () => location.reload();
  byId("another").onclick = () => {
    sessionStorage.setItem(SAVED, "{}");
    location.reload();
  };
  start();
}
