/* The benchmark: its workloads and targets, its options, and the order of the runs. */
#include "base/arguments.h"
#include "base/memory.h"
#include "tests/bench/process.h"
#include "tests/bench/report.h"
#include "tools/command.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 256,
    USUAL_RUNS = 3,
    USUAL_MS = 5000,
    WINDOW = 256, /* the most requests that a player may have in flight */
};

#define GROWTH TY_SERVER_TYR, .against = "a tenth", .goal = 10, .memory_goal = 10, .runs = 1, .duration_ms = 4000
#define STORED TY_SERVER_TYR, .against = "1/100", .goal = 1.25, .own.stored = 100000, .other.stored = 1000
#define OVERLOAD(kind)                                                                                 \
    TY_SERVER_TYR, .against = "saturated", .goal = 0.9, .more_is_better = true, .own.request = (kind), \
                   .other.request = (kind), .runs = 1
#define OVER(name) \
    TY_SERVER_TYR, .against = "TCP", .own.transport = (name), .other.transport = "tcp", .runs = 1, .duration_ms = 3000

static const ty_workload workloads[] = {
    {"echo-many", "CPU us/request", NULL, 1000, 1, TY_SERVER_FLOOR, .first = 1.5, .goal = 1.1,
     .run_both = ty_load_echo},
    {"echo-deep", "CPU us/request", NULL, 100, 32, TY_SERVER_PROXY, .first = 2, .goal = 0.8, .run_both = ty_load_echo},
    {"echo-one", "round trip us", NULL, 1, 1, TY_SERVER_PROXY, .first = 1.5, .goal = 1, .run_both = ty_load_round_trip},
    {"echo-idle", "KiB/player", ty_load_idle, 10000, 1, TY_SERVER_NONE, .first = 16, .goal = 4},
    {"broadcast", "CPU us/message", ty_load_broadcast, 1000, 16, TY_SERVER_WRITES, .first = 3, .goal = 1.3},
    {"buy", "confirmed/s", ty_load_buy, 1000, 1, TY_SERVER_SCRIPT, .first = 0.15, .goal = 0.5, .more_is_better = true},
    {"buy-deep", "confirmed/s", ty_load_buy, 100, 32, TY_SERVER_SCRIPT, .first = 0.5, .goal = 2,
     .more_is_better = true},
    {"storm", "ms to resume", ty_load_storm, 10000, 1, TY_SERVER_FLOOR, .first = 10, .goal = 3},
    {"world", "CPU us/update", ty_load_world, 2000, 1, TY_SERVER_WRITES, .first = 3, .goal = 1.6},
    {"lossy", "p99 ms", ty_load_lossy, 16, 1, TY_SERVER_ENET, .first = 1, .goal = 0.5, .wire_goal = 1.5},

    {"grow-connections", "CPU %", ty_load_steady, 10000, 1, GROWTH, .other.players = 1000},
    {"grow-entities", "CPU %", ty_load_plain, 2000, 1, GROWTH, .other.players = 200},
    {"grow-zones", "CPU %", ty_load_steady, 1000, 1, GROWTH, .own.zones = 1000,
     .other = {.players = 100, .zones = 100}},
    {"grow-stored", "CPU %", ty_load_steady, 1000, 1, GROWTH, .own = {.request = TY_REQUEST_BUY, .stored = 100000},
     .other = {.request = TY_REQUEST_BUY, .stored = 10000}},
    {"stored-start", "ms to play", ty_load_start_up, 1, 1, STORED},
    {"stored-login", "ms to enter", ty_load_login, 1000, 1, STORED},
    {"overload-buy", "confirmed/s", ty_load_overload, 100, WINDOW, OVERLOAD(TY_REQUEST_BUY)},
    {"overload-work", "answered/s", ty_load_overload, 100, WINDOW, OVERLOAD(TY_REQUEST_WORK)},
    {"spread", "largest/mean", ty_load_spread, 1200, 1, TY_SERVER_NONE, .goal = 1.2, .own.zones = 24, .runs = 1},
    {"over-tls", "CPU us/request", ty_load_transport, 100, 1, OVER("tls")},
    {"over-ws", "CPU us/request", ty_load_transport, 100, 1, OVER("ws")},
    {"over-udp", "CPU us/request", ty_load_transport, 100, 1, OVER("udp")},
    {"postgres", "confirmed/s", ty_load_buy, 1000, 1, TY_SERVER_TYR, .against = "Redis", .more_is_better = true,
     .own.on_postgres = true, .runs = 1},
};

static const char usage[] =
    "Usage: tyr-bench [OPTION]... [WORKLOAD]...\n"
    "Runs each workload against Tyr and against its baseline in turn, and takes the median ratio. All server "
    "processes\n"
    "share one core, and the generator has another, so keep the machine otherwise idle.\n"
    "\n"
    "  --seconds S    of each run, after a warm-up of a fifth of that (5, or the workload's own)\n"
    "  --runs N       of each side (3, or the workload's own)\n"
    "  --json FILE    also write every run there\n"
    "  --ratios FILE  also write each ratio and its goal there, for the plot\n"
    "  --check        fail if a workload misses its first target\n"
    "\n"
    "A WORKLOAD may be a pattern, such as 'grow-*'; `speed` is those with a first target, and `scale` the others.\n"
    "Workloads (all):";

static const struct option known_options[] = {
    {"seconds", required_argument, NULL, 's'},
    {"runs", required_argument, NULL, 'r'},
    {"json", required_argument, NULL, 'j'},
    {"check", no_argument, NULL, 'c'},
    {"ratios", required_argument, NULL, 'R'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct bench_options {
    uint32_t duration_ms, runs; /* 0: as each workload has it */
    const char *json_path, *ratios_path;
    bool checks, help;
    bool chosen[TY_COUNT(workloads)];
} bench_options;

static ty_status choose(bench_options *options, const char *name, ty_error *error)
{
    bool found = false;
    for (size_t i = 0; i < TY_COUNT(workloads); i++)
        if (fnmatch(name, workloads[i].name, 0) == 0 || strcmp(name, workloads[i].first > 0 ? "speed" : "scale") == 0)
            found = options->chosen[i] = true;
    return found ? TY_OK : ty_fail(error, TY_INVALID_ARGUMENT, "there is no workload '%s'; see --help", name);
}

static ty_status read_seconds(const char *text, uint32_t *duration_ms, ty_error *error)
{
    TY_TRY(ty_argument_seconds("--seconds", text, duration_ms, error));
    return *duration_ms ? TY_OK : ty_fail(error, TY_INVALID_ARGUMENT, "--seconds must be more than 0");
}

static ty_status read_options(bench_options *options, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;) {
        if (letter == 's')
            TY_TRY(read_seconds(optarg, &options->duration_ms, error));
        else if (letter == 'r')
            TY_TRY(ty_argument_number("--runs", optarg, 1, TY_BENCH_MAX_RUNS, &options->runs, error));
        else if (letter == 'j')
            options->json_path = optarg;
        else if (letter == 'R')
            options->ratios_path = optarg;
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
    return TY_OK;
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

static ty_load load_of(const ty_results *results, ty_load side)
{
    side.server = TY_SERVER_TYR;
    side.players = side.players ? side.players : results->workload->players;
    side.depth = results->workload->depth;
    side.duration_ms = results->duration_ms;
    return side;
}

/* The sides alternate, so that a change in the machine's speed touches both. */
static void measure(ty_results *results)
{
    const ty_workload *workload = results->workload;
    allow_descriptors(workload);
    for (uint32_t run = 0; run < results->runs; run++) {
        ty_load load = load_of(results, workload->own), other = load_of(results, workload->other);
        if (workload->run_both) {
            ty_sample samples[2];
            workload->run_both(&load, workload->baseline, samples);
            results->tyr[run] = samples[0];
            results->baseline[run] = samples[1];
            continue;
        }
        if (workload->against)
            results->baseline[run] = workload->run(&other);
        load.saturated = results->baseline[run].per_second;
        results->tyr[run] = workload->run(&load);
        load.over_tcp = workload->wire_goal > 0;
        if (load.over_tcp)
            results->over_tcp[run] = workload->run(&load);
        load.server = workload->baseline;
        load.per_write = results->tyr[run].per_write;
        load.update_bytes = results->tyr[run].update_bytes;
        if (load.server != TY_SERVER_NONE && !workload->against)
            results->baseline[run] = load.server == TY_SERVER_SCRIPT ? ty_load_script(&load) : workload->run(&load);
    }
}

static uint32_t setting(uint32_t given, uint32_t own, uint32_t usual)
{
    return given ? given : own ? own : usual;
}

static bool run_all(const bench_options *options)
{
    bool all_met = true;
    json_t *entries = json_array();
    json_t *root = json_pack("{s:s, s:o}", "version", TY_VERSION, "workloads", entries);
    FILE *ratios = fopen(options->ratios_path, "we");
    if (!ratios)
        ty_bench_fail("cannot write %s: %s", options->ratios_path, strerror(errno));
    ty_report_print_header();
    for (size_t i = 0; i < TY_COUNT(workloads); i++) {
        if (!options->chosen[i])
            continue;
        ty_results results = {.workload = &workloads[i],
                              .runs = setting(options->runs, workloads[i].runs, USUAL_RUNS),
                              .duration_ms = setting(options->duration_ms, workloads[i].duration_ms, USUAL_MS)};
        measure(&results);
        ty_report_print_row(&results);
        all_met &= ty_report_reaches(&results, workloads[i].first);
        /* After each workload, so that a later failure loses nothing. */
        ty_report_write_ratios(&results, ratios);
        json_array_append_new(entries, ty_report_describe(&results));
        if (options->json_path && json_dump_file(root, options->json_path, JSON_INDENT(2) | JSON_REAL_PRECISION(6)))
            ty_bench_fail("cannot write %s: %s", options->json_path, strerror(errno));
    }
    json_decref(root);
    fclose(ratios);
    return all_met;
}

int main(int argc, char **argv)
{
    bench_options options = {.ratios_path = "/dev/null"};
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
