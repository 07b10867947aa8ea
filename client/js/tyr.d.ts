// The contract of tyr.js, which tsc checks against this file. docs/javascript.md is the guide.

/** What the client uses of a WebSocket. The browsers' class and that of the package `ws` both fit. */
export interface Socket {
  binaryType: string;
  onopen: ((event: any) => void) | null;
  onmessage: ((event: any) => void) | null;
  onerror: ((event: any) => void) | null;
  onclose: ((event: any) => void) | null;
  send(bytes: Uint8Array): void;
  close(): void;
}

export interface Options {
  /** Such as `wss://play.example.com/ws`. They are tried in turn, from the first. */
  gateways: readonly string[];
  /** By default the global one, which Node has from version 22. */
  WebSocket?: new (url: string) => Socket;
  /** The game's own build number, for `gateway.min_build`. 0 by default. */
  build?: number;
  /** The time between two pings. 5,000 by default. */
  pingMs?: number;
  /** How long a gateway may owe an answer and say nothing. 3,000 by default. */
  timeoutMs?: number;
  /** The client ends after this long without being online, not counting sleep. By default it never does. */
  giveUpMs?: number;
  /** A larger message from the server ends the client. 4 MiB by default. */
  messageBytes?: number;
}

/** Requests wait while it is "connecting" or "reconnecting". "ended" is final. */
export type State = "connecting" | "online" | "reconnecting" | "ended";

export class TyrError extends Error {
  constructor(code: string, message: string, reason?: string);
  /** A name of `session.Code`, such as "NOT_FOUND". Later releases may add names, here and to `reason`. */
  readonly code: string;
  /** After a kick, whose code is "ABORTED": a name of `session.Kicked.Reason`, such as "REPLACED". */
  readonly reason: string | undefined;
}

export interface Events {
  /** Each change, so never "connecting". `cause` comes with "reconnecting" and "ended". */
  state: (state: State, cause?: TyrError) => void;
  /** A new stream: forget the role's state, which follows as pushes. */
  opened: () => void;
  /** A login has succeeded. Keep the token for `account.Renew`; it is a secret. */
  token: (token: string) => void;
  /** The session is gone: log in again. This comes before the rejections of that session's requests. */
  loggedOut: (cause: TyrError) => void;
  /** A ping's round trip to the gateway. */
  latency: (ms: number) => void;
  /** Any push of the game's, and `session.Queued`. `sender` is the entity that it comes from, or 0. */
  push: (name: string, body: any, sender: number) => void;
}

/**
 * Bodies are proto3 JSON: names in camelCase, 64-bit numbers as strings, and fields at their default may be missing.
 * Listeners, and code that awaits a request, run in the order in which the messages came.
 */
export class Client {
  /** Begins to connect. Throws a TypeError for options that cannot work. */
  constructor(options: Options);

  readonly state: State;
  /** The name of the latest gateway to answer, or "". */
  readonly gateway: string;

  /**
   * Settles exactly once, with the reply's body or a TyrError, however often the request has to be sent. Beside the
   * server's codes: UNIMPLEMENTED for a name that the gateway does not list; RESOURCE_EXHAUSTED with 4,096 requests
   * unanswered; INVALID_ARGUMENT for `session.*`, or a body that is no JSON. When the session or the client ends,
   * OUTCOME_UNKNOWN for a request that was sent, and CANCELLED for any other.
   *
   * `login` marks a game's own login, which is answered with an `account.Session`. Those of `account` need no mark.
   */
  request<Reply = any>(name: string, body?: object, marks?: {login?: boolean}): Promise<Reply>;

  /** Listens for an event, or for the pushes of one name. The function that it returns stops that. */
  on<Name extends keyof Events>(name: Name, listener: Events[Name]): () => void;
  on<Body = any>(name: `${string}.${string}`, listener: (body: Body, sender: number) => void): () => void;

  /** Ends the client. Its role stays in the world for `limits.resume_ms`, unless `role.Leave` was answered before. */
  close(): void;
}
