/* What one run measures. */
#ifndef TY_BENCH_METER_H
#define TY_BENCH_METER_H

#include "tests/bench/server.h"

enum {
    TY_METER_WARM_UP_DIVISOR = 5,
    TY_METER_DETAILS = 12,
};

typedef struct ty_detail {
    char name[48];
    double value;
} ty_detail;

typedef struct ty_sample {
    double value;                        /* what the workload is judged by, in its unit */
    double per_second, cpu_us;           /* operations, and the servers' time for each */
    double server_cpu, generator_cpu;    /* shares of a core */
    double per_write;                    /* of a broadcast: the messages in each write */
    double update_bytes, in_sight;       /* of world: the means of a view.Update */
    uint64_t missed_ticks;               /* of world: with any, it reaches no target */
    double wire_bytes;                   /* of lossy: IP bytes for each echo, both ways */
    double memory_mib;                   /* of growth: resident in all servers at the end */
    ty_detail details[TY_METER_DETAILS]; /* what else is worth reporting, up to the first without a name */
} ty_sample;

typedef struct ty_meter {
    const ty_server *server;
    uint64_t elapsed_ns, server_ns, generator_ns; /* while it runs, each is its clock less what has been counted */
    uint64_t operations;
} ty_meter;

/* `operations` is a running count. */
ty_meter ty_meter_start(const ty_server *server, uint64_t operations);
ty_sample ty_meter_stop(ty_meter *meter, uint64_t operations);

/* Pauses it, or lets it go on. */
void ty_meter_toggle(ty_meter *meter);

/* Repeats `turn` for a short warm-up, and then measures it for `duration_ms`. */
ty_sample ty_meter_run(const ty_server *server, uint32_t duration_ms, void (*turn)(void *), void *load,
                       const uint64_t *operations);

void ty_sample_note(ty_sample *sample, const char *name, double value);

#endif
