// The client of a Tyr cluster, for browsers and Node. tyr.d.ts holds its contract, and docs/protocol.md its rules.

/** @typedef {import("./tyr.js").Client} Contract */
/** @typedef {import("./tyr.js").Options} Options */
/** @typedef {import("./tyr.js").Socket} Socket */
/** @typedef {import("./tyr.js").State} State */

const OP = {HELLO: 1, PING: 2, ACK: 3, RESUME: 4, OPENED: 5, INTERRUPTED: 6, KICKED: 7, ENTER: 8, LEAVE: 9};
const FLAG = {ENCRYPTION: 0xc, NUMBERED: 0x20, ERROR: 0x40, COUNTED: 0x80, MORE: 0x100, JSON: 0x200};
const KNOWN_FLAGS = Object.values(FLAG).reduce((all, flag) => all | flag);
const LOGINS = ["account.Guest", "account.Register", "account.Login", "account.Renew", "account.Platform"];
const PASSING_CODES = ["UNAVAILABLE", "OUTCOME_UNKNOWN", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "ABORTED"];

const MAGIC = 0x5459;
const HEADER_BYTES = 12;
const PART_BYTES = 0xffff - 4;
const OWN_NUMBER = 0xffffffff; // of the session's own requests, which stand outside the numbering
const WINDOW = 256;
const MOST_CALLS = 4096;
const MOST_HELD = 4096;
const ACK_BYTES = 32 << 10;
const ACK_MS = 1000;
const BUSY_PING_MS = 1000;
const STALL_MS = 10000; // the longest that a gateway holds frames unread
const FIRST_BACKOFF_MS = 40;
const MOST_BACKOFF_MS = 1000;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
const now = () => performance.now();

export class TyrError extends Error {
  /** @param {string} code @param {string} message @param {string} [reason] */
  constructor(code, message, reason) {
    super(message);
    this.name = "TyrError";
    this.code = code;
    this.reason = reason;
  }
}

// Frames.

/** @typedef {{opcode: number, sender: number, flags: number, number: number, bytes: Uint8Array}} Message */

/** @param {number} opcode @param {number} number 0 for none @param {Uint8Array} body */
function* framesOf(opcode, number, body) {
  const start = HEADER_BYTES + (number ? 4 : 0);
  for (let at = 0; at === 0 || at < body.length; at += PART_BYTES) {
    const part = body.subarray(at, at + PART_BYTES);
    const frame = new Uint8Array(start + part.length);
    const view = new DataView(frame.buffer);
    view.setUint16(0, MAGIC);
    view.setUint16(2, frame.length - HEADER_BYTES);
    view.setUint16(4, opcode);
    view.setUint16(10, FLAG.JSON | (number ? FLAG.NUMBERED : 0) | (at + PART_BYTES < body.length ? FLAG.MORE : 0));
    if (number) view.setUint32(HEADER_BYTES, number);
    frame.set(part, start);
    yield frame;
  }
}

/** Bytes that gather at a cost in proportion to their number, however small the pieces. */
class Pile {
  #room = new Uint8Array(0);
  size = 0;

  /** @param {Uint8Array} bytes */
  add(bytes) {
    if (this.size + bytes.length > this.#room.length) {
      const larger = new Uint8Array(Math.max(this.size + bytes.length, 2 * this.size));
      larger.set(this.#room);
      this.#room = larger;
    }
    this.#room.set(bytes, this.size);
    this.size += bytes.length;
  }

  take() {
    const bytes = this.#room.subarray(0, this.size);
    this.#room = new Uint8Array(0);
    this.size = 0;
    return bytes;
  }
}

/** Turns one connection's bytes, cut anywhere, into whole messages. */
class Reader {
  #unread = new Pile();
  #wantedBytes = HEADER_BYTES;
  #parts = new Pile();
  #mostBytes;

  /** @param {number} mostBytes */
  constructor(mostBytes) {
    this.#mostBytes = mostBytes;
  }

  /** @param {Uint8Array} chunk @returns {Generator<Message>} */
  *read(chunk) {
    this.#unread.add(chunk);
    if (this.#unread.size < this.#wantedBytes) return;
    let bytes = this.#unread.take();
    for (this.#wantedBytes = HEADER_BYTES; bytes.length >= HEADER_BYTES; this.#wantedBytes = HEADER_BYTES) {
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      const flags = view.getUint16(10);
      const start = HEADER_BYTES + (flags & FLAG.NUMBERED ? 4 : 0);
      const end = (this.#wantedBytes = HEADER_BYTES + view.getUint16(2));
      if (view.getUint16(0) !== MAGIC || flags & ~KNOWN_FLAGS || end < start)
        throw new TyrError("DATA_LOSS", "the gateway sent a broken frame");
      if (bytes.length < end) break;
      if (this.#parts.size + end - start > this.#mostBytes)
        throw new TyrError("RESOURCE_EXHAUSTED", `the gateway sent a message of more than ${this.#mostBytes} bytes`);
      this.#parts.add(bytes.subarray(start, end));
      bytes = bytes.subarray(end);
      if (flags & FLAG.MORE) continue;
      const number = flags & FLAG.NUMBERED ? view.getUint32(HEADER_BYTES) : 0;
      yield {opcode: view.getUint16(4), sender: view.getUint32(6), flags, number, bytes: this.#parts.take()};
    }
    this.#unread.add(bytes);
  }
}

/** @param {Message} message @returns {any} */
function bodyOf(message) {
  try {
    return message.bytes.length ? JSON.parse(decoder.decode(message.bytes)) ?? {} : {};
  } catch {
    throw new TyrError("DATA_LOSS", `the body of opcode ${message.opcode} is not JSON`);
  }
}

/** @param {Message} message */
function errorOf(message) {
  const body = message.flags & FLAG.ERROR ? bodyOf(message) : undefined;
  return body && new TyrError(body.code ?? "UNKNOWN", body.message ?? "");
}

/** A kick before Hello is binary protobuf, whose first field is the reason.
 * @param {Message} message */
function kickOf(message) {
  const reasons = ["BAD_FRAME", "TOO_LARGE", "NOT_LOGGED_IN", "REPLACED", "TIMED_OUT", "TOO_MANY_CONNECTIONS",
    "OPERATOR"];
  const body = message.flags & FLAG.JSON ? bodyOf(message) : {reason: reasons[message.bytes[1] - 1]};
  const reason = body.reason ?? "UNSPECIFIED";
  return new TyrError("ABORTED", `kicked (${reason})${body.message ? `: ${body.message}` : ""}`, reason);
}

// Requests.

/**
 * @typedef {object} Call
 * @property {string} name
 * @property {Uint8Array} bytes
 * @property {boolean} login
 * @property {number} hellos how many were sent before it was made
 * @property {number} opcode 0 until it is known, like the number
 * @property {number} number
 * @property {(body: any) => void} resolve
 * @property {(error: TyrError) => void} reject
 */

/** The server knows a repeat only within one session and role, so nothing may be in flight while either changes.
 * @param {Call} call */
const travelsAlone = (call) => call.login || call.opcode === OP.ENTER || call.opcode === OP.LEAVE;

class Calls {
  /** @type {Call[]} */
  waiting = [];
  /** By number, oldest first.
   * @type {Map<number, Call>} */
  sent = new Map();
  #lastNumber = 0;

  /** Whether a gateway may rightly not be reading, so that no more is sent either. */
  get stalled() {
    const [oldest] = this.sent.values();
    return oldest !== undefined && (travelsAlone(oldest) || this.#lastNumber - oldest.number + 1 >= WINDOW);
  }

  /** Numbers the first waiting call, if it may be sent now. */
  admit() {
    const call = this.waiting[0];
    if (this.stalled || (this.sent.size && travelsAlone(call))) return false;
    if (this.#lastNumber + 1 === OWN_NUMBER) throw new TyrError("OUT_OF_RANGE", "the request numbers are used up");
    call.number = ++this.#lastNumber;
    this.sent.set(call.number, call);
    this.waiting.shift();
    return true;
  }

  abandon() {
    for (const call of this.sent.values())
      call.reject(new TyrError("OUTCOME_UNKNOWN", `the session ended before the reply to ${call.name} came`));
    for (const call of this.waiting.splice(0))
      call.reject(new TyrError("CANCELLED", `the session ended before ${call.name} was sent`));
    this.sent.clear();
  }
}

// The session.
//
//   away ──► greeting ──► resuming ◄──► refused        Any phase with a connection falls back to `away` when that is
//               │          │   ▲                       lost, and any phase may become `ended`.
//      no token │          ▼   │ Interrupted
//               └───────►  ready

/** @param {Options} options */
function checked(options) {
  const {gateways, WebSocket = globalThis.WebSocket, build = 0} = options;
  const {pingMs = 5000, timeoutMs = 3000, giveUpMs = Infinity, messageBytes = 4 << 20} = options;
  if (!Array.isArray(gateways) || !gateways.length || !gateways.every((url) => /^wss?:\/\/[^/]/.test(url)))
    throw new TypeError("gateways must be a list of ws:// or wss:// URLs");
  if (!WebSocket) throw new TypeError("there is no global WebSocket: pass one, such as that of the package ws");
  for (const [name, value] of Object.entries({pingMs, timeoutMs, giveUpMs, messageBytes}))
    if (typeof value !== "number" || !(value > 0)) throw new TypeError(`${name} must be a number above 0`);
  return {gateways: [...gateways], WebSocket, build, pingMs, timeoutMs, giveUpMs, messageBytes};
}

/** @implements {Contract} */
export class Client {
  /** @type {State} */
  state = "connecting";
  gateway = "";

  #options;
  /** @type {Map<string, Set<Function>>} */
  #listeners = new Map();
  #calls = new Calls();
  /** @type {"away" | "greeting" | "resuming" | "refused" | "ready" | "ended"} */
  #phase = "away";
  /** @type {Socket | undefined} */
  #socket;
  #connections = 0;
  #failures = 0;
  #cause = "no gateway answered";

  /** @type {Map<string, number>} */
  #opcodes = new Map();
  /** "" for an opcode that the gateway could not name.
   * @type {Map<number, string>} */
  #names = new Map();
  #hellos = 0;
  #answeredHellos = 0;
  /** A push of an unknown opcode and all behind it, not counted yet, until Hello is answered.
   * @type {Message[]} */
  #held = [];

  #token = "";
  #stream = "0";
  #received = 0;
  #unackedBytes = 0;
  #resumeAgain = false; // the answer to the pending Resume is out of date
  #pinging = false;

  #at = {offline: now(), greeted: 0, asked: 0, quiet: 0, pinged: 0, retry: 0, ack: 0, timer: Infinity};
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Options} options */
  constructor(options) {
    this.#options = checked(options);
    queueMicrotask(() => this.#step()); // so that listeners hear even of a failure to open the first socket
  }

  /** @param {string} name @param {object} [body] @param {{login?: boolean}} [marks] @returns {Promise<any>} */
  request(name, body = {}, marks = {}) {
    return new Promise((resolve, reject) => {
      if (this.#phase === "ended") throw new TyrError("CANCELLED", `the client has ended: ${this.#cause}`);
      if (name.startsWith("session.")) throw new TyrError("INVALID_ARGUMENT", `${name} is the client's own to send`);
      if (this.#calls.waiting.length + this.#calls.sent.size >= MOST_CALLS)
        throw new TyrError("RESOURCE_EXHAUSTED", `${MOST_CALLS} requests are unanswered`);
      let bytes;
      try {
        bytes = encoder.encode(JSON.stringify(body));
      } catch (error) {
        throw new TyrError("INVALID_ARGUMENT", `the body of ${name} is no JSON: ${error}`);
      }
      const login = marks.login || LOGINS.includes(name);
      this.#calls.waiting.push({name, bytes, login, hellos: this.#hellos, opcode: 0, number: 0, resolve, reject});
      this.#step();
    });
  }

  /** @param {string} name @param {Function} listener */
  on(name, listener) {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  close() {
    this.#end(new TyrError("CANCELLED", "it was closed"));
  }

  /** In microtasks, so that events keep their order with replies, and no listener runs in the middle of a change.
   * @param {string} name @param {unknown[]} values */
  #emit(name, ...values) {
    const listeners = this.#listeners.get(name);
    for (const listener of listeners ?? []) queueMicrotask(() => listeners?.has(listener) && listener(...values));
  }

  /** @param {State} state @param {TyrError} [cause] */
  #show(state, cause) {
    if (this.state === state) return;
    if (this.state === "online") this.#at.offline = now();
    this.state = state;
    this.#emit("state", state, cause);
  }

  // The connection.

  #connect() {
    const {gateways, WebSocket, messageBytes} = this.#options;
    const url = gateways[this.#connections++ % gateways.length];
    const socket = (this.#socket = new WebSocket(url));
    const reader = new Reader(messageBytes);
    /** @param {(event: any) => void} handle @returns {(event: any) => void} */
    const whileCurrent = (handle) => (event) => socket === this.#socket && this.#step(() => handle(event));
    socket.binaryType = "arraybuffer";
    socket.onopen = whileCurrent(() => this.#greet());
    socket.onerror = whileCurrent((event) => this.#lose(`${url}: ${event.message ?? "the connection failed"}`));
    socket.onclose = whileCurrent(() => this.#lose(`${url}: the connection was closed`));
    socket.onmessage = whileCurrent((event) => {
      this.#at.quiet = now();
      for (const message of reader.read(new Uint8Array(event.data))) {
        this.#sort(message);
        if (socket !== this.#socket) break;
      }
    });
    this.#phase = "greeting";
    this.#at.greeted = this.#at.asked = now();
  }

  #disconnect() {
    const socket = this.#socket;
    this.#socket = undefined;
    this.#held = [];
    this.#pinging = false;
    socket?.close();
  }

  /** @param {number} opcode @param {number} number @param {Uint8Array} bytes */
  #send(opcode, number, bytes) {
    for (const frame of framesOf(opcode, number, bytes)) this.#socket?.send(frame);
  }

  /** @param {number} opcode @param {object} body */
  #ask(opcode, body) {
    this.#at.asked = now();
    this.#send(opcode, OWN_NUMBER, encoder.encode(JSON.stringify(body)));
  }

  // Changes of phase.

  /** @param {string} why */
  #interrupt(why) {
    this.#cause = why;
    if (this.state === "online") this.#show("reconnecting", new TyrError("UNAVAILABLE", why));
  }

  /** The jitter keeps the players of a dead gateway from all coming back in the same instant.
   * @param {"away" | "refused"} phase */
  #backOff(phase) {
    const longestMs = Math.min(FIRST_BACKOFF_MS * 2 ** this.#failures++, MOST_BACKOFF_MS);
    this.#at.retry = now() + (longestMs * (1 + Math.random())) / 2;
    this.#phase = phase;
  }

  /** @param {string} why */
  #lose(why) {
    this.#disconnect();
    this.#interrupt(why);
    this.#backOff("away");
  }

  /** @param {TyrError} cause */
  #end(cause) {
    if (this.#phase === "ended") return;
    this.#phase = "ended";
    this.#cause = cause.message;
    clearTimeout(this.#timer);
    this.#disconnect();
    this.#show("ended", cause);
    this.#calls.abandon();
  }

  #greet() {
    this.#hellos++;
    this.#ask(OP.HELLO, {version: 1, build: this.#options.build});
  }

  #refreshNames() {
    if (this.#answeredHellos === this.#hellos) this.#greet();
  }

  #resume() {
    this.#ask(OP.RESUME, {token: this.#token, stream: this.#stream, received: this.#received});
    this.#phase = "resuming";
    this.#resumeAgain = false;
  }

  #becomeReady() {
    this.#phase = "ready";
    this.#failures = 0;
    this.#at.pinged = -Infinity;
    for (const call of this.#calls.sent.values()) this.#send(call.opcode, call.number, call.bytes);
    this.#show("online");
  }

  /** @param {string} stream */
  #setStream(stream) {
    this.#stream = stream;
    this.#received = this.#unackedBytes = 0;
  }

  /** Requests of the old session must never reach a new one, which would take them for new and apply them again.
   * @param {TyrError} cause */
  #logOut(cause) {
    this.#token = "";
    this.#setStream("0");
    this.#lose(cause.message);
    this.#emit("loggedOut", cause);
    this.#calls.abandon();
  }

  // Messages from the gateway.

  /** @param {Message} message */
  #sort(message) {
    const {opcode, number} = message;
    if (opcode === OP.KICKED && !number) this.#end(kickOf(message));
    else if (opcode === OP.HELLO) this.#onWelcome(message);
    else if (opcode === OP.PING) this.#onPong();
    else if (!this.#held.length && (number || opcode <= OP.KICKED || this.#names.has(opcode))) this.#receive(message);
    else if (this.#held.push(message) > MOST_HELD) this.#lose("the gateway does not answer Hello");
    else this.#refreshNames();
  }

  /** @param {Message} message */
  #receive(message) {
    if (message.flags & FLAG.COUNTED && this.#stream !== "0") {
      if (!this.#unackedBytes) this.#at.ack = now() + ACK_MS;
      this.#received = (this.#received + 1) >>> 0;
      this.#unackedBytes += HEADER_BYTES + message.bytes.length;
    }
    if (message.opcode === OP.RESUME) this.#onResumed(errorOf(message));
    else if (message.number) this.#onReply(message);
    else if (message.opcode === OP.INTERRUPTED) this.#onInterrupted(bodyOf(message));
    else if (message.opcode === OP.OPENED) this.#onOpened(bodyOf(message));
    else this.#onPush(message);
  }

  /** @param {Message} reply */
  #onWelcome(reply) {
    const error = errorOf(reply);
    if (error) return PASSING_CODES.includes(error.code) ? this.#lose(error.message) : this.#end(error);
    const {opcodes = {}, gateway = ""} = bodyOf(reply);
    this.gateway = gateway;
    this.#answeredHellos = this.#hellos;
    this.#opcodes = new Map(Object.entries(opcodes));
    for (const [name, opcode] of this.#opcodes) this.#names.set(opcode, name);
    if (this.#phase === "greeting") return this.#token ? this.#resume() : this.#becomeReady();
    for (const message of this.#held.splice(0)) if (this.#socket) this.#receive(message);
  }

  #onPong() {
    this.#pinging = false;
    this.#emit("latency", now() - this.#at.pinged);
  }

  /** @param {TyrError | undefined} error */
  #onResumed(error) {
    if (this.#phase !== "resuming") return;
    // The fault may be this gateway's alone, and it kicks a connection that takes too long to log in.
    const triedLong = now() - Math.max(this.#at.greeted, this.#at.offline) >= this.#options.timeoutMs;
    if (this.#resumeAgain) this.#backOff("refused");
    else if (!error) this.#becomeReady();
    else if (error.code === "UNAUTHENTICATED") this.#logOut(error);
    else if (!PASSING_CODES.includes(error.code)) this.#end(error);
    else if (triedLong) this.#lose(error.message);
    else {
      this.#interrupt(error.message);
      this.#backOff("refused");
    }
  }

  /** @param {{reconnect?: boolean}} body */
  #onInterrupted({reconnect}) {
    if (reconnect || !this.#token) this.#lose("the gateway asked for a new connection");
    else if (this.#phase === "resuming") this.#resumeAgain = true;
    else if (this.#phase === "ready") {
      this.#interrupt("the world is out of reach");
      this.#resume();
    }
  }

  /** @param {{stream: string}} body */
  #onOpened({stream}) {
    this.#setStream(stream);
    this.#emit("opened");
  }

  /** @param {Message} reply */
  #onReply(reply) {
    const call = this.#calls.sent.get(reply.number);
    if (!call) return; // a second reply to a request that was sent again
    const error = errorOf(reply);
    const body = error ? undefined : bodyOf(reply);
    this.#calls.sent.delete(call.number);
    if (error) return call.reject(error);
    if (call.opcode === OP.LEAVE) this.#setStream("0");
    if (call.login && body.token) {
      this.#token = body.token;
      this.#resumeAgain = true; // a pending Resume names the token that this login has ended
      this.#setStream("0");
      this.#emit("token", this.#token);
    }
    call.resolve(body);
  }

  /** @param {Message} push */
  #onPush(push) {
    const name = this.#names.get(push.opcode) ?? "";
    this.#names.set(push.opcode, name);
    if (!name) return;
    const body = bodyOf(push);
    this.#emit(name, body, push.sender);
    this.#emit("push", name, body, push.sender);
  }

  // Time. Whatever happens is followed by one step, which does what is due and sets the one timer.

  #dueTimes() {
    const {timeoutMs, pingMs, giveUpMs} = this.#options;
    const phase = this.#phase;
    const at = this.#at;
    const silent = Math.max(at.asked, at.quiet) + timeoutMs;
    const due = {giveUp: Infinity, timeout: Infinity, retry: Infinity, ping: Infinity, ack: Infinity};
    if (this.state !== "online") due.giveUp = at.offline + giveUpMs;
    if (phase === "away" || phase === "refused") due.retry = at.retry;
    if (phase === "greeting") due.timeout = at.asked + timeoutMs;
    if (phase === "resuming") due.timeout = silent + STALL_MS;
    if (phase !== "ready") return due;
    if (this.#unackedBytes) due.ack = this.#unackedBytes >= ACK_BYTES ? 0 : at.ack;
    if (this.#pinging) due.timeout = silent + (this.#calls.stalled ? STALL_MS : 0);
    else due.ping = Math.min(at.pinged + pingMs, this.#calls.sent.size ? at.quiet + BUSY_PING_MS : Infinity);
    return due;
  }

  #sendWaiting() {
    const calls = this.#calls;
    for (let call; (call = calls.waiting[0]); ) {
      call.opcode = this.#opcodes.get(call.name) ?? 0;
      if (call.opcode) {
        if (!calls.admit()) return;
        // The quiet of an idle connection must not count against the request that ends it.
        if (calls.sent.size === 1 && !this.#pinging) this.#at.quiet = now();
        this.#send(call.opcode, call.number, call.bytes);
      } else if (this.#answeredHellos <= call.hellos) {
        return this.#refreshNames(); // its module may have been loaded since
      } else {
        calls.waiting.shift();
        call.reject(new TyrError("UNIMPLEMENTED", `the gateway lists no message ${call.name}`));
      }
    }
  }

  #doWhatIsDue() {
    if (this.#phase === "ready") this.#sendWaiting();
    const due = this.#dueTimes();
    const time = now();
    if (time >= due.giveUp) return this.#end(new TyrError("UNAVAILABLE", this.#cause));
    if (time >= due.timeout) return this.#lose("the gateway does not answer");
    if (time >= due.retry) return this.#phase === "away" ? this.#connect() : this.#resume();
    if (time >= due.ack) {
      this.#send(OP.ACK, 0, encoder.encode(JSON.stringify({stream: this.#stream, received: this.#received})));
      this.#unackedBytes = 0;
    }
    if (time >= due.ping) {
      this.#ask(OP.PING, {});
      this.#pinging = true;
      this.#at.pinged = time;
    }
  }

  /** @param {() => void} [event] */
  #step(event) {
    // A timer this late means that the machine slept, and had no chance to try.
    const lateMs = now() - Math.max(this.#at.timer, this.#at.offline);
    if (lateMs > MOST_BACKOFF_MS) this.#at.offline += lateMs;
    try {
      event?.();
      if (this.#phase !== "ended") this.#doWhatIsDue();
    } catch (error) {
      // A new connection mends broken bytes. Anything else would only happen again.
      if (!(error instanceof TyrError)) this.#end(new TyrError("INTERNAL", String(error)));
      else if (error.code === "DATA_LOSS") this.#lose(error.message);
      else this.#end(error);
    }
    const next = Math.min(...Object.values(this.#dueTimes()), now() + 60000);
    if (this.#phase === "ended" || (next >= this.#at.timer && this.#at.timer > now())) return;
    clearTimeout(this.#timer);
    this.#at.timer = next;
    this.#timer = setTimeout(() => this.#step(() => (this.#at.timer = Infinity)), Math.max(0, next - now()));
  }
}
