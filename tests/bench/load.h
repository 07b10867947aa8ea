/* The loads. Each starts its server, runs once, checks every reply, and stops the server. */
#ifndef TY_BENCH_LOAD_H
#define TY_BENCH_LOAD_H

#include "tests/bench/meter.h"

#include <stdbool.h>

#define TY_LOAD_TEXT "thirty-two bytes of plain text.."

enum {
    TY_LOAD_TEXT_BYTES = sizeof TY_LOAD_TEXT - 1,
    TY_LOAD_TURN_MS = 10,
};

typedef struct ty_load {
    ty_server_kind server;
    uint32_t players;
    uint32_t depth; /* requests in flight for each player; of a broadcast, the speakers */
    uint32_t duration_ms;
    double per_write, update_bytes; /* for TY_SERVER_WRITES: what Tyr had */
    bool over_tcp;                  /* for lossy, which is otherwise over UDP */
} ty_load;

ty_sample ty_load_echo(const ty_load *load);       /* µs of CPU for each request */
ty_sample ty_load_round_trip(const ty_load *load); /* median µs, for one player with one in flight */
ty_sample ty_load_buy(const ty_load *load);        /* confirmed each second */
ty_sample ty_load_script(const ty_load *load);     /* the same, against TY_SERVER_SCRIPT */
ty_sample ty_load_broadcast(const ty_load *load);  /* µs of CPU for each delivered message */
ty_sample ty_load_idle(const ty_load *load);       /* KiB by which each player grows the gateway and the world */
ty_sample ty_load_storm(const ty_load *load);      /* ms from the last lost connection to the last resume */
ty_sample ty_load_world(const ty_load *load);      /* µs of CPU for each player and tick */
ty_sample ty_load_lossy(const ty_load *load);      /* ms within which 99% of the round trips stay */

#endif
