/* What a load runs against: Tyr or a baseline, started afresh for each run, on 127.0.0.1 and one core. */
#ifndef TY_BENCH_SERVER_H
#define TY_BENCH_SERVER_H

#include "base/buf.h"
#include "tools/listing.h"

#include <sys/types.h>

enum {
    TY_SERVER_PROCESSES = 12,
};

typedef enum ty_server_kind {
    TY_SERVER_NONE,
    TY_SERVER_TYR,
    TY_SERVER_FLOOR,
    TY_SERVER_PROXY,  /* HAProxy before the floor */
    TY_SERVER_WRITES, /* writes one batch to every socket, each time that it reads from any */
    TY_SERVER_SCRIPT, /* Redis with `appendfsync always` */
    TY_SERVER_ENET,   /* echoes reliable packets */
    TY_SERVER_POSTGRES,
} ty_server_kind;

typedef struct ty_server {
    ty_server_kind kind;
    uint16_t port, tls_port;
    char *dir;
    pid_t processes[TY_SERVER_PROCESSES];
    size_t count, children; /* the first `children` processes are ours to stop, and they stop the rest */
    pid_t gateway, world;   /* the first of each */
    ty_listing listing;
    const struct ty_server *store;
} ty_server;

/* Zeroed, it is the cluster of TY_SERVER_TYR: one gateway and one world, with one thread each. */
typedef struct ty_tyr_desc {
    const char *const *options;  /* more for `tyr up`, which win */
    const char *const *settings; /* as "TYR_WORLD__START_ZONE=1" */
    const ty_server *store;      /* of TY_SERVER_SCRIPT or TY_SERVER_POSTGRES, in place of its own Redis */
} ty_tyr_desc;

const char *ty_server_name(ty_server_kind kind);

/* Returns when it is ready. `batch` is for TY_SERVER_WRITES. */
ty_server ty_server_start(ty_server_kind kind, const ty_buf *batch);
ty_server ty_server_start_tyr(const ty_tyr_desc *desc);
void ty_server_stop(ty_server *server);

/* Of all its processes, and those of its store. */
uint64_t ty_server_cpu_ns(const ty_server *server);
double ty_server_resident_mib(const ty_server *server);

/* A socket that does not block, and may still be connecting. Players go to the gateways in turn, by their `index`. */
int ty_server_connect(const ty_server *server, uint32_t index);

#endif
