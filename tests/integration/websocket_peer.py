"""Plays through Python's websockets and ssl, which share no code with Tyr. Usage: WEB_PORT TLS_PORT CA_FILE"""

import asyncio
import json
import socket
import ssl
import struct
import sys

import websockets

NUMBERED, ERROR, MORE, JSON = 0x20, 0x40, 0x100, 0x200
WEB_PORT, TLS_PORT, CA_FILE = sys.argv[1:]


def frames(opcode, number, body):
    data = json.dumps(body).encode()
    parts = [data[at : at + 60000] for at in range(0, len(data), 60000)]
    return b"".join(
        struct.pack(">2sHHIHI", b"TY", 4 + len(part), opcode, 0, NUMBERED | JSON | MORE * (i + 1 < len(parts)), number)
        + part
        for i, part in enumerate(parts)
    )


class Player:
    def __init__(self, websocket):
        self.websocket, self.unread, self.number, self.opcodes = websocket, b"", 0, {"session.Hello": 1}

    async def take(self, size):
        while len(self.unread) < size:
            self.unread += await self.websocket.recv()
        taken, self.unread = self.unread[:size], self.unread[size:]
        return taken

    async def call(self, name, body, cut=lambda data: data):
        self.number += 1
        await self.websocket.send(cut(frames(self.opcodes[name], self.number, body)))
        reply = b""
        while True:
            _, length, _, _, flags = struct.unpack(">2sHHIH", await self.take(12))
            data = await self.take(length)
            if flags & NUMBERED:
                reply += data[4:]
                if not flags & MORE:
                    assert not flags & ERROR, reply
                    return json.loads(reply)


async def play(url, name, context):
    async with websockets.connect(url, ssl=context) as websocket:
        player = Player(websocket)
        player.opcodes = (await player.call("session.Hello", {"version": 1}))["opcodes"]
        await player.call("account.Guest", {})
        await player.call("role.Enter", await player.call("role.Create", {"name": name}))
        large, small = {"text": "x" * 150000}, {"text": "in fragments"}
        assert await player.call("echo.Echo", large) == large  # one message, with a 64-bit length
        assert await player.call("echo.Echo", small, lambda data: [data[:3], data[3:20], data[20:]]) == small
        await (await websocket.ping(b"there?"))
        await websocket.close(4321, "done")
        assert websocket.close_code == 4321, websocket.close_code
    async with websockets.connect(url, ssl=context) as websocket:
        await websocket.send("text")
        await websocket.wait_closed()
        assert websocket.close_code == 1003, websocket.close_code


def trusting(version):
    context = ssl.create_default_context(cafile=CA_FILE)
    context.minimum_version = context.maximum_version = version
    return context


def agreed_version(context):
    with context.wrap_socket(socket.create_connection(("127.0.0.1", TLS_PORT)), server_hostname="localhost") as tls:
        tls.sendall(frames(2, 1, {}))
        assert tls.recv(100) == frames(2, 1, {})
        return tls.version()


def is_refused(context, ciphers, alert):
    context.set_ciphers(ciphers)
    try:
        agreed_version(context)
    except ssl.SSLError as error:
        return alert in error.reason
    return False


asyncio.run(play(f"ws://127.0.0.1:{WEB_PORT}/ws", "Plain", None))
asyncio.run(play(f"wss://127.0.0.1:{WEB_PORT}/ws", "Older", trusting(ssl.TLSVersion.TLSv1_2)))
asyncio.run(play(f"wss://127.0.0.1:{WEB_PORT}/ws", "Newer", trusting(ssl.TLSVersion.TLSv1_3)))
assert agreed_version(trusting(ssl.TLSVersion.TLSv1_2)) == "TLSv1.2"
assert agreed_version(trusting(ssl.TLSVersion.TLSv1_3)) == "TLSv1.3"
assert is_refused(trusting(ssl.TLSVersion.TLSv1_1), "ALL:@SECLEVEL=0", "PROTOCOL_VERSION")
assert is_refused(trusting(ssl.TLSVersion.TLSv1_2), "ECDHE-ECDSA-AES128-SHA", "HANDSHAKE_FAILURE")
print("played")
