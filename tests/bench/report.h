/* A workload, and its results as a table and as JSON. */
#ifndef TY_BENCH_REPORT_H
#define TY_BENCH_REPORT_H

#include "tests/bench/load.h"

#include <jansson.h>
#include <stdbool.h>

enum {
    TY_BENCH_MAX_RUNS = 25,
};

typedef struct ty_workload {
    const char *name, *unit;
    ty_sample (*run)(const ty_load *load);
    uint32_t players, depth;
    ty_server_kind baseline;
    bool more_is_better;
    double first, goal; /* for Tyr's value over the baseline's; without a baseline, for the value itself */
    double wire_goal;   /* the same for the bytes on the wire, of a workload that also runs over TCP */
} ty_workload;

typedef struct ty_results {
    const ty_workload *workload;
    ty_sample tyr[TY_BENCH_MAX_RUNS], baseline[TY_BENCH_MAX_RUNS], over_tcp[TY_BENCH_MAX_RUNS];
    uint32_t runs;
} ty_results;

void ty_report_print_header(void);

/* These take the median run of each side; of two in the middle, the higher. */
void ty_report_print_row(const ty_results *results);
json_t *ty_report_describe(const ty_results *results);
bool ty_report_reaches(const ty_results *results, double target);

#endif
