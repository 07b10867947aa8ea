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

typedef enum ty_request_kind {
    TY_REQUEST_ECHO,
    TY_REQUEST_BUY,
    TY_REQUEST_WORK, /* whose handler takes 100 µs */
} ty_request_kind;

typedef struct ty_load {
    ty_server_kind server;
    uint32_t players;
    uint32_t depth; /* requests in flight for each player; of a broadcast, the speakers */
    uint32_t duration_ms;
    double per_write, update_bytes; /* for TY_SERVER_WRITES: what Tyr had */
    bool over_tcp;                  /* for lossy, which is otherwise over UDP */
    bool on_postgres;
    ty_request_kind request;
    uint32_t zones;        /* over which the players are spread, if they are not in the lobby */
    uint32_t stored;       /* accounts with a role in the store, besides the players' */
    const char *transport; /* for ty_load_transport */
    double saturated;      /* for ty_load_overload: the requests a second of its baseline, or 0 in that */
} ty_load;

/* These two run the baseline as well. Tyr's sample is the first. */
typedef void ty_paired_load(const ty_load *load, ty_server_kind baseline, ty_sample samples[2]);
ty_paired_load ty_load_echo;       /* µs of CPU for each request */
ty_paired_load ty_load_round_trip; /* median µs, for one player with one in flight */

ty_sample ty_load_buy(const ty_load *load);       /* confirmed each second */
ty_sample ty_load_script(const ty_load *load);    /* the same, against TY_SERVER_SCRIPT */
ty_sample ty_load_broadcast(const ty_load *load); /* µs of CPU for each delivered message */
ty_sample ty_load_idle(const ty_load *load);      /* KiB by which each player grows the gateway and the world */
ty_sample ty_load_storm(const ty_load *load);     /* ms from the last lost connection to the last resume */
ty_sample ty_load_world(const ty_load *load);     /* µs of CPU for each player and tick */
ty_sample ty_load_lossy(const ty_load *load);     /* ms within which 99% of the round trips stay */

ty_sample ty_load_steady(const ty_load *load);    /* % of a core, while each player makes one request a second */
ty_sample ty_load_plain(const ty_load *load);     /* % of a core, under the load of ty_load_world */
ty_sample ty_load_start_up(const ty_load *load);  /* ms from the start of `tyr up` until the first player is in */
ty_sample ty_load_login(const ty_load *load);     /* ms for all to log in, create a role and enter */
ty_sample ty_load_overload(const ty_load *load);  /* answered each second, of twice as many as are `saturated` */
ty_sample ty_load_spread(const ty_load *load);    /* the largest share over the mean, in a cluster of several of each */
ty_sample ty_load_transport(const ty_load *load); /* µs of CPU for each echo of `tyr bot` */

#endif
