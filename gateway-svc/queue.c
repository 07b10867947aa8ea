/* A place, like a turn in the queue, is an account's and has a lease in Redis, which the gateway of its connection
 * renews. So it follows a player to another gateway, and one that nobody gives back ends by itself. */
#include "gateway-svc/gateway.h"

#include "base/memory.h"

enum {
    RENEWALS_IN_RESUME = 3, /* of each lease, within limits.resume_ms */
    LONGEST_ROUND_MS = 1000,
    USERS_IN_A_CALL = 500,
    LEAST_PAUSE_MS = 100,
    PAUSE_PER_POSITION_MS = 10,
    LONGEST_PAUSE_MS = 4000, /* clients bear 10 s of quiet behind an Enter */
};

static const char script[] =
#include "gateway-svc/queue.lua.h"
    ;

static const Settings__Cluster *settings_of(const shard *home)
{
    return home->gateway->service.values->cluster;
}

static uint64_t renewal_ms(const shard *home)
{
    return TY_MAX(home->limits->resume_ms / RENEWALS_IN_RESUME, LEAST_PAUSE_MS);
}

/* A lease lasts for limits.resume_ms even if the connection ends just before a renewal. */
static ty_args args_of(const shard *home, const char *op)
{
    ty_args args = {0};
    ty_args_text(&args, op);
    ty_args_number(&args, home->limits->resume_ms + renewal_ms(home));
    return args;
}

bool queue_applies(const client *whose)
{
    return settings_of(whose->shard)->capacity && !whose->session.staff;
}

void queue_ask(const client *whose, ty_redis_fn done, void *data)
{
    const shard *home = whose->shard;
    ty_args args = args_of(home, "ask");
    ty_args_number(&args, whose->session.user);
    ty_args_number(&args, settings_of(home)->capacity);
    ty_args_number(&args, settings_of(home)->queue_length);
    ty_redis_run_take(home->redis, script, &args, done, data);
}

/* Those far back ask seldom, so that a long queue is little work for Redis. */
uint64_t queue_pause_ms(const client *whose, uint32_t position)
{
    uint64_t longest_ms = TY_MIN(renewal_ms(whose->shard), LONGEST_PAUSE_MS);
    return TY_MIN(LEAST_PAUSE_MS + (uint64_t)position * PAUSE_PER_POSITION_MS, longest_ms);
}

static void tell(const client *whose, const char *op)
{
    if (!settings_of(whose->shard)->capacity)
        return;
    ty_args args = args_of(whose->shard, op);
    ty_args_number(&args, whose->session.user);
    ty_redis_run_take(whose->shard->redis, script, &args, NULL, NULL);
}

void queue_hold(const client *whose)
{
    tell(whose, "hold");
}

void queue_release(const client *whose)
{
    tell(whose, "release");
}

/* Each round renews a share of the places. One with none still calls, which keeps the leases' clock going. */
static void renew(ty_alarm *alarm)
{
    shard *home = TY_OWNER(alarm, shard, renew_places);
    uint64_t round_ms = TY_MIN(renewal_ms(home), LONGEST_ROUND_MS), rounds = renewal_ms(home) / round_ms;
    ty_alarm_set(alarm, round_ms);
    if (!ty_redis_is_ready(home->redis))
        return;
    ty_args args = args_of(home, "hold");
    for (uint64_t i = home->renewal_round++ % rounds; i < home->clients.used; i += rounds) {
        const client *each = home->clients.slots[i].object;
        if (each && each->session.role)
            ty_args_number(&args, each->session.user);
        if (args.count >= USERS_IN_A_CALL) {
            ty_redis_run_take(home->redis, script, &args, NULL, NULL);
            args = args_of(home, "hold");
        }
    }
    ty_redis_run_take(home->redis, script, &args, NULL, NULL);
}

void queue_init(shard *home)
{
    ty_alarm_init(&home->renew_places, home->loop, renew);
    if (settings_of(home)->capacity)
        ty_alarm_set(&home->renew_places, LEAST_PAUSE_MS);
}
