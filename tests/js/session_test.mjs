// The client's rules that a real cluster seldom shows, with the test in the gateway's place.
import assert from "node:assert/strict";
import {test} from "node:test";

import {Client} from "../../client/js/tyr.js";
import {next, until} from "./cluster.mjs";

const OP = {HELLO: 1, PING: 2, ACK: 3, RESUME: 4, OPENED: 5, INTERRUPTED: 6, KICKED: 7, LEAVE: 9,
            GUEST: 16, PLATFORM: 20, ECHO: 256, SAID: 305, CLUB: 1024};
const [NUMBERED, ERROR, COUNTED, MORE, JSON_BODY] = [0x20, 0x40, 0x80, 0x100, 0x200];
const opcodes = {"account.Guest": OP.GUEST, "role.Leave": OP.LEAVE, "echo.Echo": OP.ECHO, "chat.Said": OP.SAID,
                 "account.Platform": OP.PLATFORM, "club.Login": OP.CLUB};

function frame(opcode, flags, body, number = 0) {
  const head = Buffer.alloc(number ? 16 : 12);
  head.write("TY");
  head.writeUInt16BE(head.length - 12 + Buffer.byteLength(body), 2);
  head.writeUInt16BE(opcode, 4);
  head.writeUInt16BE(flags | (number ? NUMBERED : 0), 10);
  if (number) head.writeUInt32BE(number, 12);
  return Buffer.concat([head, Buffer.from(body)]);
}

class FakeSocket {
  sent = [];
  closed = false;

  send(bytes) {
    const sent = Buffer.from(bytes);
    const number = sent.readUInt16BE(10) & NUMBERED ? sent.readUInt32BE(12) : 0;
    this.sent.push({opcode: sent.readUInt16BE(4), number, body: JSON.parse(sent.subarray(number ? 16 : 12))});
  }
  close() {
    this.closed = true;
  }
  all(opcode) {
    return this.sent.filter((message) => message.opcode === opcode);
  }
  async take(opcode) {
    const [message] = await until(`opcode ${opcode}`, () => this.all(opcode).length && this.all(opcode));
    this.sent.splice(this.sent.indexOf(message), 1);
    return message;
  }
  deliver(...frames) {
    this.onmessage({data: Uint8Array.from(Buffer.concat(frames)).buffer});
  }
  push(opcode, body, flags = 0) {
    this.deliver(frame(opcode, JSON_BODY | flags, JSON.stringify(body)));
  }
  reply({opcode, number}, body, flags = 0) {
    this.deliver(frame(opcode, JSON_BODY | flags, JSON.stringify(body), number));
  }
  async answer(opcode, body, flags) {
    const request = await this.take(opcode);
    this.reply(request, body, flags);
    return request.body;
  }
}

function start(t, options = {}) {
  const sockets = [];
  function WebSocket() {
    return sockets[sockets.push(new FakeSocket()) - 1];
  }
  const client = new Client({gateways: ["ws://127.0.0.1/ws"], WebSocket, timeoutMs: 60000, ...options});
  t.after(() => client.close());
  async function accept() {
    const socket = await until("a connection", () => sockets.find((each) => !each.closed));
    socket.onopen({});
    await socket.answer(OP.HELLO, {opcodes});
    return socket;
  }
  return {client, sockets, accept};
}

/** Logged in, on stream 7. */
async function play(t, options) {
  const started = start(t, options);
  const socket = await started.accept();
  await Promise.all([started.client.request("account.Guest"), socket.answer(OP.GUEST, {token: "secret"})]);
  socket.push(OP.OPENED, {stream: "7"});
  return {...started, socket};
}

const outcomeOf = (request) => request.then(() => "OK", ({code}) => code);

test("a socket that cannot even be made ends the client in its listeners' hearing", async (t) => {
  function WebSocket() {
    throw new Error("mixed content");
  }
  const [state, cause] = await next(start(t, {WebSocket}).client, "state");
  assert.equal(state, "ended");
  assert.match(cause.message, /mixed content/);
});

test("options and requests that cannot work are refused by name", async (t) => {
  assert.throws(() => new Client({gateways: ["127.0.0.1:7002"]}), /ws:\/\//);
  assert.throws(() => start(t, {pingMs: 0}), /pingMs/);
  const {client} = start(t);
  await assert.rejects(client.request("session.Resume"), {code: "INVALID_ARGUMENT"});
  await assert.rejects(client.request("echo.Echo", {text: 1n}), {code: "INVALID_ARGUMENT"});
  const waiting = Array.from({length: 4096}, () => outcomeOf(client.request("echo.Echo")));
  const surplus = Array.from({length: 20000}, () => outcomeOf(client.request("echo.Echo")));
  assert.deepEqual(new Set(await Promise.all(surplus)), new Set(["RESOURCE_EXHAUSTED"]));
  client.close();
  assert.deepEqual(new Set(await Promise.all(waiting)), new Set(["CANCELLED"]));
});

test("the window moves only when its oldest request is answered", async (t) => {
  const {client, socket} = await play(t);
  for (let i = 0; i < 300; i++) outcomeOf(client.request("echo.Echo"));
  const [first, second] = socket.all(OP.ECHO);
  socket.reply(second, {});
  assert.equal(socket.all(OP.ECHO).length, 256);
  socket.reply(first, {});
  assert.equal(socket.all(OP.ECHO).length, 258);
});

test("Leave travels alone", async (t) => {
  const {client, socket} = await play(t);
  for (const name of ["echo.Echo", "role.Leave", "echo.Echo"]) outcomeOf(client.request(name));
  assert.equal(socket.all(OP.LEAVE).length, 0);
  await socket.answer(OP.ECHO, {});
  assert.equal(socket.all(OP.ECHO).length, 0);
  await socket.answer(OP.LEAVE, {});
  assert.equal(socket.all(OP.ECHO).length, 1);
});

test("bytes may be cut anywhere, and a split message counts once", async (t) => {
  const {client, socket} = await play(t);
  const said = next(client, "chat.Said");
  const text = "x".repeat(40000);
  const bytes = Buffer.concat([frame(OP.SAID, JSON_BODY | COUNTED | MORE, `{"text": "${text}`),
                               frame(OP.SAID, JSON_BODY | COUNTED, '"}')]);
  for (let at = 0; at < bytes.length; at += 7) socket.deliver(bytes.subarray(at, at + 7));
  assert.equal((await said)[0].text, text);
  assert.deepEqual((await socket.take(OP.ACK)).body, {stream: "7", received: 1});
});

test("replies and pushes reach the game in the order in which they came", async (t) => {
  const {client, socket} = await play(t);
  const order = [];
  client.on("chat.Said", ({text}) => order.push(text));
  const replied = client.request("echo.Echo").then(() => order.push("reply"));
  const {number} = await socket.take(OP.ECHO);
  socket.deliver(frame(OP.SAID, JSON_BODY, '{"text": "before"}'), frame(OP.ECHO, JSON_BODY, "{}", number),
                 frame(OP.SAID, JSON_BODY, '{"text": "after"}'));
  await replied;
  assert.deepEqual(order, ["before", "reply", "after"]);
});

test("an interruption holds requests back, repeats Resume, and resends under the old numbers", async (t) => {
  const {client, socket} = await play(t);
  const early = client.request("echo.Echo", {text: "early"});
  const first = await socket.take(OP.ECHO);
  socket.push(OP.SAID, {}, COUNTED);
  socket.push(OP.SAID, {});
  socket.push(OP.INTERRUPTED, {});
  outcomeOf(client.request("echo.Echo", {text: "late"}));
  await socket.answer(OP.RESUME, {code: "UNAVAILABLE"}, ERROR);
  assert.deepEqual([client.state, socket.all(OP.ECHO)], ["reconnecting", []]);
  assert.deepEqual(await socket.answer(OP.RESUME, {}), {token: "secret", stream: "7", received: 1});
  assert.deepEqual(socket.all(OP.ECHO), [first, {...first, number: first.number + 1, body: {text: "late"}}]);
  socket.reply(first, {text: "one"});
  socket.reply(first, {text: "two"});
  assert.deepEqual([await early, client.state], [{text: "one"}, "online"]);
});

test("requests of a session that is gone never reach the next", async (t) => {
  const {client, socket, accept} = await play(t);
  const sent = outcomeOf(client.request("echo.Echo"));
  socket.onclose({});
  const unsent = outcomeOf(client.request("echo.Echo"));
  const loggedOut = next(client, "loggedOut");
  await (await accept()).answer(OP.RESUME, {code: "UNAUTHENTICATED"}, ERROR);
  await loggedOut;
  assert.deepEqual([await sent, await unsent], ["OUTCOME_UNKNOWN", "CANCELLED"]);
  assert.deepEqual((await accept()).sent.map(({opcode}) => opcode), [OP.PING]);
});

test("a platform's login and a game's own travel alone, and are resumed", async (t) => {
  for (const [name, marks] of [["account.Platform"], ["club.Login", {login: true}]]) {
    const {client, accept} = start(t);
    const socket = await accept();
    const login = client.request(name, {}, marks);
    outcomeOf(client.request("echo.Echo"));
    assert.deepEqual(socket.all(OP.ECHO), []);
    await Promise.all([login, socket.answer(opcodes[name], {token: "given"})]);
    socket.onclose({});
    assert.equal((await (await accept()).take(OP.RESUME)).body.token, "given");
  }
});

test("an unknown name or opcode is asked for, and nothing overtakes it", async (t) => {
  const {client, socket} = await play(t);
  outcomeOf(client.request("pets.Feed"));
  outcomeOf(client.request("echo.Echo"));
  await socket.answer(OP.HELLO, {opcodes: {...opcodes, "pets.Feed": 900}});
  assert.deepEqual(socket.sent.slice(-2).map(({opcode}) => opcode), [900, OP.ECHO]);

  const names = [];
  client.on("push", (name) => names.push(name));
  for (const opcode of [901, 902, OP.SAID]) socket.push(opcode, {}, COUNTED);
  await socket.answer(OP.HELLO, {opcodes: {...opcodes, "pets.Fed": 901}});
  socket.push(902, {}, COUNTED);
  socket.push(OP.INTERRUPTED, {});
  assert.equal((await socket.take(OP.RESUME)).body.received, 4);
  assert.deepEqual([names, socket.all(OP.HELLO)], [["pets.Fed", "chat.Said"], []]);
});

test("an unknown push holds back at most 4,096 messages", async (t) => {
  const {client, socket} = await play(t);
  socket.push(901, {}, COUNTED);
  for (let i = 1; i < 4096; i++) socket.push(OP.SAID, {}, COUNTED);
  await socket.take(OP.HELLO);
  assert.equal(client.state, "online");

  for (let i = 0; i < 20000; i++) socket.push(OP.SAID, {}, COUNTED);

  assert.equal(client.state, "reconnecting");
});

test("a kick before Hello ends the client, with its reason", async (t) => {
  const {client, sockets} = start(t);
  const ended = next(client, "state");
  await until("a connection", () => sockets.length);
  sockets[0].deliver(frame(OP.KICKED, 0, Buffer.from([8, 6])));
  sockets[0].onclose({});
  assert.equal((await ended)[1].reason, "TOO_MANY_CONNECTIONS");
  assert.deepEqual([client.state, sockets.length], ["ended", 1]);
});

test("broken bytes cost the connection, and too large a message the client", async (t) => {
  const {client, socket, accept} = await play(t, {messageBytes: 200});
  socket.deliver(Buffer.from("this is no frame"));
  assert.equal(client.state, "reconnecting");
  const ended = next(client, "state", (state) => state === "ended");
  (await accept()).push(OP.SAID, {text: "x".repeat(200)});
  assert.equal((await ended)[1].code, "RESOURCE_EXHAUSTED");
});

test("a message may have messageBytes", async (t) => {
  for (const bytes of [200, 201, 60000]) {
    const {client, socket} = await play(t, {messageBytes: 200});
    socket.push(OP.SAID, {text: "x".repeat(bytes - '{"text":""}'.length)});
    assert.equal(client.state, bytes > 200 ? "ended" : "online");
  }
});

test("it measures a ping, and gives up when told to", async (t) => {
  const {client, socket} = await play(t, {giveUpMs: 400});
  const latency = next(client, "latency");
  await socket.answer(OP.PING, {});
  assert.ok((await latency)[0] > 0);
  socket.onclose({});
  assert.equal((await next(client, "state", (state) => state === "ended"))[1].code, "UNAVAILABLE");
});

test("after an hour's sleep it resumes, and does not give up", async (t) => {
  const {client, socket, accept} = await play(t, {giveUpMs: 60000});
  socket.onclose({});
  const {performance} = globalThis;
  const awake = performance.now.bind(performance);
  Object.defineProperty(performance, "now", {value: () => awake() + 3600000, configurable: true});
  t.after(() => delete performance.now);
  assert.equal((await (await accept()).answer(OP.RESUME, {})).stream, "7");
  assert.equal(client.state, "online");
});
