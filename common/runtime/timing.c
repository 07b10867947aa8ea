#include "runtime/timing.h"

#include "base/memory.h"
#include "base/metrics.h"

#include <pthread.h>

_Thread_local uint8_t ty_timing_runs[TY_TIMING_COUNTERS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(ty_metric *) by_opcode[UINT16_MAX + 1];

/* An opcode gets its series when it first runs, so a game's rare ones cost a scrape nothing. */
static ty_metric *create_histogram(uint16_t opcode, const char *name)
{
    pthread_mutex_lock(&lock);
    ty_metric *histogram = atomic_load(&by_opcode[opcode]);
    if (!histogram) {
        histogram = TY_NEW(ty_metric);
        *histogram =
            (ty_metric){.name = "tyr_handler_seconds",
                        .labels = ty_heap_format("opcode=\"%s\"", name),
                        .help = "How long a request kept its thread, up to its reply or its first wait. Sampled.",
                        .durations = TY_NEW(ty_durations)};
        ty_metric_register(histogram);
        atomic_store(&by_opcode[opcode], histogram);
    }
    pthread_mutex_unlock(&lock);
    return histogram;
}

void ty_timing_end(ty_timing timing, uint16_t opcode, const char *name)
{
    uint64_t duration_ns = ty_clock_ns() - timing.began_ns;
    ty_metric *histogram = atomic_load(&by_opcode[opcode]);
    ty_metric_observe(histogram ? histogram : create_histogram(opcode, name), duration_ns, timing.weight);
}
