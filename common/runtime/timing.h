/* How long handlers run, by opcode. Two reads of the clock would show in a cheap request, so of an opcode that is
 * common on a thread only one run in TY_TIMING_STRIDE is measured, and counts for all of them. */
#ifndef TY_RUNTIME_TIMING_H
#define TY_RUNTIME_TIMING_H

#include "base/clock.h"

enum {
    TY_TIMING_STRIDE = 32,
    TY_TIMING_FIRST = 128, /* runs that are all measured */
    TY_TIMING_COUNTERS = 1021,
};

typedef struct ty_timing {
    uint64_t began_ns;
    unsigned weight; /* 0 if this run is not measured */
} ty_timing;

extern _Thread_local uint8_t ty_timing_runs[TY_TIMING_COUNTERS];

static inline ty_timing ty_timing_begin(uint16_t opcode)
{
    uint8_t *runs = &ty_timing_runs[opcode % TY_TIMING_COUNTERS];
    if (++*runs <= TY_TIMING_FIRST)
        return (ty_timing){ty_clock_ns(), 1};
    if (*runs < TY_TIMING_FIRST + TY_TIMING_STRIDE)
        return (ty_timing){0};
    *runs = TY_TIMING_FIRST;
    return (ty_timing){ty_clock_ns(), TY_TIMING_STRIDE};
}

/* For a run that is measured. `name` is that of the opcode's message. */
void ty_timing_end(ty_timing timing, uint16_t opcode, const char *name);

#endif
