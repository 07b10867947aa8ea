/* The benchmark: its workloads and targets, its options, and the order of the runs. */
#include "base/memory.h"
#include "tests/bench/process.h"
#include "tests/bench/report.h"
#include "tools/arguments.h"
#include "tools/command.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 256,
};

static const ty_workload workloads[] = {
    {"echo-many", "CPU us/request", ty_load_echo, 1000, 1, TY_SERVER_FLOOR, .first = 1.5, .goal = 1.1},
    {"echo-deep", "CPU us/request", ty_load_echo, 100, 32, TY_SERVER_PROXY, .first = 2, .goal = 0.8},
    {"echo-one", "round trip us", ty_load_round_trip, 1, 1, TY_SERVER_PROXY, .first = 1.5, .goal = 1},
    {"echo-idle", "KiB/player", ty_load_idle, 10000, 1, TY_SERVER_NONE, .first = 16, .goal = 4},
    {"broadcast", "CPU us/message", ty_load_broadcast, 1000, 16, TY_SERVER_WRITES, .first = 3, .goal = 1.3},
    {"buy", "confirmed/s", ty_load_buy, 1000, 1, TY_SERVER_SCRIPT, .first = 0.15, .goal = 0.5, .more_is_better = true},
    {"buy-deep", "confirmed/s", ty_load_buy, 100, 32, TY_SERVER_SCRIPT, .first = 0.5, .goal = 2,
     .more_is_better = true},
    {"storm", "ms to resume", ty_load_storm, 10000, 1, TY_SERVER_FLOOR, .first = 10, .goal = 3},
    {"world", "CPU us/update", ty_load_world, 2000, 1, TY_SERVER_WRITES, .first = 3, .goal = 1.6},
    {"lossy", "p99 ms", ty_load_lossy, 16, 1, TY_SERVER_ENET, .first = 1, .goal = 0.5, .wire_goal = 1.5},
};

static const char usage[] =
    "Usage: tyr-bench [OPTION]... [WORKLOAD]...\n"
    "Runs each workload against Tyr and against its baseline in turn, and compares the medians. All server processes\n"
    "share one core, and the generator has another, so keep the machine otherwise idle.\n"
    "\n"
    "  --seconds S    of each run, after a warm-up of a fifth of that (5)\n"
    "  --runs N       of each side (3)\n"
    "  --json FILE    also write every run there\n"
    "  --check        fail if a workload misses its first target\n"
    "\n"
    "Workloads (all):";

static const struct option known_options[] = {
    {"seconds", required_argument, NULL, 's'}, {"runs", required_argument, NULL, 'r'},
    {"json", required_argument, NULL, 'j'},    {"check", no_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},          {0},
};

typedef struct bench_options {
    uint32_t duration_ms, runs;
    const char *json_path;
    bool checks, help;
    bool chosen[TY_COUNT(workloads)];
} bench_options;

static ty_status choose(bench_options *options, const char *name, ty_error *error)
{
    for (size_t i = 0; i < TY_COUNT(workloads); i++) {
        if (strcmp(name, workloads[i].name) == 0) {
            options->chosen[i] = true;
            return TY_OK;
        }
    }
    return ty_fail(error, TY_INVALID_ARGUMENT, "there is no workload '%s'; see --help", name);
}

static ty_status read_options(bench_options *options, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = getopt_long(argc, argv, ":h", known_options, NULL)) != -1;) {
        if (letter == 's')
            TY_TRY(ty_argument_seconds("--seconds", optarg, &options->duration_ms, error));
        else if (letter == 'r')
            TY_TRY(ty_argument_number("--runs", optarg, 1, TY_BENCH_MAX_RUNS, &options->runs, error));
        else if (letter == 'j')
            options->json_path = optarg;
        else if (letter == 'c')
            options->checks = true;
        else if (letter == 'h')
            options->help = true;
        else
            return ty_argument_refuse(letter, argv, error);
    }
    for (size_t i = 0; i < TY_COUNT(workloads); i++)
        options->chosen[i] = optind == argc;
    for (int i = optind; i < argc; i++)
        TY_TRY(choose(options, argv[i], error));
    return options->duration_ms ? TY_OK : ty_fail(error, TY_INVALID_ARGUMENT, "--seconds must be more than 0");
}

static void print_usage(void)
{
    fputs(usage, stdout);
    for (size_t i = 0; i < TY_COUNT(workloads); i++)
        printf(" %s", workloads[i].name);
    putchar('\n');
}

static void allow_descriptors(const ty_workload *workload)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    uint32_t needed = workload->players + SPARE_DESCRIPTORS;
    if (limit.rlim_max < needed || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        ty_bench_fail("%s needs %u open files, but `ulimit -Hn` is %llu", workload->name, needed,
                      (unsigned long long)limit.rlim_max);
}

/* The sides alternate, so that a change in the machine's speed touches both. */
static void measure(ty_results *results, uint32_t duration_ms)
{
    const ty_workload *workload = results->workload;
    allow_descriptors(workload);
    for (uint32_t run = 0; run < results->runs; run++) {
        ty_load load = {.server = TY_SERVER_TYR,
                        .players = workload->players,
                        .depth = workload->depth,
                        .duration_ms = duration_ms};
        results->tyr[run] = workload->run(&load);
        load.over_tcp = workload->wire_goal > 0;
        if (load.over_tcp)
            results->over_tcp[run] = workload->run(&load);
        load.server = workload->baseline;
        load.per_write = results->tyr[run].per_write;
        load.update_bytes = results->tyr[run].update_bytes;
        if (load.server != TY_SERVER_NONE)
            results->baseline[run] = load.server == TY_SERVER_SCRIPT ? ty_load_script(&load) : workload->run(&load);
    }
}

static bool run_all(const bench_options *options)
{
    bool all_met = true;
    json_t *entries = json_array();
    json_t *root = json_pack("{s:s, s:f, s:o}", "version", TY_VERSION, "seconds", options->duration_ms / 1000.0,
                             "workloads", entries);
    ty_report_print_header();
    for (size_t i = 0; i < TY_COUNT(workloads); i++) {
        if (!options->chosen[i])
            continue;
        ty_results results = {.workload = &workloads[i], .runs = options->runs};
        measure(&results, options->duration_ms);
        ty_report_print_row(&results);
        all_met &= ty_report_reaches(&results, workloads[i].first);
        /* After each workload, so that a later failure loses nothing. */
        json_array_append_new(entries, ty_report_describe(&results));
        if (options->json_path && json_dump_file(root, options->json_path, JSON_INDENT(2) | JSON_REAL_PRECISION(6)))
            ty_bench_fail("cannot write %s: %s", options->json_path, strerror(errno));
    }
    json_decref(root);
    return all_met;
}

int main(int argc, char **argv)
{
    bench_options options = {.duration_ms = 5000, .runs = 3};
    ty_error error;
    if (read_options(&options, argc, argv, &error) != TY_OK) {
        fprintf(stderr, "tyr-bench: %s\n", error.message);
        return TY_EXIT_USAGE;
    }
    if (options.help) {
        print_usage();
        return EXIT_SUCCESS;
    }
    signal(SIGPIPE, SIG_IGN);
    ty_bench_pin();
    if (!run_all(&options) && options.checks)
        ty_bench_fail("a workload missed its first target");
    return EXIT_SUCCESS;
}
