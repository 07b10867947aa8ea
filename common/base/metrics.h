/* Counters and gauges. Each thread adds to a cell of its own, with no lock; a report sums the cells. */
#ifndef TY_BASE_METRICS_H
#define TY_BASE_METRICS_H

#include "base/buf.h"

#include <stdatomic.h>

enum {
    TY_METRIC_CELLS = 66,
};

typedef struct ty_metric {
    const char *name;   /* a counter's ends in "_total"; all else is a gauge */
    const char *labels; /* such as `reason="silence"`, or "" */
    const char *help;
    unsigned column;
    struct ty_metric *next;
} ty_metric;

extern _Thread_local _Atomic int64_t *ty_metric_row;

void ty_metric_register(ty_metric *metric);
void ty_metric_claim_row(void);

/* Defines a metric at file scope. Those of one name must have the same help. */
#define TY_METRIC(variable, name_text, labels_text, help_text)         \
    static ty_metric variable;                                         \
    __attribute__((constructor)) static void register_##variable(void) \
    {                                                                  \
        ty_metric_register(&(variable));                               \
    }                                                                  \
    static ty_metric variable = {.name = (name_text), .labels = (labels_text), .help = (help_text)}

/* Defines the counter of one limit. */
#define TY_REFUSALS(variable, reason) \
    TY_METRIC(variable, "tyr_refusals_total", "reason=\"" reason "\"", "Times that a limit or a rule was enforced.")

static inline void ty_metric_add(const ty_metric *metric, int64_t amount)
{
    if (!ty_metric_row)
        ty_metric_claim_row();
    _Atomic int64_t *cell = &ty_metric_row[metric->column];
    atomic_store_explicit(cell, atomic_load_explicit(cell, memory_order_relaxed) + amount, memory_order_relaxed);
}

/* Appends every metric in Prometheus's text format. */
void ty_metrics_report(ty_buf *out);

#endif
