#include "base/metrics.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdbool.h>

enum {
    COLUMNS = 128,
};

_Thread_local _Atomic int64_t *ty_metric_row;

static alignas(64) _Atomic int64_t cells[TY_METRIC_CELLS][COLUMNS];
static atomic_uint rows_claimed;
static unsigned columns_claimed;
static ty_metric *metrics; /* by name, so that a family stands together */

void ty_metric_register(ty_metric *metric)
{
    TY_ASSERT(columns_claimed < COLUMNS);
    metric->column = columns_claimed++;
    ty_metric **at = &metrics;
    while (*at && strcmp((*at)->name, metric->name) <= 0)
        at = &(*at)->next;
    metric->next = *at;
    *at = metric;
}

void ty_metric_claim_row(void)
{
    unsigned row = atomic_fetch_add(&rows_claimed, 1);
    TY_ASSERT(row < TY_METRIC_CELLS);
    ty_metric_row = cells[row];
}

void ty_metrics_report(ty_buf *out)
{
    const char *family = "";
    for (const ty_metric *metric = metrics; metric; metric = metric->next) {
        if (strcmp(family, metric->name) != 0) {
            family = metric->name;
            bool counts = strcmp(strrchr(family, '_'), "_total") == 0;
            ty_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family, metric->help, family,
                          counts ? "counter" : "gauge");
        }
        int64_t sum = 0;
        for (unsigned row = 0; row < TY_METRIC_CELLS; row++)
            sum += atomic_load_explicit(&cells[row][metric->column], memory_order_relaxed);
        if (*metric->labels)
            ty_buf_printf(out, "%s{%s} %" PRId64 "\n", family, metric->labels, sum);
        else
            ty_buf_printf(out, "%s %" PRId64 "\n", family, sum);
    }
}
