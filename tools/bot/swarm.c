#include "tools/bot/swarm.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Deadlines are found by a scan of all bots at this interval, which costs less than keeping them sorted. */
    TICK_MS = 5,
    PROGRESS_MS = 1000,
    EVENTS_PER_TURN = 256,
    SPARE_DESCRIPTORS = 32,
};

typedef struct member {
    ty_bot *bot;
    ty_client_interest interest;
} member;

typedef struct swarm {
    const ty_bot_plan *plan;
    ty_tally *tally;
    int epoll;
    member *members;
    uint32_t launched, done;
    uint64_t start_ms, end_ms, reported_ms;
    bool finishing;
} swarm;

static volatile sig_atomic_t signals;

static void on_signal(int number)
{
    (void)number;
    signals = signals + 1;
}

static ty_status allow_descriptors(uint32_t bots, ty_error *error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return ty_fail(error, TY_INTERNAL, "cannot read the limit on open files: %s", strerror(errno));
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < (rlim_t)bots + SPARE_DESCRIPTORS || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        return ty_fail(error, TY_RESOURCE_EXHAUSTED, "%u bots need %u open files, but `ulimit -Hn` is %llu", bots,
                       bots + SPARE_DESCRIPTORS, (unsigned long long)limit.rlim_max);
    return TY_OK;
}

static void step(swarm *all, member *one)
{
    if (ty_bot_is_done(one->bot))
        return;
    ty_client_interest before = one->interest;
    one->interest = ty_bot_step(one->bot);
    all->done += ty_bot_is_done(one->bot);
    /* A closed socket has left the epoll set by itself. */
    bool is_new = one->interest.generation != before.generation;
    if (one->interest.socket < 0 || (!is_new && one->interest.write == before.write))
        return;
    struct epoll_event wanted = {.events = one->interest.write ? EPOLLIN | EPOLLOUT : EPOLLIN, .data.ptr = one};
    int failure = epoll_ctl(all->epoll, is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, (int)one->interest.socket, &wanted);
    TY_ASSERT(!failure);
}

static void launch_those_due(swarm *all, uint64_t now_ms)
{
    const ty_bot_plan *plan = all->plan;
    uint64_t due = TY_MIN(1 + (now_ms - all->start_ms) * plan->ramp_per_s / 1000, plan->count);
    for (; all->launched < due; all->launched++)
        all->members[all->launched].bot = ty_bot_create(plan, all->tally, all->launched);
    if (all->launched == plan->count && plan->duration_ms && all->end_ms == UINT64_MAX)
        all->end_ms = now_ms + plan->duration_ms;
}

static void tick(swarm *all, uint64_t now_ms)
{
    if (!all->finishing)
        launch_those_due(all, now_ms);
    bool finishes = !all->finishing && (signals || now_ms >= all->end_ms);
    all->finishing |= finishes;
    for (member *one = all->members; one < all->members + all->launched; one++) {
        if (finishes)
            ty_bot_finish(one->bot);
        if (finishes || now_ms >= one->interest.deadline_ms)
            step(all, one);
    }
    if (!all->plan->quiet && now_ms >= all->reported_ms + PROGRESS_MS) {
        ty_tally_print_progress(all->tally, (double)(now_ms - all->start_ms) / 1000,
                                (double)(now_ms - all->reported_ms) / 1000);
        all->reported_ms = now_ms;
    }
}

static bool is_over(const swarm *all)
{
    /* The cluster often gets the same signal, so only an audit is worth waiting for. */
    if (signals > (all->plan->scenario->audit ? 1 : 0))
        return true;
    return all->done == (all->finishing ? all->launched : all->plan->count);
}

static void loop(swarm *all)
{
    for (uint64_t tick_ms = 0; !is_over(all);) {
        uint64_t now_ms = ty_clock_ms();
        if (now_ms >= tick_ms) {
            tick(all, now_ms);
            tick_ms = now_ms + TICK_MS;
        }
        struct epoll_event events[EVENTS_PER_TURN];
        int count = epoll_wait(all->epoll, events, EVENTS_PER_TURN, (int)(tick_ms - now_ms));
        for (int i = 0; i < count; i++)
            step(all, events[i].data.ptr);
    }
}

ty_status ty_swarm_run(const ty_bot_plan *plan, ty_tally *tally, ty_error *error)
{
    TY_TRY(allow_descriptors(plan->count, error));
    swarm all = {.plan = plan, .tally = tally, .epoll = epoll_create1(EPOLL_CLOEXEC), .end_ms = UINT64_MAX};
    if (all.epoll < 0)
        return ty_fail(error, TY_INTERNAL, "epoll_create1: %s", strerror(errno));
    all.members = ty_heap_zeroed(plan->count, sizeof *all.members);
    all.start_ms = all.reported_ms = ty_clock_ms();
    tally->bots = plan->count;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    ty_block_cache(true);
    loop(&all);
    if (plan->scenario->audit && all.done < all.launched) {
        fprintf(stderr, "tyr bot: stopped before %u bots had finished their audit\n", all.launched - all.done);
        tally->failed += all.launched - all.done;
    }
    for (uint32_t i = 0; i < all.launched; i++)
        ty_bot_destroy(all.members[i].bot);
    ty_block_cache(false);
    free(all.members);
    close(all.epoll);
    return TY_OK;
}
