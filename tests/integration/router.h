/* What stands between one client and a gateway's UDP port: it translates addresses, loses datagrams, and carries no
 * more than the narrowest IPv6 path. It has a thread of its own, and ends with the test. */
#ifndef TY_TESTS_ROUTER_H
#define TY_TESTS_ROUTER_H

#include "tests/integration/harness.h"

#include <pthread.h>
#include <stdatomic.h>

#define TY_ROUTER_HOST "127.0.0.9"

typedef struct ty_router {
    uint16_t port; /* on TY_ROUTER_HOST, for the client */

    /* The test may change these at any time. */
    atomic_uint gateway_port, loss_percent;
    atomic_uint address;   /* the gateway sees 127.0.2.address; what it sends to an earlier one is lost */
    atomic_uint gap_lasts; /* the gateway's stream is lost until this many datagrams with volatile pushes have passed */

    atomic_uint too_large; /* datagrams that did not fit */
    atomic_bool stopping;
    int inside;
    pthread_t thread;
} ty_router;

ty_router *ty_router_create(void);

/* A UDP socket on a loopback address. Unless `to_port` is 0, it is connected to that port of 127.0.0.1. */
int ty_udp_socket(const char *from, uint16_t to_port);

#endif
