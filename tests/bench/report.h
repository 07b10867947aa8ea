/* A workload, and its results as a table, as JSON, and for the plot. */
#ifndef TY_BENCH_REPORT_H
#define TY_BENCH_REPORT_H

#include "tests/bench/load.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    TY_BENCH_MAX_RUNS = 25,
};

typedef struct ty_workload {
    const char *name, *unit;
    ty_sample (*run)(const ty_load *load);
    uint32_t players, depth;
    ty_server_kind baseline;
    bool more_is_better;
    double first, goal; /* for Tyr's value over the baseline's; without a baseline, for the value itself. 0: none */
    double wire_goal;   /* the same for the bytes on the wire, of a workload that also runs over TCP */

    /* Where the baseline is Tyr too: its name, and what each side has besides. Only the baseline's `players` count. */
    const char *against;
    ty_load own, other;
    double memory_goal;
    ty_paired_load *run_both;   /* instead of `run` */
    uint32_t runs, duration_ms; /* its defaults, if they are not the usual */
} ty_workload;

typedef struct ty_results {
    const ty_workload *workload;
    ty_sample tyr[TY_BENCH_MAX_RUNS], baseline[TY_BENCH_MAX_RUNS], over_tcp[TY_BENCH_MAX_RUNS];
    uint32_t runs, duration_ms;
} ty_results;

void ty_report_print_header(void);

/* These take the pair of runs with the median ratio; of two in the middle, the higher. */
void ty_report_print_row(const ty_results *results);
json_t *ty_report_describe(const ty_results *results);
void ty_report_write_ratios(const ty_results *results, FILE *file); /* the rows that plot.gnuplot reads */
bool ty_report_reaches(const ty_results *results, double target);

#endif
