/* DIR/cluster.json: the processes of the cluster that `tyr up --dir DIR` runs, all on TY_LISTING_HOST. */
#ifndef TY_TOOLS_LISTING_H
#define TY_TOOLS_LISTING_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define TY_LISTING_HOST "127.0.0.1"
#define TY_LISTING_FILE "cluster.json"
#define TY_LISTING_STORE_FILE "store.url" /* apart, and private, since a URL may hold a password */

enum {
    TY_LISTED_PORTS = 8,
};

typedef struct ty_listed_port {
    char name[16]; /* "tcp", "tls", "web", "udp", "admin", "link" or "redis" */
    uint16_t number;
} ty_listed_port;

typedef struct ty_listed_process {
    char name[32];
    char kind[16]; /* "redis", "gateway", "login", "world", or a service of the game's own */
    pid_t pid;
    ty_listed_port ports[TY_LISTED_PORTS];
    size_t port_count;
} ty_listed_process;

typedef struct ty_listing {
    ty_listed_process *processes;
    size_t count;
    char *store; /* its URL, or NULL */
} ty_listing;

/* Listings in the folder count for as long as this descriptor of it is open. One that a killed `tyr up` has left does
 * not, since its ports may be another cluster's by now. */
void ty_listing_vouch(int dir_fd);

/* TY_NOT_FOUND if no cluster is ready in `dir`. After a failure `listing` is empty. */
ty_status ty_listing_read(ty_listing *listing, const char *dir, ty_error *error);
void ty_listing_release(ty_listing *listing);

/* The text of TY_LISTING_FILE. Free it. */
char *ty_listing_encode(const ty_listing *listing);

/* The process of `kind` at `index` among its kind, from 0, or NULL. */
const ty_listed_process *ty_listing_find(const ty_listing *listing, const char *kind, size_t index);

/* Where a client reaches a gateway over `transport`, as "wss://127.0.0.1:7002". Free it. NULL if the transport is
 * unknown, or the process has no port for it. */
char *ty_listing_address(const ty_listed_process *gateway, const char *transport);

/* The transport of a command that is given none: $TYR_TRANSPORT, else "tcp". */
const char *ty_listing_transport(void);

/* The development certificate of the cluster in `dir`, to trust. Free it. NULL if it has none. */
char *ty_listing_ca_file(const char *dir);

/* 0 if it has no port of that name. */
uint16_t ty_listing_port(const ty_listed_process *process, const char *name);

#endif
