/* One UDP port, with a socket on each loop. What is sent in a turn leaves in batches. */
#ifndef TY_NET_DATAGRAMS_H
#define TY_NET_DATAGRAMS_H

#include "base/error.h"
#include "net/address.h"
#include "net/loop.h"

/* An answer must come from the address that was written to, and a host may have several. */
typedef struct ty_path {
    ty_address peer;
    struct in6_addr local; /* of an IPv4 socket: in its first four bytes */
} ty_path;

typedef struct ty_datagrams ty_datagrams;

typedef struct ty_datagrams_desc {
    const char *host;
    unsigned port;
    ty_loop *const *loops;
    unsigned loop_count;
    unsigned steering_at; /* a datagram goes to the loop that its byte here names, or else to any */
    size_t most_bytes;    /* a longer one is received cut, with one byte more */
    void (*received)(ty_loop *loop, uint8_t *bytes, size_t size_bytes, const ty_path *from);
} ty_datagrams_desc;

/* Fills `sockets` with one for each loop, before those run. They last as long as the process. */
ty_status ty_datagrams_open(const ty_datagrams_desc *desc, ty_datagrams **sockets, ty_error *error);

/* The one that was picked, if 0 was asked for. */
unsigned ty_datagrams_port(const ty_datagrams *socket);

/* Room for the next datagram, of `most_bytes`. ty_datagrams_send queues what was written there. */
uint8_t *ty_datagrams_room(ty_datagrams *socket);
void ty_datagrams_send(ty_datagrams *socket, size_t size_bytes, const ty_path *to);

#endif
