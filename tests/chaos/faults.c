/* A round is one fault, or two that overlap. It lasts until the cluster is whole and every probe buys again. */
#include "tests/chaos/faults.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "tests/chaos/probes.h"
#include "tools/bot/histogram.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    SHORT_FREEZE_LEAST_MS = 50,
    SHORT_FREEZE_MOST_MS = 4000,
    LONG_FREEZE_LEAST_MS = 5500, /* the default lease is 5 s */
    LONG_FREEZE_MOST_MS = 6000,
    ONE_OVERLAP_IN = 6,
    OVERLAP_WITHIN_MS = 100,
    FAULTS_PER_PROGRESS_LINE = 100,
};

typedef enum action {
    KILL,
    DRAIN,
    SHORT_FREEZE,
    LONG_FREEZE,
    RELOAD
} action;
typedef enum target {
    WORLD,
    IDLE_WORLD,
    GATEWAY,
    LOGIN,
    REDIS,
    POSTGRES,
    BACKENDS
} target;

static const char *const action_names[] = {"kill -9", "SIGTERM", "freeze < lease", "freeze > lease", "reload"};
static const int action_signals[] = {SIGKILL, SIGTERM, SIGSTOP, SIGSTOP};
static const char *const target_names[] = {"world of zone 1", "other world", "gateway",          "login",
                                           "Redis",           "PostgreSQL",  "worlds and logins"};
static const char *const target_kinds[] = {"world", "world", "gateway", "login", "redis", "postgres"};

/* The weights keep a fault to about a second on average. */
static const struct {
    action action;
    target target;
    uint32_t weight;
} menu[] = {
    {KILL, WORLD, 20},        {KILL, IDLE_WORLD, 3},       {KILL, GATEWAY, 13},        {KILL, LOGIN, 6},
    {KILL, REDIS, 7},         {DRAIN, WORLD, 13},          {DRAIN, IDLE_WORLD, 2},     {DRAIN, GATEWAY, 9},
    {DRAIN, LOGIN, 5},        {DRAIN, REDIS, 3},           {SHORT_FREEZE, WORLD, 5},   {SHORT_FREEZE, GATEWAY, 3},
    {SHORT_FREEZE, LOGIN, 2}, {SHORT_FREEZE, REDIS, 3},    {LONG_FREEZE, WORLD, 3},    {LONG_FREEZE, GATEWAY, 1},
    {LONG_FREEZE, LOGIN, 1},  {LONG_FREEZE, REDIS, 1},     {RELOAD, BACKENDS, 10},     {KILL, POSTGRES, 8},
    {DRAIN, POSTGRES, 3},     {SHORT_FREEZE, POSTGRES, 4}, {LONG_FREEZE, POSTGRES, 1},
};

enum {
    POSTGRES_ROWS = 4, /* the last */
    OVERLAP_ROW = TY_COUNT(menu),
};

typedef struct fault {
    size_t row, index; /* in the menu; among the processes of its kind */
    action action;
    target target;
    ty_listed_process process;
    uint32_t delay_ms, freeze_ms;
    uint64_t struck_ms; /* or 0 */
    bool over;
} fault;

typedef struct campaign {
    unsigned short random[3];
    uint32_t dealt;
    size_t rows; /* of the menu, that it draws from */
    ty_probes probes;
    ty_histogram recovery_ms[OVERLAP_ROW + 1];
} campaign;

static uint32_t draw(campaign *run, uint32_t bound)
{
    return (uint32_t)((uint64_t)nrand48(run->random) * bound >> 31);
}

/* A run starts with each row once, so that the shortest one meets every kind. */
static size_t choose_row(campaign *run)
{
    if (run->dealt < run->rows)
        return run->dealt;
    uint32_t total = 0;
    for (size_t row = 0; row < run->rows; row++)
        total += menu[row].weight;
    size_t row = 0;
    for (uint32_t left = draw(run, total); left >= menu[row].weight; row++)
        left -= menu[row].weight;
    return row;
}

static fault choose_fault(campaign *run)
{
    size_t row = choose_row(run);
    fault chosen = {.row = row, .action = menu[row].action, .target = menu[row].target};
    if (chosen.action == RELOAD)
        return chosen;
    if (chosen.target == WORLD || chosen.target == IDLE_WORLD) {
        bool first_has_players = strcmp(ty_cluster_process("world", 0).name, run->probes.world) == 0;
        chosen.index = first_has_players == (chosen.target == WORLD) ? 0 : 1;
    } else if (chosen.target < REDIS) {
        chosen.index = draw(run, TY_CHAOS_EACH);
    }
    chosen.process = ty_cluster_process(target_kinds[chosen.target], chosen.index);
    if (chosen.action == SHORT_FREEZE) /* the briefer, the likelier */
        chosen.freeze_ms = SHORT_FREEZE_LEAST_MS + draw(run, draw(run, SHORT_FREEZE_MOST_MS - SHORT_FREEZE_LEAST_MS));
    else if (chosen.action == LONG_FREEZE)
        chosen.freeze_ms = LONG_FREEZE_LEAST_MS + draw(run, LONG_FREEZE_MOST_MS - LONG_FREEZE_LEAST_MS);
    return chosen;
}

static void strike(campaign *run, fault *due)
{
    due->struck_ms = ty_clock_ms();
    if (due->action != RELOAD)
        ty_cluster_signal(&due->process, action_signals[due->action]);
    /* Only those who arrive need a login. */
    if (due->target == LOGIN && !due->delay_ms)
        ty_probes_replace(&run->probes);
}

static bool try_to_end(campaign *run, const fault *struck, bool alone)
{
    if (struck->action == RELOAD) /* another fault may make it refuse, for a while */
        return ty_cluster_try_reload();
    if (!struck->freeze_ms)
        return ty_cluster_process(struck->process.kind, struck->index).pid != struck->process.pid;
    if (ty_clock_ms() < struck->struck_ms + struck->freeze_ms)
        return false;
    /* Where others can take over they must, or the thaw would pass for a recovery. The last second counts, because a
     * purchase may have slipped through before the signal took effect. */
    bool replaceable = alone && struck->action == LONG_FREEZE && struck->target < REDIS;
    if (replaceable && !ty_probes_have_bought(&run->probes, ty_clock_ms() - 1000))
        return false;
    ty_cluster_signal(&struck->process, SIGCONT);
    return true;
}

static void play_out(campaign *run, fault *faults, size_t count)
{
    uint64_t start_ms = ty_clock_ms();
    ty_probes_start_timing(&run->probes);
    for (size_t over = 0; over < count; ty_probes_play(&run->probes, start_ms)) {
        for (fault *each = faults; each < faults + count; each++) {
            if (!each->struck_ms && ty_clock_ms() >= start_ms + each->delay_ms) {
                strike(run, each);
            } else if (each->struck_ms && !each->over) {
                each->over = try_to_end(run, each, count == 1);
                over += each->over;
            }
        }
    }
    for (uint64_t whole_ms = ty_clock_ms(); !ty_probes_have_bought(&run->probes, whole_ms);)
        ty_probes_play(&run->probes, start_ms);
}

static void play_round(campaign *run, uint32_t faults_left)
{
    ty_probes_take_places(&run->probes);
    fault faults[2] = {choose_fault(run)};
    size_t count = 1;
    if (run->dealt >= run->rows && faults_left > 1 && draw(run, ONE_OVERLAP_IN) == 0) {
        do
            faults[1] = choose_fault(run);
        while (faults[1].process.pid == faults[0].process.pid);
        faults[1].delay_ms = 1 + draw(run, OVERLAP_WITHIN_MS);
        count = 2;
    }
    play_out(run, faults, count);
    run->dealt += (uint32_t)count;
    TY_INFO("fault %u is over; players waited %llu ms", run->dealt, (unsigned long long)run->probes.longest_wait_ms);
    ty_histogram_add(&run->recovery_ms[count == 1 ? faults[0].row : OVERLAP_ROW], run->probes.longest_wait_ms);
    /* Not only at the end: carrying balances forward would in time drop a wrong entry. */
    ty_cluster_verify_ledger();
}

static void print_row(const char *what, const char *whom, const ty_histogram *times_ms)
{
    if (times_ms->count)
        printf("| %-14s | %-18s | %5llu | %8.2f | %6.2f | %6.2f |\n", what, whom, (unsigned long long)times_ms->count,
               (double)ty_histogram_percentile(times_ms, 50) / 1000,
               (double)ty_histogram_percentile(times_ms, 99) / 1000, (double)times_ms->max / 1000);
}

static void print_table(const campaign *run)
{
    puts("\n| fault          | process            | count | median s | 99th s |  max s |\n"
         "|----------------|--------------------|------:|---------:|-------:|-------:|");
    for (size_t row = 0; row < TY_COUNT(menu); row++)
        print_row(action_names[menu[row].action], target_names[menu[row].target], &run->recovery_ms[row]);
    print_row("two at once", "any two", &run->recovery_ms[OVERLAP_ROW]);
    putchar('\n');
}

void ty_faults_run(uint32_t seed, uint32_t count, bool with_postgres)
{
    campaign *run = TY_NEW(campaign);
    run->rows = TY_COUNT(menu) - (with_postgres ? 0 : POSTGRES_ROWS);
    memcpy(&run->random[1], &seed, sizeof seed);
    uint64_t start_ms = ty_clock_ms();
    for (uint32_t reported = 0; run->dealt < count;) {
        play_round(run, count - run->dealt);
        if (run->dealt >= reported + FAULTS_PER_PROGRESS_LINE) {
            reported += FAULTS_PER_PROGRESS_LINE;
            printf("chaos: %u faults in %.0f s\n", run->dealt, (double)(ty_clock_ms() - start_ms) / 1000);
        }
    }
    print_table(run);
    ty_probes_release(&run->probes);
    free(run);
}
