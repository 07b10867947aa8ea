"""Ends TLS for one connection to PostgreSQL, as a pooler does. Usage: PORT POSTGRES_PORT CERTIFICATE KEY

It gathers each answer, and ends a long one with a record of 16 KiB, which is twice what PostgreSQL itself writes."""

import select
import socket
import ssl
import sys

PORT, POSTGRES_PORT, CERTIFICATE, KEY = sys.argv[1:]
RECORD_BYTES, SSL_REQUEST_BYTES, READY_FOR_QUERY = 16384, 8, b"Z\0\0\0\5I"

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(CERTIFICATE, KEY)
client, _ = socket.create_server(("127.0.0.1", int(PORT))).accept()
client.recv(SSL_REQUEST_BYTES, socket.MSG_WAITALL)
client.sendall(b"S")
client = context.wrap_socket(client, server_side=True)
server = socket.create_connection(("127.0.0.1", int(POSTGRES_PORT)))

answer = b""
while True:
    source = select.select([client, server], [], [])[0][0]
    data = source.recv(RECORD_BYTES)
    if not data:
        break
    if source is client:
        server.sendall(data)
    elif (answer := answer + data).endswith(READY_FOR_QUERY):
        client.sendall(answer[:-RECORD_BYTES])
        client.sendall(answer[-RECORD_BYTES:])
        answer = b""
