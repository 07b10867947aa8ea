#include "base/metrics.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    CACHE_LINE_CELLS = 8,
};

/* From a quick handler to a commit that waits for the store's return. */
static const uint64_t bounds_us[TY_HISTOGRAM_BOUNDS] = {
    5, 25, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 1000000, 2500000, 10000000};

/* One thread's cells. It outlives the thread, as a counter never falls. */
typedef struct row {
    struct row *next;
    _Atomic int64_t cells[];
} row;

_Thread_local _Atomic int64_t *ty_metric_row;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(row *) rows;
static unsigned columns;
static ty_metric *metrics; /* by name, so that a family stands together */

void ty_metric_register(ty_metric *metric)
{
    TY_ASSERT(metric->durations || !atomic_load(&rows));
    pthread_mutex_lock(&lock);
    if (!metric->durations)
        metric->column = columns++;
    ty_metric **at = &metrics;
    while (*at && strcmp((*at)->name, metric->name) <= 0)
        at = &(*at)->next;
    metric->next = *at;
    *at = metric;
    pthread_mutex_unlock(&lock);
}

/* The spare cells keep it off the cache line of the next thread's row. */
void ty_metric_claim_row(void)
{
    row *own = ty_heap_zeroed(1, sizeof *own + (columns + CACHE_LINE_CELLS) * sizeof *own->cells);
    own->next = atomic_load(&rows);
    while (!atomic_compare_exchange_weak(&rows, &own->next, own))
        continue;
    ty_metric_row = own->cells;
}

void ty_metric_observe(const ty_metric *histogram, uint64_t duration_ns, unsigned times)
{
    size_t bucket = 0;
    while (bucket < TY_HISTOGRAM_BOUNDS && duration_ns > bounds_us[bucket] * 1000)
        bucket++;
    atomic_fetch_add_explicit(&histogram->durations->counts[bucket], times, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->durations->sum_ns, duration_ns * times, memory_order_relaxed);
}

static int64_t sum_cells(const ty_metric *metric)
{
    int64_t sum = 0;
    for (const row *each = atomic_load(&rows); each; each = each->next)
        sum += atomic_load_explicit(&each->cells[metric->column], memory_order_relaxed);
    return sum;
}

int64_t ty_metrics_sum(const char *name)
{
    int64_t sum = 0;
    pthread_mutex_lock(&lock);
    for (const ty_metric *metric = metrics; metric; metric = metric->next)
        if (!metric->durations && strcmp(metric->name, name) == 0)
            sum += sum_cells(metric);
    pthread_mutex_unlock(&lock);
    return sum;
}

static void begin_series(ty_buf *out, const ty_metric *metric, const char *suffix)
{
    if (*metric->labels)
        ty_buf_printf(out, "%s%s{%s} ", metric->name, suffix, metric->labels);
    else
        ty_buf_printf(out, "%s%s ", metric->name, suffix);
}

static void report_histogram(ty_buf *out, const ty_metric *metric)
{
    uint64_t count = 0;
    for (size_t i = 0; i <= TY_HISTOGRAM_BOUNDS; i++) {
        count += atomic_load_explicit(&metric->durations->counts[i], memory_order_relaxed);
        ty_buf_printf(out, "%s_bucket{%s%sle=\"", metric->name, metric->labels, *metric->labels ? "," : "");
        if (i < TY_HISTOGRAM_BOUNDS)
            ty_buf_printf(out, "%g\"} %" PRIu64 "\n", (double)bounds_us[i] / 1e6, count);
        else
            ty_buf_printf(out, "+Inf\"} %" PRIu64 "\n", count);
    }
    begin_series(out, metric, "_sum");
    ty_buf_printf(out, "%.9f\n", (double)atomic_load_explicit(&metric->durations->sum_ns, memory_order_relaxed) / 1e9);
    begin_series(out, metric, "_count");
    ty_buf_printf(out, "%" PRIu64 "\n", count);
}

static const char *type_of(const ty_metric *metric)
{
    if (metric->durations)
        return "histogram";
    return strcmp(strrchr(metric->name, '_'), "_total") == 0 ? "counter" : "gauge";
}

void ty_metrics_report(ty_buf *out)
{
    const char *family = "";
    pthread_mutex_lock(&lock);
    for (const ty_metric *metric = metrics; metric; metric = metric->next) {
        if (strcmp(family, metric->name) != 0) {
            family = metric->name;
            ty_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family, metric->help, family, type_of(metric));
        }
        if (metric->durations) {
            report_histogram(out, metric);
            continue;
        }
        begin_series(out, metric, "");
        ty_buf_printf(out, "%" PRId64 "\n", sum_cells(metric));
    }
    pthread_mutex_unlock(&lock);
}
