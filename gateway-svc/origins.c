#include "gateway-svc/gateway.h"

#include "base/memory.h"

#include <uthash.h>

enum {
    MINUTE_MS = 60000,
    FORGET_EVERY_MS = 10000,
    HANDSHAKES_MS = 5000,
    LEAST_HANDSHAKES = 500, /* in that time: a page's every file takes one */
};

struct origin {
    ty_address_text address;
    uint32_t connections;
    uint64_t logins_us, handshakes_us; /* when those so far are paid for */
    UT_hash_handle hh;
};

struct origins {
    pthread_mutex_t lock;
    origin *table;
    const Settings__Limits *limits;
    ty_alarm forget;
};

/* An origin outlasts its connections until all is paid off, or reconnecting would reset the count. */
static void forget_idle(ty_alarm *alarm)
{
    origins *all = TY_OWNER(alarm, origins, forget);
    uint64_t now_us = ty_clock_ns() / 1000;
    pthread_mutex_lock(&all->lock);
    origin *each, *next;
    HASH_ITER(hh, all->table, each, next) {
        if (each->connections || TY_MAX(each->logins_us, each->handshakes_us) > now_us)
            continue;
        HASH_DEL(all->table, each); /* NOLINT(clang-analyzer-unix.Malloc): it loses track of uthash's head */
        free(each);
    }
    pthread_mutex_unlock(&all->lock);
    ty_alarm_set(alarm, FORGET_EVERY_MS);
}

origins *origins_create(ty_loop *main_loop, const Settings__Limits *limits)
{
    origins *all = TY_NEW(origins);
    pthread_mutex_init(&all->lock, NULL);
    all->limits = limits;
    ty_alarm_init(&all->forget, main_loop, forget_idle);
    ty_alarm_set(&all->forget, FORGET_EVERY_MS);
    return all;
}

origin *origins_connect(origins *all, const ty_address *peer)
{
    ty_address_text address = ty_address_origin(peer);
    uint32_t limit = all->limits->connections_per_address;
    origin *from;
    pthread_mutex_lock(&all->lock);
    HASH_FIND_STR(all->table, address.text, from);
    if (!from) {
        from = TY_NEW(origin);
        from->address = address;
        HASH_ADD_STR(all->table, address.text, from);
    }
    if (limit && from->connections >= limit)
        from = NULL;
    else
        from->connections++;
    pthread_mutex_unlock(&all->lock);
    return from;
}

void origins_disconnect(origins *all, origin *from)
{
    pthread_mutex_lock(&all->lock);
    from->connections--;
    pthread_mutex_unlock(&all->lock);
}

/* Each moves the time on by its share of the period, and may take it up to a period ahead of the clock. */
static bool pay(origins *all, uint64_t *paid_until_us, uint32_t per_period, uint64_t period_ms)
{
    uint64_t now_us = ty_clock_ns() / 1000, period_us = period_ms * 1000;
    pthread_mutex_lock(&all->lock);
    uint64_t then_us = TY_MAX(*paid_until_us, now_us) + period_us / per_period;
    bool allowed = then_us <= now_us + period_us;
    if (allowed)
        *paid_until_us = then_us;
    pthread_mutex_unlock(&all->lock);
    return allowed;
}

bool origins_allow_login(origins *all, origin *from)
{
    uint32_t per_minute = all->limits->logins_per_address_per_minute;
    return !per_minute || pay(all, &from->logins_us, per_minute, MINUTE_MS);
}

bool origins_allow_handshake(origins *all, origin *from)
{
    uint32_t connections = all->limits->connections_per_address;
    return !connections || pay(all, &from->handshakes_us, TY_MAX(connections, LEAST_HANDSHAKES), HANDSHAKES_MS);
}

const char *origin_address(const origin *from)
{
    return from->address.text;
}
