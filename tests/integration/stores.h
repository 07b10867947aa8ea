/* Servers for the tests of the stores, and the commands that docs/stores.md gives for them. */
#ifndef TY_TESTS_STORES_H
#define TY_TESTS_STORES_H

#include "tests/integration/cluster.h"

/* A Redis of its own, as the only process of a cluster that is run by hand. It answers. */
ty_cluster *ty_stores_redis(void);
const char *ty_stores_redis_url(ty_cluster *redis);

typedef struct ty_database {
    const char *url, *dir;
    uint16_t port;
    ty_process *server;
} ty_database;

/* An empty PostgreSQL that answers. `options` are the server's, and may be NULL. */
ty_database *ty_stores_postgres(const char *const *options);

/* Stops it as a crash would, and starts it again on the same data and port. */
void ty_stores_crash(ty_database *database);
void ty_stores_recover(ty_database *database, const char *const *options);

/* Runs SQL, which must not fail. The last result has a line for each row, and "|" between columns. */
const char *ty_stores_sql(const ty_database *database, const char *sql);

/* The first block of code after the line `heading`. Tests run in the repository's root. */
const char *ty_stores_documented(const char *heading);

/* Runs a bash script in the test's folder, with this build's programs on the PATH, and asserts that it succeeds.
 * Returns its output. `variables` are NAME=VALUE, and may be NULL. */
const char *ty_stores_shell(const char *script, const char *const *variables);

#endif
