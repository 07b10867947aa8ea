#include "notes.pb-c.h"

#include <poll.h>
#include <string.h>
#include <tyr/tyr.h>
#include <unistd.h>

enum {
    SEAL_ITEM = 7,
    GATE_LOOK_MS = 2,
};

/* A role. */

typedef struct pedometer {
    uint32_t steps;
} pedometer;

static const ty_component pedometer_type = {.name = "notes.Pedometer", .size_bytes = sizeof(pedometer)};

static ty_status create(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "create");
    ty_edit(ctx, notes__saved)->creates++;
    return TY_OK;
}

static ty_status load(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "load");
    TY_TRY(ty_component_add(ctx, ty_self(ctx), &pedometer_type, NULL));
    pedometer *own = ty_component_find(ctx, ty_self(ctx), &pedometer_type);
    own->steps = ty_read(ctx, notes__saved)->steps;
    return TY_OK;
}

static ty_status post_load(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "post_load");
    return TY_OK;
}

static ty_status save(ty_ctx *ctx)
{
    ty_log(ctx, TY_LOG_INFO, "save");
    const pedometer *own = ty_component_find(ctx, ty_self(ctx), &pedometer_type);
    if (own->steps != ty_read(ctx, notes__saved)->steps)
        ty_edit(ctx, notes__saved)->steps = own->steps;
    return TY_OK;
}

static ty_status view(ty_ctx *ctx, Notes__State *state)
{
    const Notes__Saved *saved = ty_read(ctx, notes__saved);
    state->lines = saved->lines;
    state->n_lines = saved->n_lines;
    return TY_OK;
}

static void add_line(ty_ctx *ctx, char *text)
{
    Notes__Saved *saved = ty_edit(ctx, notes__saved);
    TY_APPEND(ctx, saved, lines) = text;
}

/* A zone. */

static ty_status on_pinned(ty_ctx *ctx, void *self, const Notes__Pin *pin)
{
    (void)self;
    Notes__Board *board = ty_edit(ctx, notes__board);
    TY_APPEND(ctx, board, pins) = pin->text;
    return ty_push_zone(ctx, &board->base);
}

static const ty_component board_type = {.name = "notes.Board", .messages = TY_LIST(TY_RECEIVER(on_pinned, notes__pin))};

static ty_status load_zone(ty_ctx *ctx)
{
    return ty_component_add(ctx, ty_self(ctx), &board_type, NULL);
}

static ty_status pin_line(ty_ctx *ctx, char *text)
{
    Notes__Pin *pin = ty_new(ctx, notes__pin);
    pin->text = text;
    return ty_send(ctx, ty_entity_parent(ctx, ty_self(ctx)), &pin->base);
}

/* Write and Seal. */

typedef struct deed {
    char *text;
    bool refuse, seal;
    const Notes__Gate *gate;
    Notes__State *reply;
} deed;

static ty_status finish(ty_ctx *ctx, void *data)
{
    const deed *asked = data;
    add_line(ctx, asked->text);
    if (asked->seal) {
        Notes__Sealed *sealed = ty_new(ctx, notes__sealed);
        sealed->text = asked->text;
        TY_TRY(ty_items_give(ctx, SEAL_ITEM, 1));
        TY_TRY(pin_line(ctx, asked->text));
        TY_TRY(ty_push_zone(ctx, &sealed->base));
        TY_TRY(ty_emit(ctx, &sealed->base));
    }
    if (asked->refuse)
        return ty_refuse(ctx, TY_ABORTED, "refused at line %zu", ty_read(ctx, notes__saved)->n_lines);
    return view(ctx, asked->reply);
}

static bool is_open(const Notes__Gate *gate)
{
    return access(gate->file, F_OK) == 0;
}

static ty_status look_at_gate(ty_ctx *ctx, void *asked)
{
    return is_open(((deed *)asked)->gate) ? finish(ctx, asked) : ty_sleep(ctx, GATE_LOOK_MS, look_at_gate, asked);
}

static void block_at_gate(void *asked)
{
    while (!is_open(((deed *)asked)->gate))
        poll(NULL, 0, GATE_LOOK_MS);
}

static ty_status begin(ty_ctx *ctx, deed wanted)
{
    deed *asked = ty_alloc(ctx, 1, sizeof *asked);
    *asked = wanted;
    if (!asked->gate)
        return finish(ctx, asked);
    ty_log(ctx, TY_LOG_INFO, "%s waits", asked->text);
    return asked->gate->on_a_worker ? ty_work(ctx, block_at_gate, finish, asked) : look_at_gate(ctx, asked);
}

static ty_status on_write(ty_ctx *ctx, const Notes__Write *write, Notes__State *reply)
{
    return begin(ctx, (deed){write->text, write->refuse, write->seal, write->gate, reply});
}

static ty_status on_seal(ty_ctx *ctx, const Notes__Seal *seal, Notes__State *reply)
{
    return begin(ctx, (deed){seal->text, seal->refuse, true, seal->gate, reply});
}

/* The other requests. */

static ty_status on_read(ty_ctx *ctx, const Notes__Read *read, Notes__Saved *reply)
{
    (void)read;
    *reply = *ty_read(ctx, notes__saved);
    return TY_OK;
}

static ty_status on_walk(ty_ctx *ctx, const Notes__Walk *walk, Notes__Done *reply)
{
    (void)walk;
    (void)reply;
    pedometer *own = ty_component_find(ctx, ty_self(ctx), &pedometer_type);
    own->steps++;
    ty_save_soon(ctx);
    return TY_OK;
}

static ty_status on_pin(ty_ctx *ctx, const Notes__Pin *pin, Notes__Done *reply)
{
    (void)reply;
    return pin_line(ctx, pin->text);
}

static char *text_of_size(ty_ctx *ctx, size_t size_bytes)
{
    return memset(ty_alloc(ctx, size_bytes + 1, 1), 'x', size_bytes);
}

static ty_status on_shout(ty_ctx *ctx, const Notes__Shout *shout, Notes__Loud *reply)
{
    Notes__Faint *faint = ty_new(ctx, notes__faint);
    Notes__Loud *loud = ty_new(ctx, notes__loud);
    faint->text = loud->text = text_of_size(ctx, shout->push_bytes);
    reply->text = text_of_size(ctx, shout->reply_bytes);
    TY_TRY(ty_push_zone(ctx, &faint->base));
    return ty_push_zone(ctx, &loud->base);
}

static ty_status on_nest(ty_ctx *ctx, const Notes__Nest *nest, Notes__Nest *reply)
{
    (void)ctx;
    reply->inner = nest->inner;
    return TY_OK;
}

static ty_status on_blunder(ty_ctx *ctx, const Notes__Blunder *blunder, Notes__Done *reply)
{
    add_line(ctx, "blunder");
    TY_CHECK(ctx, blunder->kind != NOTES__BLUNDER__KIND__FAILED_CHECK);
    switch (blunder->kind) {
    case NOTES__BLUNDER__KIND__WAIT_AFTER_A_CHANGE:
        return ty_sleep(ctx, 1, ty_done, NULL);
    case NOTES__BLUNDER__KIND__PENDING_WITHOUT_A_WAIT:
        return TY_PENDING;
    case NOTES__BLUNDER__KIND__UNDECLARED_PUSH:
        return ty_push(ctx, &reply->base);
    default:
        return (ty_status)-22;
    }
}

TY_MODULE(.name = "notes", .id = NOTES__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(NOTES__OP__WRITE, on_write, notes__write, notes__state),
                              TY_HANDLER(NOTES__OP__SEAL, on_seal, notes__seal, notes__state, .durable = true),
                              TY_HANDLER(NOTES__OP__READ, on_read, notes__read, notes__saved),
                              TY_HANDLER(NOTES__OP__WALK, on_walk, notes__walk, notes__done),
                              TY_HANDLER(NOTES__OP__PIN, on_pin, notes__pin, notes__done),
                              TY_HANDLER(NOTES__OP__SHOUT, on_shout, notes__shout, notes__loud),
                              TY_HANDLER(NOTES__OP__NEST, on_nest, notes__nest, notes__nest),
                              TY_HANDLER(NOTES__OP__BLUNDER, on_blunder, notes__blunder, notes__done, .durable = true)),
          .pushes = TY_LIST(TY_PUSH(NOTES__OP__SEALED, notes__sealed), TY_PUSH(NOTES__OP__BOARD, notes__board),
                            TY_PUSH(NOTES__OP__LOUD, notes__loud),
                            TY_PUSH(NOTES__OP__FAINT, notes__faint, .is_volatile = true)),
          .states = TY_LIST(TY_STATE(.saved = &notes__saved__descriptor, .create = create, .load = load,
                                     .post_load = post_load, .save = save,
                                     .client = TY_VIEW(NOTES__OP__STATE, view, notes__state)),
                            TY_STATE(.kind = "zone", .saved = &notes__board__descriptor, .load = load_zone)),
          .secrets = TY_LIST(TY_SECRET(notes__write, text)), .components = TY_LIST(&pedometer_type, &board_type));
