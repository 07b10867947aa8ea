#include "gateway-svc/gateway.h"

#include "base/memory.h"

#include <uthash.h>

enum {
    MINUTE_MS = 60000,
    FORGET_EVERY_MS = 10000,
};

struct origin {
    ty_address_text address;
    uint32_t connections;
    uint64_t paid_until_us; /* each login moves it on; it may be a minute ahead of the clock */
    UT_hash_handle hh;
};

struct origins {
    pthread_mutex_t lock;
    origin *table;
    const Settings__Limits *limits;
    ty_alarm forget;
};

/* An origin outlasts its connections until its logins are paid off, or reconnecting would reset the count. */
static void forget_idle(ty_alarm *alarm)
{
    origins *all = TY_OWNER(alarm, origins, forget);
    uint64_t now_us = ty_clock_ns() / 1000;
    pthread_mutex_lock(&all->lock);
    origin *each, *next;
    HASH_ITER(hh, all->table, each, next) {
        if (each->connections || each->paid_until_us > now_us)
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

bool origins_allow_login(origins *all, origin *from)
{
    uint32_t per_minute = all->limits->logins_per_address_per_minute;
    if (!per_minute)
        return true;
    uint64_t now_us = ty_clock_ns() / 1000, minute_us = MINUTE_MS * (uint64_t)1000;
    pthread_mutex_lock(&all->lock);
    uint64_t paid_until_us = TY_MAX(from->paid_until_us, now_us) + minute_us / per_minute;
    bool allowed = paid_until_us <= now_us + minute_us;
    if (allowed)
        from->paid_until_us = paid_until_us;
    pthread_mutex_unlock(&all->lock);
    return allowed;
}

const char *origin_address(const origin *from)
{
    return from->address.text;
}
