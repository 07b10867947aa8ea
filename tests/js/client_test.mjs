// The client against a real cluster.
import assert from "node:assert/strict";
import {after, before, describe, it} from "node:test";

import {next, startCluster, until, WebSocket} from "./cluster.mjs";

const GOLD = 1;
const POTION = 2;
let cluster;

async function holds(client, item) {
  const {items} = await client.request("bag.List");
  return Number(items.find((stack) => stack.item === item)?.count ?? 0);
}

/** A WebSocket class that keeps its instances, so that a test can break them. */
function watchedSockets() {
  const sockets = [];
  class Watched extends WebSocket {
    constructor(url) {
      super(url);
      sockets.push(this);
    }
  }
  return {sockets, WebSocket: Watched};
}

function ordinaryPlay() {
  it("resolves replies, rejects refusals, and delivers pushes", async () => {
    const {client, role} = await cluster.enter();
    assert.equal(client.state, "online");
    assert.equal(client.gateway, "gateway-1");
    await assert.rejects(client.request("shop.Buy", {item: POTION, count: 0}), {code: "INVALID_ARGUMENT"});
    await assert.rejects(client.request("no.Such"), {code: "UNIMPLEMENTED", message: /no\.Such/});
    const said = next(client, "chat.Said");
    await client.request("chat.Say", {text: "héllo 🌍"});
    assert.deepEqual((await said)[0], {role, text: "héllo 🌍"});
  });

  it("learns the catalogue, the zones and a speaker's name", async () => {
    const [{client}, other] = await Promise.all([cluster.enter(), cluster.enter({}, "Ottilie")]);
    const {items, currency} = await client.request("shop.List");
    assert.equal(currency, GOLD);
    assert.equal(items.find(({id}) => id === POTION).price, 1);
    assert.equal((await client.request("zone.List")).zones[0].name, "Meadow");
    await other.client.request("zone.Travel", {zone: 2});
    assert.equal((await client.request("chat.Who", {role: other.role})).name, "Ottilie");
    await assert.rejects(client.request("chat.Who", {role: "12345"}), {code: "NOT_FOUND"});
  });

  it("splits and joins a message larger than a frame", async () => {
    const {client} = await cluster.enter();
    const text = "aé".repeat(60000);
    assert.equal((await client.request("echo.Echo", {text})).text, text);
  });

  it("comes back by a stored token, and the client that it replaces stays away", async () => {
    const {client: old, token, role} = await cluster.enter();
    await old.request("shop.Buy", {item: POTION, count: 3});
    const ended = next(old, "state", (state) => state === "ended");
    const client = cluster.connect();
    const renewed = next(client, "token");
    await Promise.all([client.request("account.Renew", {token}), client.request("role.Enter", {role})]);
    assert.notEqual((await renewed)[0], token);
    assert.equal(await holds(client, POTION), 3);
    assert.equal((await ended)[1].reason, "REPLACED");
    await assert.rejects(old.request("echo.Echo"), {code: "CANCELLED"});
  });
}

function recovery() {
  it("gets what it missed, once and in order, on the same stream", async () => {
    const {sockets, WebSocket} = watchedSockets();
    const [{client}, talker] = await Promise.all([cluster.enter({WebSocket}), cluster.enter()]);
    const heard = [];
    client.on("chat.Said", ({text}) => heard.push(text));
    client.on("opened", () => heard.push("a new stream"));
    await talker.client.request("chat.Say", {text: "one"});
    await until("the first line", () => heard.length);
    sockets[0].pause();
    for (const text of ["two", "three"]) await talker.client.request("chat.Say", {text});
    sockets[0].onmessage = null;
    sockets[0].terminate();
    await client.request("chat.Say", {text: "four"});
    await client.request("echo.Echo");
    assert.deepEqual(heard, ["one", "two", "three", "four"]);
    assert.equal(client.gateway, "gateway-2");
  });

  for (const [victim, signal] of [["gateway", "SIGKILL"], ["world", "SIGKILL"], ["gateway", "SIGTERM"]]) {
    it(`makes each purchase once through a ${victim}'s ${signal}`, async () => {
      const {client} = await cluster.enter();
      const name = victim === "world" ? (await client.request("echo.Where")).world : client.gateway;
      const states = [];
      client.on("state", (state) => states.push(state));
      const buy = () => client.request("shop.Buy", {item: POTION, count: 1});
      const purchases = Array.from({length: 600}, buy);
      await purchases[20];
      const restarted = cluster.restart(name, signal);
      await until("the interruption", () => states.length);
      await Promise.all([...purchases, ...Array.from({length: 100}, buy), restarted]);
      assert.deepEqual([await holds(client, POTION), await holds(client, GOLD)], [700, 300]);
      assert.deepEqual([states[0], states.at(-1)], ["reconnecting", "online"]);
    });
  }

  it("leaves a frozen gateway for another", async () => {
    const {client} = await cluster.enter({pingMs: 50, timeoutMs: 500});
    const {pid, name} = cluster.find(client.gateway);
    process.kill(pid, "SIGSTOP");
    try {
      await client.request("shop.Buy", {item: POTION, count: 1});
    } finally {
      process.kill(pid, "SIGCONT");
    }
    assert.notEqual(client.gateway, name);
    assert.equal(await holds(client, POTION), 1);
  });
}

describe("the JavaScript client", {timeout: 120000}, () => {
  before(async () => (cluster = await startCluster(["--gateways", "2", "--worlds", "2", "--threads", "1"])));
  after(() => cluster.stop());
  ordinaryPlay();
  recovery();
});
