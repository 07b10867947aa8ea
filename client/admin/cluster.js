// The cluster: a column for each service, and a card for each process.
import {ask} from "./api.js";
import {byId, make, table} from "./parts.js";

const SAMPLES = 60;
const SVG = "http://www.w3.org/2000/svg";

/** @typedef {{atMs: number, requests: number, values: number[]}} History */
/** @type {Map<string, History>} */
let histories = new Map();

/** Adds a gateway's sessions, or another process's requests a second.
 * @param {History | undefined} before @param {any} status @returns {History} */
function extend(before, status) {
  const now = {atMs: performance.now(), requests: Number(status.requests ?? 0)};
  const rate = before ? (1000 * Math.max(0, now.requests - before.requests)) / (now.atMs - before.atMs) : 0;
  const value = status.service === "gateway" ? Number(status.sessions ?? 0) : rate;
  return {...now, values: [...(before?.values ?? []), value].slice(-SAMPLES)};
}

/** @param {number[]} values */
function chart(values) {
  const svg = document.createElementNS(SVG, "svg");
  const line = svg.appendChild(document.createElementNS(SVG, "polyline"));
  const most = Math.max(1, ...values);
  svg.setAttribute("viewBox", `0 -1 ${SAMPLES} 22`);
  svg.setAttribute("preserveAspectRatio", "none");
  line.setAttribute("points", values.map((value, i) => `${i},${20 - (20 * value) / most}`).join(" "));
  return svg;
}

/** @param {number} seconds */
function age(seconds) {
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** @param {{process: string, reply?: any, error?: {message: string}}} answer @param {any[]} zones */
function card({process, reply, error}, zones) {
  const isReady = reply?.state === "ready";
  const made = make("div", {className: `card process ${isReady ? "" : "unwell"}`}, make("h3", {}, process),
    make("p", {className: isReady ? "good" : "bad"}, reply?.state ?? error?.message));
  if (!reply) return made;
  const {service, version, threads, uptimeS = 0, sessions = 0, connections = 0, roles = 0, refusals = 0} = reply;
  const values = histories.get(process)?.values ?? [];
  const load = service === "gateway" ? {sessions, connections} : {"requests/s": Math.round(values.at(-1) ?? 0)};
  made.append(make("p", {className: "faint"}, `${version} · threads: ${threads} · up ${age(Number(uptimeS))}`),
    table([{...load, ...(reply.queued && {queued: reply.queued}), ...(service === "world" && {roles}), refusals}]),
    chart(values),
    table(zones.map(({zone, name, roles = 0, instances, pinned}) => ({
      zone: `${zone} ${name ?? ""}${instances ? ` × ${instances}` : ""}${pinned ? " (pinned)" : ""}`, roles}))));
  return made;
}

export async function drawCluster() {
  /** @type {{answers: {process: string, reply?: any}[]}} */
  const {answers} = await ask("status");
  // With no world or no login, the rest of the picture is all the more wanted.
  const [zones, door] = await Promise.all(["zones", "door"].map((command) => ask(command).catch(() => ({}))));
  const zonesOf = new Map((zones.answers ?? []).map((/** @type {any} */ each) => [each.process, each.reply?.zones]));
  histories = new Map(answers.map(({process, reply}) => [process, extend(histories.get(process), reply ?? {})]));
  const serviceOf = (/** @type {any} */ {reply}) => reply?.service ?? "no answer";
  const services = new Set(["gateway", "login", "world", ...answers.map(serviceOf)]);
  byId("door").textContent = door.text ? `The door is closed: ${door.text}` : "";
  byId("tiers").replaceChildren(...[...services].map((service) => {
    const own = answers.filter((answer) => serviceOf(answer) === service);
    return make("div", {}, make("h2", {className: own.length ? "" : "bad"}, `${service} × ${own.length}`),
      ...own.map((answer) => card(answer, zonesOf.get(answer.process) ?? [])));
  }));
}
