#include "crowd.pb-c.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tyr/tyr.h>
#include <unistd.h>

enum {
    ROLL_ENTRIES = 64,
    GOLD = 1,
};

/* A walker, which has every system. */

typedef struct walker {
    char name[32];
    uint32_t updates, pings;
} walker;

static ty_status awake(ty_ctx *ctx, void *self, const ty_params *params)
{
    walker *own = self;
    TY_CHECK(ctx, !own->name[0] && !own->updates && params->string_count == 1);
    snprintf(own->name, sizeof own->name, "%s", params->strings[0]);
    if (strcmp(own->name, "nobody") == 0)
        return ty_refuse(ctx, TY_PERMISSION_DENIED, "a walker needs a name");
    if (strcmp(own->name, "Midas") == 0)
        TY_TRY(ty_items_give(ctx, GOLD, 1));
    ty_log(ctx, TY_LOG_INFO, "%s awakes on thread %u with %" PRId64, own->name, ty_thread(ctx),
           params->integer_count ? params->integers[0] : 0);
    Crowd__Enrol *enrol = ty_new(ctx, crowd__enrol);
    enrol->entity = ty_self(ctx);
    return ty_send(ctx, ty_singleton(ctx, "crowd.Roll"), &enrol->base);
}

static void initialize(ty_ctx *ctx, void *self)
{
    ty_log(ctx, TY_LOG_INFO, "%s initializes %s the main thread", ((walker *)self)->name,
           gettid() == getpid() ? "on" : "off");
}

static void update(ty_ctx *ctx, void *self, uint32_t elapsed_ms)
{
    (void)elapsed_ms;
    walker *own = self;
    if (!own->updates++)
        ty_log(ctx, TY_LOG_INFO, "%s updates", own->name);
}

static ty_status on_ping(ty_ctx *ctx, void *self, const Crowd__Ping *ping)
{
    walker *own = self;
    own->pings += ping->number == own->pings + 1;
    if (ping->number < ping->call->count)
        return TY_OK;
    Crowd__Heard *heard = ty_new(ctx, crowd__heard);
    heard->name = own->name;
    heard->thread = ty_thread(ctx);
    heard->pings = own->pings;
    own->pings = 0;
    return ty_send(ctx, ping->call->from, &heard->base);
}

static void dispose(ty_ctx *ctx, void *self)
{
    ty_log(ctx, TY_LOG_INFO, "%s is disposed of", ((walker *)self)->name);
}

static const ty_component walker_type = {.name = "crowd.Walker",
                                         .size_bytes = sizeof(walker),
                                         .awake = awake,
                                         .initialize = initialize,
                                         .update = update,
                                         .messages = TY_LIST(TY_RECEIVER(on_ping, crowd__ping)),
                                         .dispose = dispose};

/* The singletons: a roll of the process's walkers, and a warden on each thread. */

typedef struct roll {
    ty_entity walkers[ROLL_ENTRIES];
    size_t count;
} roll;

static ty_status open_roll(ty_ctx *ctx, void *self, const ty_params *params)
{
    (void)self;
    ty_log(ctx, TY_LOG_INFO, "the roll opens with %" PRId64, params->integer_count ? params->integers[0] : 0);
    return TY_OK;
}

static ty_status on_enrol(ty_ctx *ctx, void *self, const Crowd__Enrol *enrol)
{
    roll *own = self;
    TY_CHECK(ctx, own->count < ROLL_ENTRIES);
    own->walkers[own->count++] = enrol->entity;
    ty_log(ctx, TY_LOG_INFO, "the roll has %zu walkers", own->count);
    return TY_OK;
}

static ty_status call_roll(ty_ctx *ctx, void *self, const Crowd__Call *call)
{
    const roll *own = self;
    Crowd__Ping *ping = ty_new(ctx, crowd__ping);
    ping->call = (Crowd__Call *)call;
    for (ping->number = 1; ping->number <= call->count; ping->number++)
        for (size_t i = 0; i < own->count; i++)
            TY_TRY(ty_send(ctx, own->walkers[i], &ping->base));
    return TY_OK;
}

static const ty_component roll_type = {
    .name = "crowd.Roll",
    .size_bytes = sizeof(roll),
    .scope = TY_SCOPE_PROCESS,
    .awake = open_roll,
    .messages = TY_LIST(TY_RECEIVER(on_enrol, crowd__enrol), TY_RECEIVER(call_roll, crowd__call))};

static void post_warden(ty_ctx *ctx, void *self)
{
    (void)self;
    if (ty_singleton(ctx, "crowd.Warden") == ty_self(ctx))
        ty_log(ctx, TY_LOG_INFO, "a warden guards thread %u", ty_thread(ctx));
}

static const ty_component warden_type = {.name = "crowd.Warden", .scope = TY_SCOPE_THREAD, .initialize = post_warden};

/* A role's ear, which passes on what it hears. */

static ty_status on_heard(ty_ctx *ctx, void *self, const Crowd__Heard *heard)
{
    (void)self;
    return ty_push(ctx, &heard->base);
}

static const ty_component ear_type = {.name = "crowd.Ear", .messages = TY_LIST(TY_RECEIVER(on_heard, crowd__heard))};

static ty_status load(ty_ctx *ctx)
{
    return ty_component_add(ctx, ty_self(ctx), &ear_type, NULL);
}

/* Requests. */

static ty_entity or_self(const ty_ctx *ctx, ty_entity entity)
{
    return entity ? entity : ty_self(ctx);
}

static ty_status describe(const ty_ctx *ctx, ty_entity entity, Crowd__Found *found)
{
    const walker *its = ty_component_find(ctx, entity, &walker_type);
    found->entity = entity;
    found->serial = ty_entity_serial(ctx, entity);
    found->parent = ty_entity_parent(ctx, entity);
    found->address = (uintptr_t)its;
    found->updates = its ? its->updates : 0;
    return TY_OK;
}

static ty_status on_adopt(ty_ctx *ctx, const Crowd__Adopt *adopt, Crowd__Found *found)
{
    ty_entity entity = adopt->entity ? adopt->entity : ty_entity_create(ctx, or_self(ctx, adopt->parent));
    ty_params params = {.strings = (const char *const *)&adopt->name, .string_count = 1};
    TY_TRY(ty_component_add(ctx, entity, &walker_type, &params));
    return describe(ctx, entity, found);
}

static ty_status on_find(ty_ctx *ctx, const Crowd__Find *find, Crowd__Found *found)
{
    return describe(ctx, or_self(ctx, find->entity), found);
}

static ty_status on_dismiss(ty_ctx *ctx, const Crowd__Dismiss *dismiss, Crowd__Found *found)
{
    ty_entity entity = or_self(ctx, dismiss->entity);
    if (dismiss->only_the_walker)
        ty_component_remove(ctx, entity, &walker_type);
    else
        ty_entity_destroy(ctx, entity);
    ty_log(ctx, TY_LOG_INFO, "dismissed");
    return describe(ctx, entity, found);
}

static ty_status on_spawn(ty_ctx *ctx, const Crowd__Spawn *spawn, Crowd__Done *reply)
{
    (void)reply;
    for (size_t i = 0; i < spawn->n_names; i++) {
        ty_params params = {&(int64_t){-(int64_t)i}, 1, (const char *const *)&spawn->names[i], 1};
        TY_TRY(ty_spawn(ctx, spawn->component, &params));
    }
    return TY_OK;
}

static ty_status on_call(ty_ctx *ctx, const Crowd__Call *call, Crowd__Done *reply)
{
    (void)reply;
    Crowd__Call from_here = *call;
    from_here.from = ty_self(ctx);
    return ty_send(ctx, ty_singleton(ctx, "crowd.Roll"), &from_here.base);
}

static void ring(ty_ctx *ctx, uint64_t tag)
{
    Crowd__Rang *rang = ty_new(ctx, crowd__rang);
    rang->tag = (uint32_t)tag;
    ty_push_zone(ctx, &rang->base);
}

static ty_status on_alarm(ty_ctx *ctx, const Crowd__Alarm *alarm, Crowd__Cancel *reply)
{
    reply->timer = ty_timer_start(ctx, &(ty_timer_desc){alarm->after_ms, alarm->every_ms, ring, alarm->tag});
    return TY_OK;
}

static ty_status on_cancel(ty_ctx *ctx, const Crowd__Cancel *cancel, Crowd__Done *reply)
{
    (void)reply;
    ty_timer_cancel(ctx, cancel->timer);
    return TY_OK;
}

TY_MODULE(.name = "crowd", .id = CROWD__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(CROWD__OP__ADOPT, on_adopt, crowd__adopt, crowd__found),
                              TY_HANDLER(CROWD__OP__FIND, on_find, crowd__find, crowd__found),
                              TY_HANDLER(CROWD__OP__DISMISS, on_dismiss, crowd__dismiss, crowd__found),
                              TY_HANDLER(CROWD__OP__SPAWN, on_spawn, crowd__spawn, crowd__done),
                              TY_HANDLER(CROWD__OP__CALL, on_call, crowd__call, crowd__done),
                              TY_HANDLER(CROWD__OP__ALARM, on_alarm, crowd__alarm, crowd__cancel),
                              TY_HANDLER(CROWD__OP__CANCEL, on_cancel, crowd__cancel, crowd__done)),
          .pushes = TY_LIST(TY_PUSH(CROWD__OP__HEARD, crowd__heard), TY_PUSH(CROWD__OP__RANG, crowd__rang)),
          .states = TY_LIST(TY_STATE(.load = load)),
          .components = TY_LIST(&walker_type, &roll_type, &warden_type, &ear_type));
