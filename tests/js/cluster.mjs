// A real cluster under `tyr up`, and players of it.
import {spawn} from "node:child_process";
import {once} from "node:events";
import {existsSync, mkdtempSync, readFileSync, rmSync} from "node:fs";
import {createRequire} from "node:module";
import {tmpdir} from "node:os";
import {join} from "node:path";
import {setTimeout as sleep} from "node:timers/promises";

import {Client} from "../../client/js/tyr.js";

// Only `require` searches NODE_PATH, where Debian's packages are.
export const WebSocket = createRequire(import.meta.url)("ws");

// Longer than a test waits, so that a busy machine sets off none of them.
const PATIENT = {TYR_CLUSTER__LEASE_MS: "100000", TYR_CLUSTER__TIMEOUT_MS: "100000", TYR_LIMITS__REQUEST_MS: "100000",
                 TYR_LIMITS__HANG_MS: "100000", TYR_ADMIN__REQUEST_MS: "10000"};

/** Resolves to the first truthy value of `probe`. */
export async function until(what, probe) {
  for (const deadline = Date.now() + 30000; Date.now() < deadline; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`waited in vain for ${what}`);
}

/** Resolves to the values of the next such event that `matches`. */
export function next(client, name, matches = () => true) {
  return new Promise((resolve) => {
    const stop = client.on(name, (...values) => {
      if (!matches(...values)) return;
      stop();
      resolve(values);
    });
  });
}

/** Resolves, once it is ready, to the cluster. `settings` are variables, as TYR_CLUSTER__CAPACITY. */
export async function startCluster(options, settings = {}) {
  const dir = mkdtempSync(join(tmpdir(), "tyr-js-"));
  const listing = join(dir, "cluster.json");
  const up = spawn(process.env.TYR ?? "build/bin/tyr", ["up", "--dir", dir, "--port", "0", "--unlimited", ...options],
    {env: {...process.env, ...PATIENT, ...settings}});
  const ended = once(up, "close");
  const clients = [];
  let output = "";
  let players = 0;
  for (const stream of [up.stdout, up.stderr]) stream.on("data", (text) => (output += text));
  process.on("exit", () => up.kill());

  const processes = () => JSON.parse(readFileSync(listing, "utf8")).processes;
  const find = (name) => processes().find((each) => each.name === name);
  const [, url] = await until("the cluster", () => {
    if (up.exitCode !== null) throw new Error(`tyr up failed:\n${output}`);
    return existsSync(listing) && /To play, open (\S+)\n/.exec(output);
  });
  const gateways = processes()
    .filter(({kind}) => kind === "gateway")
    .map(({ports}) => `ws://127.0.0.1:${ports.web}/ws`);

  function connect(more = {}) {
    clients.push(new Client({gateways, WebSocket, timeoutMs: 30000, ...more}));
    return clients.at(-1);
  }

  async function enter(more = {}, name = `Tester${++players}`) {
    const client = connect(more);
    const {token} = await client.request("account.Guest");
    const {role} = await client.request("role.Create", {name});
    await client.request("role.Enter", {role});
    return {client, token, role};
  }

  /** Resolves once its successor is ready. */
  async function restart(name, signal = "SIGKILL") {
    const {pid} = find(name);
    process.kill(pid, signal);
    await until(`the successor of ${name}`, () => find(name).pid !== pid);
  }

  async function stop() {
    for (const client of clients) client.close();
    up.kill();
    await ended;
    rmSync(dir, {recursive: true});
  }

  return {dir, url, gateways, find, connect, enter, restart, stop};
}
