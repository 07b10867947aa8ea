/* All that the client asks of the operating system: the time, trusted roots and sockets. No call on a socket blocks but
 * resolving and waiting. */
#ifndef TY_CLIENT_SYSTEM_H
#define TY_CLIENT_SYSTEM_H

#include "base/buf.h"
#include "base/error.h"

#include <openssl/types.h>
#include <stdbool.h>

enum {
    TY_CLIENT_NO_SOCKET = -1,
    TY_CLIENT_READ_BYTES = 32768,
};

typedef struct ty_client_address {
    _Alignas(uint64_t) uint8_t raw[32]; /* the system's form */
    uint32_t raw_bytes;
} ty_client_address;

/* Never goes back, and starts anywhere. */
uint64_t ty_client_system_clock_us(void);

/* Makes `trust` accept what the system trusts. */
void ty_client_system_add_roots(SSL_CTX *trust);

/* Every address of `host`, to be freed. NULL if it has none. It comes before any other call below. */
ty_client_address *ty_client_socket_resolve(const char *host, const char *port, size_t *count, ty_error *error);

/* Starts to connect. Until that is done the socket reads and writes nothing, and then it becomes writable. */
ty_status ty_client_socket_open(const ty_client_address *address, intptr_t *handle, ty_error *error);
void ty_client_socket_close(intptr_t handle);

/* Copies what has arrived, if anything, up to TY_CLIENT_READ_BYTES. The end of the stream is a failure. */
ty_status ty_client_socket_read(intptr_t handle, uint8_t *bytes, size_t *size_bytes, ty_error *error);

/* Consumes as much of `output` as the system takes. */
ty_status ty_client_socket_write(intptr_t handle, ty_buf *output, ty_error *error);

/* Sets the port and, unless it is empty, the host. False if that is not a numeric address. */
bool ty_client_address_change(ty_client_address *address, const char *host, uint16_t port);

/* A UDP socket that hears only `peer`. */
ty_status ty_client_socket_open_udp(const ty_client_address *peer, intptr_t *handle, ty_error *error);

/* Takes one datagram. `*size_bytes` is the room before, and its size after: 0 if none has come. Both calls fail only
 * when the peer's host says that nobody listens; any other trouble is a lost datagram. */
ty_status ty_client_socket_receive(intptr_t handle, uint8_t *datagram, size_t *size_bytes, ty_error *error);
ty_status ty_client_socket_send(intptr_t handle, const ty_client_address *peer, const uint8_t *datagram,
                                size_t size_bytes, ty_error *error);

/* With TY_CLIENT_NO_SOCKET it only sleeps. */
void ty_client_socket_wait(intptr_t handle, bool write, uint32_t timeout_ms);

#endif
