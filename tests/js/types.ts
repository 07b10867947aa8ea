// What a TypeScript user gets. tsc checks this file; nothing runs it.
import {Client, State, TyrError} from "../../client/js";

const client = new Client({gateways: ["ws://127.0.0.1:7002/ws"], WebSocket});
client.on("state", (state, cause) => [state, cause] as [State, TyrError | undefined]);
client.on<{text: string}>("chat.Said", ({text}) => text.length);
client.request<{role: string}>("role.Create", {name: "Astrid"}).then(({role}) => role.length);

// @ts-expect-error: no such event
client.on("stat", () => {});
// @ts-expect-error: a latency is a number
client.on("latency", (ms: string) => ms);
// @ts-expect-error: the gateways are required
new Client({});
