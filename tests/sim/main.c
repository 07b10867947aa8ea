/* tyr-sim: starts the cluster once, and runs each schedule in a copy of it. */
#include "tests/sim/sim.h"

#include "base/arguments.h"
#include "tools/command.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/times.h>
#include <unistd.h>

enum {
    DEFAULT_SCHEDULES = 2000,
    PATIENCE_MS = 30000,
    PATIENCE_STEPS = 10000000, /* for a cluster so busy that no time passes */
    CHECK_STEPS = 16,
    REPLAY_EVERY = 64,
};

static Settings__Limits *limits;
static char advice[64]; /* empty outside a schedule */

void sim_advise(void)
{
    if (write(STDERR_FILENO, advice, strlen(advice)) < 0)
        _exit(EXIT_FAILURE);
}

static void on_abort(int number)
{
    (void)number;
    sim_advise(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only writes */
}

void sim_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ty_error error;
    ty_fail_va(&error, TY_INTERNAL, format, arguments);
    va_end(arguments);
    fprintf(stderr, "sim: at %" PRIu64 " ms, %s\n", ty_clock_ms(), error.message);
    sim_advise();
    _exit(EXIT_FAILURE);
}

static void run_until(bool (*holds)(void), const char *otherwise)
{
    uint64_t deadline_ms = ty_clock_ms() + PATIENCE_MS;
    for (unsigned steps = 0; !holds(); steps += CHECK_STEPS) {
        if (ty_clock_ms() > deadline_ms || steps > PATIENCE_STEPS)
            sim_fail("%s", otherwise);
        for (int i = 0; i < CHECK_STEPS; i++)
            events_step();
    }
}

static bool parcels_have_arrived(void)
{
    return !audit_awaits_parcels();
}

static void wind_up(void)
{
    players_wind_up();
    run_until(players_are_at_rest, "a player is never answered");
    run_until(parcels_have_arrived, "a parcel never arrives");
    audit_books();
}

static void run_schedule(uint32_t seed)
{
    snprintf(advice, sizeof advice, "sim: failed. To see how: make sim SEED=%u SCHEDULES=1\n", seed);
    chance_seed(seed);
    if (chance_one_in(8))
        limits->replay_bytes = 1 + chance_below(200);
    if (chance_one_in(8))
        limits->resume_ms = 1 + chance_below(200);
    uint32_t pause_ms = 4U << chance_below(6);
    players_play(pause_ms);
    faults_plan(4 * pause_ms);
    run_until(players_have_played, "a player cannot log in");
    faults_end();
    run_until(faults_have_passed, "a fault never ends");
    wind_up();
}

/* A copy would stop a debugger at the first write to each page. */
static uint64_t run_in_place(uint32_t seed)
{
    run_schedule(seed);
    return trace_hash();
}

static void start_cluster(const char *config, const char *modules, bool logs)
{
    events_start(logs);
    ty_error error;
    static char *environment[2];
    environment[0] = ty_heap_format("TYR_PROCESS__MODULE_PATH=[\"%s\"]", modules);
    ty_settings *settings = ty_settings_create(config, environment, &error);
    if (!settings)
        sim_fail("%s", error.message);
    limits = ty_settings_values(settings)->limits;
    server_start();
    faults_start();
    processes_start(settings);
    run_until(processes_are_serving, "the cluster does not start");
    players_start(ty_settings_values(settings));
    wind_up();
    server_collect_garbage();
}

static double cpu_s(void)
{
    struct tms used;
    times(&used);
    return (double)(used.tms_utime + used.tms_stime + used.tms_cutime + used.tms_cstime) / (double)sysconf(_SC_CLK_TCK);
}

static ty_status read_options(int argc, char **argv, uint32_t *seed, uint32_t *schedules, ty_error *error)
{
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'}, {"schedules", required_argument, NULL, 'n'}, {0}};
    for (int letter; (letter = ty_argument_next(argc, argv, known)) != -1;) {
        if (letter == 's')
            TY_TRY(ty_argument_number("--seed", optarg, 0, UINT32_MAX, seed, error));
        else if (letter == 'n')
            TY_TRY(ty_argument_number("--schedules", optarg, 1, UINT32_MAX, schedules, error));
        else
            return ty_argument_refuse(letter, argv, error);
    }
    return argc - optind == 2 ? TY_OK : ty_fail(error, TY_INVALID_ARGUMENT, "the settings and a folder are needed");
}

int main(int argc, char **argv)
{
    uint32_t first = 1, schedules = DEFAULT_SCHEDULES;
    ty_error error;
    if (read_options(argc, argv, &first, &schedules, &error) != TY_OK) {
        fprintf(stderr, "sim: %s\nUsage: tyr-sim [--seed N] [--schedules N] SETTINGS MODULE_FOLDER\n", error.message);
        return TY_EXIT_USAGE;
    }
    signal(SIGABRT, on_abort);
    start_cluster(argv[optind], argv[optind + 1], schedules == 1);
    uint64_t all = 0, earlier = 0;
    for (uint32_t done = 0; done < schedules; done++) {
        uint64_t hash = schedules == 1 ? run_in_place(first) : copy_run(run_schedule, first + done);
        all = all * 31 + hash;
        if (done % REPLAY_EVERY == 1 && copy_run(run_schedule, first + done - 1) != earlier)
            sim_fail("seed %u takes another course when it is run again", first + done - 1);
        earlier = hash;
    }
    printf("sim: passed SEED=%u SCHEDULES=%u in %.1f s of CPU, with the trace %016" PRIx64 "\n", first, schedules,
           cpu_s(), all);
    return EXIT_SUCCESS;
}
