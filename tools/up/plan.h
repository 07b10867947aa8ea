/* Turns the options of `tyr up` into the programs to run, with their ports, arguments and environments. */
#ifndef TY_TOOLS_UP_PLAN_H
#define TY_TOOLS_UP_PLAN_H

#include "base/arena.h"
#include "tools/up/child.h"

typedef struct ty_up_options {
    const char *dir;
    const char *config;
    const char *store; /* empty: the private Redis */
    uint32_t gateways, logins, worlds, bots;
    uint32_t threads; /* 0: as configured */
    uint32_t port;    /* 0: free ports */
    bool unlimited, debug, watches;
} ty_up_options;

typedef struct ty_plan {
    const ty_up_options *options;
    ty_child *children; /* in the order of the listing, then the bots */
    size_t count;
    const char *store; /* its URL */
    ty_arena arena;
} ty_plan;

/* Checks the configuration and reserves the ports. TY_INVALID_ARGUMENT if options or configuration are at fault.
 * Release the plan after a failure too. */
ty_status ty_plan_make(ty_plan *plan, const ty_up_options *options, ty_error *error);
void ty_plan_release(ty_plan *plan);

/* Replaces the listing in the folder, with the processes that were last ready. */
ty_status ty_plan_write_listing(const ty_plan *plan, ty_error *error);

#endif
