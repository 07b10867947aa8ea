/* Servers for the tests of the stores, and the commands that docs/stores.md gives for them. */
#ifndef TY_TESTS_STORES_H
#define TY_TESTS_STORES_H

#include "tests/integration/cluster.h"

/* A Redis of its own, as the only process of a cluster that is run by hand. It answers. */
ty_cluster *ty_stores_redis(void);
const char *ty_stores_redis_url(ty_cluster *redis);

/* The first block of code after the line `heading`. Tests run in the repository's root. */
const char *ty_stores_documented(const char *heading);

/* Runs a bash script in the test's folder, with this build's programs on the PATH, and asserts that it succeeds.
 * Returns its output. `variables` are NAME=VALUE, and may be NULL. */
const char *ty_stores_shell(const char *script, const char *const *variables);

#endif
