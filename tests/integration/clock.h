/* Servers whose clocks a test moves, so that it reaches both sides of a deadline without waiting. */
#ifndef TY_TESTS_CLOCK_H
#define TY_TESTS_CLOCK_H

#include "tests/integration/cluster.h"

/* Settings for such a server. `variable` is one of those in tests/modules/clock/clock.c. */
#define TY_WITH_CLOCK(variable)                                               \
    ty_test_format("LD_PRELOAD=%s", ty_test_built("tests/modules/clock.so")), \
        ty_test_format(variable "=%s", ty_test_path("clock")), "ASAN_OPTIONS=verify_asan_link_order=0"

/* Settings for its cluster, under which a steady clock may gain 1,500 s and no lease, nor any wait for Redis, ends. */
#define TY_LONG_LEASES "TYR_CLUSTER__LEASE_MS=2000000", "TYR_CLUSTER__TIMEOUT_MS=2000000", "TYR_LIMITS__HANG_MS=0"

void ty_shift_clock(uint64_t ahead_s);

/* Returns once the first thread of the process `name` has seen the new time. */
void ty_shift_clock_of(ty_cluster *cluster, const char *name, uint64_t ahead_s);

#endif
