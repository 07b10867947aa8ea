#include "stage.pb-c.h"

#include <time.h>
#include <tyr/tyr.h>
#include <unistd.h>

enum {
    MOST_NEAR = 4,
};

static _Thread_local uint32_t stall_ms;

static void update(ty_ctx *ctx, void *self, uint32_t elapsed_ms)
{
    (void)ctx;
    (void)self;
    (void)elapsed_ms;
    if (stall_ms)
        usleep(stall_ms * 1000);
    stall_ms = 0;
}

static const ty_component extra = {.name = "stage.Extra", .update = update};

static ty_status on_place(ty_ctx *ctx, const Stage__Place *place, Stage__Done *reply)
{
    (void)reply;
    return ty_place(ctx, place->entity ? ty_in_sight(ctx, place->entity) : ty_self(ctx),
                    (ty_point){place->x, place->y});
}

static ty_status on_cast(ty_ctx *ctx, const Stage__Cast *cast, Stage__Entities *reply)
{
    for (uint32_t i = 0; i < cast->count; i++) {
        ty_entity entity = ty_entity_create(ctx, ty_entity_parent(ctx, ty_self(ctx)));
        TY_TRY(ty_place(ctx, entity, (ty_point){cast->x, cast->y}));
        TY_TRY(ty_component_add(ctx, entity, &extra, NULL));
        TY_APPEND(ctx, reply, entities) = ty_entity_serial(ctx, entity);
    }
    return TY_OK;
}

static ty_status on_strike(ty_ctx *ctx, const Stage__Strike *strike, Stage__Done *reply)
{
    (void)reply;
    ty_entity entity = ty_in_sight(ctx, strike->entity);
    ty_entity_destroy(ctx, entity);
    return entity ? TY_OK : TY_NOT_FOUND;
}

static ty_status on_show(ty_ctx *ctx, const Stage__Show *show, Stage__Done *reply)
{
    (void)reply;
    TY_TRY(ty_show(ctx, ty_self(ctx), &show->base));
    return show->refuse ? TY_ABORTED : TY_OK;
}

static ty_status on_near(ty_ctx *ctx, const Stage__Near *near, Stage__Entities *reply)
{
    ty_entity found[MOST_NEAR];
    size_t count = ty_near(ctx, &(ty_area){{near->x, near->y}, near->radius, near->only_roles}, found, MOST_NEAR);
    for (size_t i = 0; i < count; i++)
        TY_APPEND(ctx, reply, entities) = ty_entity_serial(ctx, found[i]);
    return TY_OK;
}

static ty_status on_stall(ty_ctx *ctx, const Stage__Stall *stall, Stage__Done *reply)
{
    (void)ctx;
    (void)reply;
    stall_ms = stall->duration_ms;
    return TY_OK;
}

static ty_status on_disarm(ty_ctx *ctx, const Stage__Disarm *disarm, Stage__Done *reply)
{
    (void)disarm;
    (void)reply;
    size_t count;
    const ty_unique *held = ty_uniques(ctx, &count);
    for (size_t i = 0; i < count; i++)
        TY_TRY(ty_unique_destroy(ctx, held[i].id));
    return TY_OK;
}

static int64_t used_us(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

static ty_status on_work(ty_ctx *ctx, const Stage__Work *work, Stage__Done *reply)
{
    (void)ctx;
    (void)reply;
    for (int64_t end_us = used_us() + work->duration_us; used_us() < end_us;)
        continue;
    return TY_OK;
}

TY_MODULE(.name = "stage", .id = STAGE__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(STAGE__OP__PLACE, on_place, stage__place, stage__done),
                              TY_HANDLER(STAGE__OP__CAST, on_cast, stage__cast, stage__entities),
                              TY_HANDLER(STAGE__OP__STRIKE, on_strike, stage__strike, stage__done),
                              TY_HANDLER(STAGE__OP__SHOW, on_show, stage__show, stage__done, .durable = true),
                              TY_HANDLER(STAGE__OP__NEAR, on_near, stage__near, stage__entities),
                              TY_HANDLER(STAGE__OP__STALL, on_stall, stage__stall, stage__done),
                              TY_HANDLER(STAGE__OP__DISARM, on_disarm, stage__disarm, stage__done),
                              TY_HANDLER(STAGE__OP__WORK, on_work, stage__work, stage__done)),
          .components = TY_LIST(&extra));
