// One account, and its roles.
import {ask} from "./api.js";
import {byId, commandForm, make, table, time, words} from "./parts.js";

/** @typedef {import("./parts.js").Command} Command */

/** @param {string} what @param {{reason: string, by: string, untilMs?: string} | undefined} sanction */
function describeSanction(what, sanction) {
  if (!sanction || Number(sanction.untilMs) <= Date.now()) return "";
  const until = sanction.untilMs ? ` until ${time(sanction.untilMs)}` : "";
  return make("p", {className: "bad"}, `${what} by ${sanction.by}${until}: ${sanction.reason}`);
}

/** @param {any} player */
function describeAccount({user, name, createdMs, session, terms}) {
  const state = session ? `since ${time(session.beganMs)}, last connected ${time(session.connectedMs)}` : "none";
  return [make("h2", {}, name ?? "An account without a name"), describeSanction("Banned", terms?.ban),
    table([{user, created: createdMs && time(createdMs), session: state, "in role": session?.role}])];
}

/** @param {any} record */
function describeRole({place, items, uniques, parcels, modules, ledger}) {
  const stacks = (items?.items ?? []).map((/** @type {number} */ item, /** @type {number} */ i) =>
    ({item, count: items.counts[i]}));
  const entries = (ledger ?? []).map((/** @type {any} */ {atMs, ...rest}) => ({time: time(atMs ?? 0), ...rest}));
  const fold = (/** @type {[string, unknown]} */ [title, value]) =>
    make("details", {}, make("summary", {}, title), make("pre", {}, JSON.stringify(value, null, 2)));
  return [describeSanction("Muted", modules.notice?.mute), table(stacks),
    make("details", {open: true}, make("summary", {}, "ledger, latest first"), table(entries.reverse())),
    ...Object.entries({modules, place, uniques, parcels}).map(fold)];
}

/** A card whose facts are read again after each of its commands. It comes with them, so that no button moves
 * under the pointer.
 * @param {Command[]} commands @param {string[]} names @param {Parameters<typeof commandForm>[1]} options
 * @param {() => Promise<(Node | string)[]>} describe @param {Node[]} heading */
async function card(commands, names, options, describe, ...heading) {
  const facts = make("div");
  const done = () => describe().then(
    (parts) => facts.replaceChildren(...parts),
    (error) => facts.replaceChildren(make("p", {className: "bad"}, words(error))));
  await done();
  const offered = names.flatMap((name) => commands.filter((command) => command.name === name));
  return make("div", {className: "card"}, ...heading, facts,
    ...offered.map((command) => commandForm(command, {...options, done})));
}

/** @param {Record<string, string>} search @param {Command[]} commands */
export async function drawPlayer(search, commands) {
  byId("found").replaceChildren();
  /** @type {{user: string, terms?: Record<string, boolean>, roles?: {role: string, name: string}[]}} */
  const {user, terms, roles = []} = await ask("player", search);
  const values = {idle: Boolean(terms?.idle), staff: Boolean(terms?.staff)};
  byId("found").replaceChildren(...await Promise.all([
    card(commands, ["kick", "ban", "unban", "permit"], {fixed: {user}, values},
      async () => describeAccount(await ask("player", {user}))),
    ...roles.map(({role, name}) => card(commands, ["mute", "unmute", "grant"], {fixed: {role}},
      async () => describeRole(await ask("role", {role})),
      make("h2", {}, name), make("p", {className: "faint"}, `role ${role}, as last saved`)))]));
}
