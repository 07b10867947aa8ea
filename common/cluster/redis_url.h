/* Where a Redis is, and how to be let in:
 *
 *     redis://[USER[:PASSWORD]@]HOST[:PORT][?OPTION=VALUE&…]
 *     redis+sentinel://[USER[:PASSWORD]@]HOST[:PORT],HOST[:PORT],…/MASTER[?OPTION=VALUE&…]
 *
 * A URL may hold a password, so no part of one is ever quoted in an error. */
#ifndef TY_CLUSTER_REDIS_URL_H
#define TY_CLUSTER_REDIS_URL_H

#include "base/arena.h"
#include "base/error.h"

enum {
    TY_REDIS_HOSTS = 9,
    TY_PASSWORD_BYTES = 1024, /* with its NUL */
};

typedef struct ty_redis_host {
    const char *name; /* an IPv6 address is without its brackets */
    int port;
} ty_redis_host;

/* Each is NULL unless it was given. */
typedef struct ty_redis_login {
    const char *user, *password, *password_file;
} ty_redis_login;

typedef struct ty_redis_url {
    ty_redis_host hosts[TY_REDIS_HOSTS];
    size_t host_count;
    const char *master; /* if set, `hosts` are the Sentinels that know it by this name */
    const char *prefix; /* of every key and channel, with its colon */
    ty_redis_login login, sentinel_login;
} ty_redis_url;

/* The texts of `url` are in `arena`. The error reads on from the name of a setting: "must be …". */
ty_status ty_redis_url_parse(const char *text, ty_arena *arena, ty_redis_url *url, ty_error *error);

/* Whether it parses, and its password files can be read. */
ty_status ty_redis_url_check(const char *text, ty_error *error);

/* Fills `password`, with "" if there is none. A file is read each time, so it may change while Tyr runs. */
ty_status ty_redis_password(const ty_redis_login *login, char password[TY_PASSWORD_BYTES], ty_error *error);

#endif
