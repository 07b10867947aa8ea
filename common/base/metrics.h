/* Counters, gauges and histograms. Each thread adds to a counter's or a gauge's cell of its own, with no lock; a report
 * sums the cells. */
#ifndef TY_BASE_METRICS_H
#define TY_BASE_METRICS_H

#include "base/buf.h"

#include <stdatomic.h>

enum {
    TY_HISTOGRAM_BOUNDS = 16,
};

/* Of durations. All threads share its cells, so it is not for what happens with every message. */
typedef struct ty_durations {
    _Atomic uint64_t counts[TY_HISTOGRAM_BOUNDS + 1], sum_ns;
} ty_durations;

typedef struct ty_metric {
    const char *name;   /* a counter's ends in "_total" */
    const char *labels; /* such as `reason="silence"`, or "" */
    const char *help;
    ty_durations *durations; /* only a histogram has them */
    unsigned column;
    struct ty_metric *next;
} ty_metric;

extern _Thread_local _Atomic int64_t *ty_metric_row;

/* `metric` lasts as long as the process. A histogram may come at any time and on any thread; the others before main. */
void ty_metric_register(ty_metric *metric);
void ty_metric_claim_row(void);

#define TY_DEFINE_METRIC(variable, ...)                                \
    static ty_metric variable;                                         \
    __attribute__((constructor)) static void register_##variable(void) \
    {                                                                  \
        ty_metric_register(&(variable));                               \
    }                                                                  \
    static ty_metric variable = {__VA_ARGS__}

/* These define a metric at file scope. Those of one name must have the same help. */
#define TY_METRIC(variable, name, labels, help) TY_DEFINE_METRIC(variable, name, labels, help)
#define TY_HISTOGRAM(variable, name, labels, help) \
    TY_DEFINE_METRIC(variable, name, labels, help, &(ty_durations){.sum_ns = 0})

/* Defines the counter of one limit. */
#define TY_REFUSALS(variable, reason) \
    TY_METRIC(variable, "tyr_refusals_total", "reason=\"" reason "\"", "Times that a limit or a rule was enforced.")

static inline _Atomic int64_t *ty_metric_cell(const ty_metric *metric)
{
    if (!ty_metric_row)
        ty_metric_claim_row();
    return &ty_metric_row[metric->column];
}

static inline void ty_metric_add(const ty_metric *metric, int64_t amount)
{
    _Atomic int64_t *cell = ty_metric_cell(metric);
    atomic_store_explicit(cell, atomic_load_explicit(cell, memory_order_relaxed) + amount, memory_order_relaxed);
}

/* Sets the calling thread's share of a gauge. */
static inline void ty_metric_set(const ty_metric *metric, int64_t value)
{
    atomic_store_explicit(ty_metric_cell(metric), value, memory_order_relaxed);
}

/* Adds a duration to a histogram, `times` over: a sample stands for those that were not measured. */
void ty_metric_observe(const ty_metric *histogram, uint64_t duration_ns, unsigned times);

/* The sum of the counters or gauges of that name. 0 if there are none. */
int64_t ty_metrics_sum(const char *name);

/* Appends every metric in Prometheus's text format. */
void ty_metrics_report(ty_buf *out);

#endif
