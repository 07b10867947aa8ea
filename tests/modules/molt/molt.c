#include "molt.pb-c.h"

#include <stdlib.h>
#include <tyr/tyr.h>

#ifndef EDITION
#define EDITION 1
#endif
#ifndef STATE_VERSION
#define STATE_VERSION 0
#endif
#ifndef REFUSES
#define REFUSES 0
#endif

/* Each edition has another layout. */
typedef struct counter {
    uint64_t padding[EDITION];
    uint64_t asks;
} counter;

static const ty_component counter_type = {.name = "molt.Counter", .size_bytes = sizeof(counter)};

static ty_status start_keeper(ty_ctx *ctx, void *self, const ty_params *params)
{
    (void)self;
    (void)params;
    return REFUSES ? ty_refuse(ctx, TY_ABORTED, "the keeper is on strike") : TY_OK;
}

static const ty_component keeper_type = {.name = "molt.Keeper", .scope = TY_SCOPE_THREAD, .awake = start_keeper};

static counter *counter_of(ty_ctx *ctx)
{
    return ty_component_find(ctx, ty_self(ctx), &counter_type);
}

static ty_status load(ty_ctx *ctx)
{
    TY_TRY(ty_component_add(ctx, ty_self(ctx), &counter_type, NULL));
    counter_of(ctx)->asks = ty_read(ctx, molt__saved)->asks;
    return TY_OK;
}

static ty_status save(ty_ctx *ctx)
{
    ty_edit(ctx, molt__saved)->asks = counter_of(ctx)->asks;
    return TY_OK;
}

static ty_status upgrade(ty_ctx *ctx, uint16_t from_version)
{
    ty_edit(ctx, molt__saved)->upgrades += STATE_VERSION - from_version;
    return TY_OK;
}

static ty_status ring(ty_ctx *ctx, uint64_t key)
{
    (void)key;
    ty_edit(ctx, molt__saved)->rings++;
    Molt__Rang rang = MOLT__RANG__INIT;
    rang.edition = EDITION;
    return ty_push(ctx, &rang.base);
}

static const ty_schedule bell = {.name = "bell", .fire = ring};

static ty_status tell(ty_ctx *ctx, void *data)
{
    Molt__Told *told = data;
    TY_CHECK(ctx, ty_singleton(ctx, keeper_type.name));
    told->edition = EDITION;
    told->asks = ++counter_of(ctx)->asks;
    told->upgrades = ty_read(ctx, molt__saved)->upgrades;
    told->rings = ty_read(ctx, molt__saved)->rings;
    return TY_OK;
}

static ty_status on_ask(ty_ctx *ctx, const Molt__Ask *ask, Molt__Told *told)
{
    if (ask->crashes && EDITION == 1)
        abort();
    if (ask->ring_in_ms)
        TY_TRY(ty_schedule_at(ctx, &bell, 0, ty_now_ms(ctx) + ask->ring_in_ms));
    return ask->sleep_ms ? ty_sleep(ctx, ask->sleep_ms, tell, told) : tell(ctx, told);
}

TY_MODULE(.name = "molt", .id = MOLT__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(MOLT__OP__ASK, on_ask, molt__ask, molt__told)),
          .pushes = TY_LIST(TY_PUSH(MOLT__OP__RANG, molt__rang)), .components = TY_LIST(&counter_type, &keeper_type),
          .schedules = TY_LIST(&bell),
          .states = TY_LIST(TY_STATE(.saved = &molt__saved__descriptor, .load = load, .save = save,
                                     .version = STATE_VERSION, .upgrade = upgrade)));
