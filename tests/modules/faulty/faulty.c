#include "faulty.pb-c.h"

#include <stdlib.h>
#include <tyr/tyr.h>

enum {
    CRASH_ITEM = 9,
    FRAME_BYTES = 1024,
    UNMAPPED_ADDRESS = 64,
};

/* Hides from the compiler that these never return. */
static volatile bool forever = true;

__attribute__((noinline)) static char recurse(const volatile char *outer)
{
    volatile char frame[FRAME_BYTES];
    frame[0] = *outer;
    if (forever)
        frame[1] = recurse(frame);
    return frame[0];
}

__attribute__((noinline)) static void misbehave(Faulty__Fault fault)
{
    volatile uintptr_t address = UNMAPPED_ADDRESS;
    if (fault == FAULTY__FAULT__BAD_POINTER)
        *(volatile int *)address = 1;
    if (fault == FAULTY__FAULT__ABORT)
        abort();
    if (fault == FAULTY__FAULT__STACK_OVERFLOW)
        recurse("");
    while (fault == FAULTY__FAULT__ENDLESS_LOOP && forever)
        continue;
}

static void misbehave_in_a_job(void *crash)
{
    misbehave(((const Faulty__Crash *)crash)->fault);
}

static ty_status on_crash(ty_ctx *ctx, const Faulty__Crash *crash, Faulty__Done *reply)
{
    (void)reply;
    if (crash->on_a_worker)
        return ty_work(ctx, misbehave_in_a_job, ty_done, (void *)crash);
    TY_TRY(ty_items_give(ctx, CRASH_ITEM, 1));
    misbehave(crash->fault);
    return TY_OK;
}

static ty_status on_curse(ty_ctx *ctx, const Faulty__Curse *curse, Faulty__Done *reply)
{
    (void)reply;
    *ty_edit(ctx, faulty__curse) = *curse;
    return TY_OK;
}

static void update(ty_ctx *ctx, void *self, uint32_t elapsed_ms)
{
    (void)self;
    (void)elapsed_ms;
    misbehave(ty_read(ctx, faulty__curse)->fault);
}

static const ty_component jinx_type = {.name = "faulty.Jinx", .update = update};

static void stray(ty_ctx *ctx, void *self, uint32_t elapsed_ms)
{
    (void)ctx;
    (void)self;
    (void)elapsed_ms;
    misbehave(FAULTY__FAULT__BAD_POINTER);
}

/* For an entity that belongs to no role. */
static const ty_component stray_type = {.name = "faulty.Stray", .update = stray};

static void fire(ty_ctx *ctx, uint64_t fault)
{
    (void)ctx;
    misbehave((Faulty__Fault)fault);
}

static ty_status load(ty_ctx *ctx)
{
    const Faulty__Curse *curse = ty_read(ctx, faulty__curse);
    if (curse->place == FAULTY__CURSE__PLACE__LOAD)
        misbehave(curse->fault);
    if (curse->place == FAULTY__CURSE__PLACE__TIMER)
        ty_timer_start(ctx, &(ty_timer_desc){.fire = fire, .argument = curse->fault});
    return curse->place == FAULTY__CURSE__PLACE__UPDATE ? ty_component_add(ctx, ty_self(ctx), &jinx_type, NULL) : TY_OK;
}

TY_MODULE(.name = "faulty", .id = FAULTY__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(FAULTY__OP__CRASH, on_crash, faulty__crash, faulty__done),
                              TY_HANDLER(FAULTY__OP__CURSE, on_curse, faulty__curse, faulty__done, .durable = true)),
          .states = TY_LIST(TY_STATE(.saved = &faulty__curse__descriptor, .load = load)),
          .components = TY_LIST(&jinx_type, &stray_type));
