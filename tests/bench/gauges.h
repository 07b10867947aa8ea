/* What a running cluster says about itself, on its admin ports. */
#ifndef TY_BENCH_GAUGES_H
#define TY_BENCH_GAUGES_H

#include "tests/bench/meter.h"

enum {
    TY_SHARE_KINDS = 6,
    TY_SHARE_HOLDERS = 16,
};

typedef struct ty_shares {
    double of[TY_SHARE_KINDS][TY_SHARE_HOLDERS];
    size_t holders[TY_SHARE_KINDS];
} ty_shares;

/* The value of a series without labels, in the first process of `kind`. */
uint64_t ty_gauges_read(const ty_server *server, const char *kind, const char *series);

/* Notes each limit that the first gateway or world has enforced, and how often. */
void ty_gauges_note_refusals(const ty_server *server, ty_sample *sample);

/* How much of each kind of load each process or thread has, or has had so far. */
ty_shares ty_gauges_read_shares(const ty_server *server);

/* Notes how each divides, or has since `before`, as the largest share over the mean. Returns the largest of those. */
double ty_gauges_note_shares(const ty_server *server, const ty_shares *before, ty_sample *sample);

#endif
