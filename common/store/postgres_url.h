/* A postgres:// URL, as libpq reads it, taken apart so that Tyr can try its hosts in turn and resolve them itself. */
#ifndef TY_STORE_POSTGRES_URL_H
#define TY_STORE_POSTGRES_URL_H

#include "base/arena.h"
#include "base/error.h"

#include <postgresql/libpq-fe.h>
#include <stdbool.h>

enum {
    TY_POSTGRES_HOSTS = 8,
};

typedef struct ty_postgres_host {
    const char *name; /* or the folder of a Unix socket */
    const char *port;
} ty_postgres_host;

typedef struct ty_postgres_url {
    ty_postgres_host hosts[TY_POSTGRES_HOSTS];
    size_t host_count;
    PQconninfoOption *options;
    ty_arena arena;
} ty_postgres_url;

/* Release it after a failure too. The error reads on from the name of a setting, and quotes nothing of the URL. */
ty_status ty_postgres_url_parse(const char *text, ty_postgres_url *url, ty_error *error);
void ty_postgres_url_release(ty_postgres_url *url);

/* Starts to connect to one host, at its numeric `address`, which is "" for a Unix socket. */
PGconn *ty_postgres_url_dial(const ty_postgres_url *url, const ty_postgres_host *host, const char *address,
                             bool accepts_standby);

#endif
