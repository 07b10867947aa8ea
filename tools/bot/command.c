/* `tyr bot`: its options and its verdict. */
#include "tools/command.h"
#include "base/arena.h"
#include "base/arguments.h"
#include "base/clock.h"
#include "base/memory.h"
#include "tools/bot/demo.h"
#include "tools/bot/swarm.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_BOTS = 1000000,
    LEAST_PATIENCE_MS = 2000, /* longer than any scenario's pause */
};

/* The first is the default. */
static const ty_scenario *const scenarios[] = {&ty_scenario_play, &ty_scenario_rush, &ty_scenario_echo,
                                               &ty_scenario_books, NULL};

static const char usage[] =
    "Usage: tyr bot [OPTION]...\n"
    "Plays as many guests at once, and checks every reply. Fails if one was wrong, or if a bot could not play.\n"
    "\n"
    "  --count N            how many bots (default 10)\n"
    "  --ramp N             how many start each second (default 500)\n"
    "  --duration SECONDS   how long to play once all have started; 0: until SIGINT or SIGTERM (default 0)\n"
    "  --patience SECONDS   a bot fails when nothing has succeeded for this long (default 90)\n"
    "  --scenario NAME      what they do: one of those below, or a path such as build/bots/NAME.so (default play)\n"
    "  --journal FILE       where the scenario appends what was confirmed\n"
    "  --seed N             for their choices (default 1)\n"
    "  --quiet              no line of progress each second\n"
    "  --json               the summary as JSON\n"
    "\n" TY_GATEWAYS_USAGE "\n"
    "Scenarios:\n";

static const struct option known_options[] = {
    TY_GATEWAYS_OPTIONS,
    {"count", required_argument, NULL, 'c'},
    {"ramp", required_argument, NULL, 'r'},
    {"duration", required_argument, NULL, 'D'},
    {"patience", required_argument, NULL, 'p'},
    {"scenario", required_argument, NULL, 's'},
    {"journal", required_argument, NULL, 'J'},
    {"seed", required_argument, NULL, 'S'},
    {"quiet", no_argument, NULL, 'q'},
    {"json", no_argument, NULL, 'j'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct bot_options {
    ty_bot_plan plan;
    const char *journal;
    bool json;
} bot_options;

static const char *usage_with_scenarios(ty_arena *arena)
{
    const char *text = usage;
    for (size_t i = 0; scenarios[i]; i++)
        text = ty_arena_format(arena, "%s  %-6s %s\n", text, scenarios[i]->name, scenarios[i]->summary);
    return text;
}

static ty_status load_scenario(ty_bot_plan *plan, const char *path, ty_error *error)
{
    void *file = dlopen(path, RTLD_NOW);
    if (!file)
        return ty_fail(error, TY_INVALID_ARGUMENT, "cannot load the scenario: %s", dlerror());
    const ty_scenario *found = dlsym(file, "ty_scenario_descriptor");
    if (!found)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s has no TY_SCENARIO", path);
    if (found->version > TY_API_VERSION || found->size_bytes != sizeof *found)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s was built for a later version of Tyr", path);
    if (!found->name || !found->act || !found->on_reply)
        return ty_fail(error, TY_INVALID_ARGUMENT, "the TY_SCENARIO of %s needs name, act and on_reply", path);
    plan->scenario = found;
    return TY_OK;
}

static ty_status choose_scenario(ty_bot_plan *plan, const char *name, ty_error *error)
{
    if (strchr(name, '/'))
        return load_scenario(plan, name, error);
    ty_fail(error, TY_INVALID_ARGUMENT, "there is no scenario '%s'; give a path with a '/', or one of:", name);
    for (size_t i = 0; scenarios[i]; i++) {
        plan->scenario = scenarios[i];
        if (strcmp(name, scenarios[i]->name) == 0)
            return TY_OK;
        ty_fail(error, TY_INVALID_ARGUMENT, "%s %s", error->message, scenarios[i]->name);
    }
    return TY_INVALID_ARGUMENT;
}

static ty_status take_option(bot_options *options, int letter, char **argv, ty_error *error)
{
    ty_bot_plan *plan = &options->plan;
    if (ty_gateways_take(&plan->gateways, letter))
        return TY_OK;
    switch (letter) {
    case 'c':
        return ty_argument_number("--count", optarg, 1, MAX_BOTS, &plan->count, error);
    case 'r':
        return ty_argument_number("--ramp", optarg, 1, MAX_BOTS, &plan->ramp_per_s, error);
    case 'D':
        return ty_argument_seconds("--duration", optarg, &plan->duration_ms, error);
    case 'p':
        return ty_argument_seconds("--patience", optarg, &plan->patience_ms, error);
    case 's':
        return choose_scenario(plan, optarg, error);
    case 'J':
        options->journal = optarg;
        return TY_OK;
    case 'S':
        return ty_argument_number("--seed", optarg, 0, UINT32_MAX, &plan->seed, error);
    case 'q':
        plan->quiet = true;
        return TY_OK;
    case 'j':
        options->json = true;
        return TY_OK;
    case 'h':
        return TY_CANCELLED;
    default:
        return ty_argument_refuse(letter, argv, error);
    }
}

static ty_status read_options(bot_options *options, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;)
        TY_TRY(take_option(options, letter, argv, error));
    TY_TRY(ty_argument_refuse_rest(argc, argv, error));
    if (options->plan.patience_ms < LEAST_PATIENCE_MS)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--patience must be %d seconds or more", LEAST_PATIENCE_MS / 1000);
    TY_TRY(ty_gateways_find(&options->plan.gateways, error));
    if (options->journal && !(options->plan.journal = fopen(options->journal, "ae")))
        return ty_fail(error, TY_UNAVAILABLE, "cannot write %s: %s", options->journal, strerror(errno));
    return TY_OK;
}

static ty_status judge(const ty_tally *tally, ty_error *error)
{
    if (tally->wrong)
        return ty_fail(error, TY_ABORTED, "%" PRIu64 " checks went wrong", tally->wrong);
    if (tally->failed)
        return ty_fail(error, TY_ABORTED, "%u of %u bots could not play to the end", tally->failed, tally->bots);
    if (!tally->played && tally->trouble.status != TY_OK)
        return ty_fail(error, TY_UNAVAILABLE, "no bot could play: %s", tally->trouble.message);
    return TY_OK;
}

static ty_status run(const bot_options *options, ty_error *error)
{
    ty_tally *tally = TY_NEW(ty_tally);
    uint64_t start_ns = ty_clock_ns();
    ty_status status = ty_swarm_run(&options->plan, tally, error);
    if (status == TY_OK) {
        double elapsed_s = (double)(ty_clock_ns() - start_ns) / 1e9;
        status = judge(tally, error);
        FILE *journal = options->plan.journal;
        if (journal && (ferror(journal) | fclose(journal)) && status == TY_OK)
            status = ty_fail(error, TY_UNAVAILABLE, "cannot write all of %s", options->journal);
        if (options->json)
            ty_tally_print_json(tally, options->plan.scenario->name, elapsed_s, status == TY_OK);
        else
            ty_tally_print_summary(tally, options->plan.scenario->name, elapsed_s);
    }
    free(tally);
    return status;
}

int ty_command_bot(int argc, char **argv)
{
    bot_options options = {
        .plan = {.scenario = scenarios[0], .count = 10, .seed = 1, .ramp_per_s = 500, .patience_ms = 90000}};
    ty_error error;
    ty_status status = read_options(&options, argc, argv, &error);
    if (status == TY_OK)
        status = run(&options, &error);
    ty_gateways_release(&options.plan.gateways);
    ty_arena arena = {0};
    int exit_status = ty_command_end("bot", usage_with_scenarios(&arena), status, &error);
    ty_arena_release(&arena);
    return exit_status;
}
