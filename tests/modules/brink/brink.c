#include "brink.pb-c.h"

#include <string.h>
#include <tyr/tyr.h>

enum {
    NOTE_BYTES = 8 << 10,
    CALL_BYTES = 200 << 10,
    LETTER_BYTES = 1 << 20,
    NAP_MS = 1000,
};

static char *text_of(ty_ctx *ctx, char letter, size_t size_bytes)
{
    return memset(ty_alloc(ctx, size_bytes + 1, 1), letter, size_bytes);
}

/* It packs to exactly that size, and takes six times as much in JSON. */
static ProtobufCMessage *fill(ty_ctx *ctx, Brink__Blob *blob, size_t size_bytes)
{
    blob->text = text_of(ctx, '\1', size_bytes);
    blob->text[2 * size_bytes - brink__blob__get_packed_size(blob)] = '\0';
    return &blob->base;
}

static ProtobufCMessage *blob_of(ty_ctx *ctx, size_t size_bytes)
{
    return fill(ctx, ty_new(ctx, brink__blob), size_bytes);
}

/* One thing of many bytes. */

static ty_status save(ty_ctx *ctx, uint32_t size_bytes)
{
    fill(ctx, ty_edit(ctx, brink__blob), size_bytes);
    return TY_OK;
}

static ty_status forge(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_unique_create(ctx, BRINK__ITEM__FILLER, blob_of(ctx, size_bytes), NULL);
}

static ty_status push(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_push(ctx, blob_of(ctx, size_bytes));
}

static ty_status publish(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_channel_publish(ctx, "all", blob_of(ctx, size_bytes));
}

static ty_status show(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_show(ctx, ty_self(ctx), blob_of(ctx, size_bytes));
}

static ty_status send(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_send(ctx, ty_self(ctx), blob_of(ctx, size_bytes));
}

static ty_status call(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_call(ctx, &(ty_call_desc){.to = {"brink", 1}, .request = blob_of(ctx, size_bytes)});
}

static ty_status post(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_parcel_send(ctx, ty_self_ref(ctx), NULL, blob_of(ctx, size_bytes));
}

static ty_status name_a_channel(ty_ctx *ctx, uint32_t size_bytes)
{
    return ty_channel_join(ctx, text_of(ctx, 'x', size_bytes));
}

static ty_status check_a_name(ty_ctx *ctx, uint32_t letters)
{
    return ty_name_check(ctx, text_of(ctx, 'x', letters), &(char *){NULL});
}

/* One thing of many parts or levels. */

static ty_status post_stacks(ty_ctx *ctx, uint32_t count)
{
    ty_stack *stacks = ty_alloc(ctx, count, sizeof *stacks);
    for (uint32_t i = 0; i < count; i++)
        stacks[i] = (ty_stack){BRINK__ITEM__FILLER, 1};
    TY_TRY(ty_items_give(ctx, BRINK__ITEM__FILLER, count));
    return ty_parcel_send(ctx, ty_self_ref(ctx), &(ty_goods){stacks, count}, blob_of(ctx, 0));
}

static ty_status post_uniques(ty_ctx *ctx, uint32_t count)
{
    uint64_t *ids = ty_alloc(ctx, count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        TY_TRY(ty_unique_create(ctx, BRINK__ITEM__FILLER, NULL, &ids[i]));
    return ty_parcel_send(ctx, ty_self_ref(ctx), &(ty_goods){.uniques = ids, .unique_count = count}, blob_of(ctx, 0));
}

static ty_status emit(ty_ctx *ctx, uint32_t levels)
{
    Brink__Flood event = BRINK__FLOOD__INIT;
    event.count = levels;
    return levels ? ty_emit(ctx, &event.base) : TY_OK;
}

static ty_status on_event(ty_ctx *ctx, const Brink__Flood *event)
{
    return emit(ctx, event->count - 1);
}

static ty_status visit_again(ty_ctx *ctx, void *levels)
{
    return (*(uint32_t *)levels)-- ? ty_as(ctx, ty_self(ctx), visit_again, levels) : TY_OK;
}

static ty_status visit(ty_ctx *ctx, uint32_t levels)
{
    return visit_again(ctx, &levels);
}

/* In turns, so that each list was last used as long ago as can be. */
static ty_status append(ty_ctx *ctx, uint32_t lists)
{
    enum {
        TURNS = 5
    };
    Brink__Blob *all = ty_alloc(ctx, lists, sizeof *all);
    for (size_t i = 0; i < TURNS * (size_t)lists; i++)
        TY_APPEND(ctx, &all[i % lists], parts) = &all[i % lists];
    for (size_t i = 0; i < TURNS * (size_t)lists; i++)
        TY_CHECK(ctx, all[i % lists].n_parts == TURNS && all[i % lists].parts[i / lists] == &all[i % lists]);
    return TY_OK;
}

/* Many things in one step. Each function makes one, by its number. */

static ty_status fire(ty_ctx *ctx, uint64_t key)
{
    (void)key;
    return ty_items_give(ctx, BRINK__ITEM__FILLER, 1);
}

static const ty_schedule nap = {.name = "nap", .fire = fire};

static ty_status set_a_timer(ty_ctx *ctx, uint32_t number)
{
    return ty_schedule_at(ctx, &nap, number, ty_now_ms(ctx) + NAP_MS);
}

/* As a game sets a daily timer at each load. */
static ty_status load(ty_ctx *ctx)
{
    return ty_items_count(ctx, BRINK__ITEM__MARK) ? set_a_timer(ctx, UINT32_MAX) : TY_OK;
}

static ty_status join_a_channel(ty_ctx *ctx, uint32_t number)
{
    return ty_channel_join(ctx, ty_format(ctx, "%u", number));
}

static ty_status add_a_stack(ty_ctx *ctx, uint32_t number)
{
    (void)number;
    size_t held;
    ty_items(ctx, &held);
    return ty_items_give(ctx, (uint32_t)held + 1, 1);
}

static ty_status add_an_entity(ty_ctx *ctx, uint32_t number)
{
    (void)number;
    return ty_entity_create(ctx, ty_self(ctx)) ? TY_OK : TY_RESOURCE_EXHAUSTED;
}

static ty_status spawn(ty_ctx *ctx, uint32_t number)
{
    (void)number;
    return ty_spawn(ctx, "brink.Sender", NULL);
}

static void ring(ty_ctx *ctx, uint64_t number)
{
    (void)ctx;
    (void)number;
}

static ty_status start_a_timer(ty_ctx *ctx, uint32_t number)
{
    return ty_timer_start(ctx, &(ty_timer_desc){NAP_MS, 0, ring, number}) ? TY_OK : TY_RESOURCE_EXHAUSTED;
}

static ty_status add_a_unique(ty_ctx *ctx, uint32_t number)
{
    (void)number;
    return ty_unique_create(ctx, BRINK__ITEM__FILLER, NULL, NULL);
}

/* Finds each so many times, and then replaces the first. */
static ty_status find_uniques(ty_ctx *ctx, uint32_t times)
{
    size_t held;
    const ty_unique *all = ty_uniques(ctx, &held);
    for (size_t i = 0; i < times * held; i++)
        TY_CHECK(ctx, ty_unique_find(ctx, all[i % held].id)->id == all[i % held].id);
    uint64_t fresh;
    TY_TRY(ty_unique_destroy(ctx, all->id));
    TY_TRY(ty_unique_create(ctx, BRINK__ITEM__FILLER, NULL, &fresh));
    TY_CHECK(ctx, !ty_unique_find(ctx, all->id) && ty_unique_find(ctx, fresh) && ty_uniques_count(ctx) == held);
    return TY_OK;
}

static ty_status on_reach(ty_ctx *ctx, const Brink__Reach *reach, Brink__Blob *reply)
{
    static const struct {
        const char *name;
        ty_status (*run)(ty_ctx *ctx, uint32_t amount);
        bool repeats;
        uint32_t each_bytes; /* in place of the number */
    } feats[] = {
        {"state", save},
        {"unique", forge},
        {"push", push},
        {"publication", publish},
        {"show", show},
        {"message", send},
        {"call", call},
        {"parcel", post},
        {"channel", name_a_channel},
        {"name", check_a_name},
        {"stacks in a parcel", post_stacks},
        {"uniques in a parcel", post_uniques},
        {"events", emit},
        {"visits", visit},
        {"lists", append},
        {"searches", find_uniques},
        {"uniques", add_a_unique, true},
        {"entities", add_an_entity, true},
        {"spawns", spawn, true},
        {"running timers", start_a_timer, true},
        {"timers", set_a_timer, true},
        {"channels", join_a_channel, true},
        {"stacks", add_a_stack, true},
        {"parcels", post, true, NOTE_BYTES},
        {"calls", call, true, CALL_BYTES},
        {"messages", send, true, LETTER_BYTES},
    };
    TY_TRY(ty_items_give(ctx, BRINK__ITEM__MARK, 1));
    for (size_t i = 0; i < sizeof feats / sizeof *feats; i++) {
        if (strcmp(feats[i].name, reach->feat) != 0)
            continue;
        if (!feats[i].repeats)
            return feats[i].run(ctx, reach->amount);
        for (uint32_t number = 0; number < reach->amount; number++)
            TY_TRY(feats[i].run(ctx, feats[i].each_bytes ? feats[i].each_bytes : number));
        return TY_OK;
    }
    TY_CHECK(ctx, strcmp(reach->feat, "reply") == 0);
    fill(ctx, reply, reach->amount);
    return TY_OK;
}

static ty_status on_called(ty_ctx *ctx, const Brink__Blob *blob, Brink__Blob *reply)
{
    (void)blob;
    (void)reply;
    TY_TRY(ty_items_give(ctx, BRINK__ITEM__MARK, 1));
    return ty_sleep(ctx, NAP_MS, ty_done, NULL);
}

typedef struct burst {
    uint32_t count, each_bytes;
} burst;

static void send_all(ty_ctx *ctx, void *self)
{
    const burst *wanted = self;
    const ProtobufCMessage *each = blob_of(ctx, wanted->each_bytes);
    for (uint32_t i = 0; i < wanted->count; i++)
        if (ty_send(ctx, ty_self(ctx), each) != TY_OK)
            return;
    ty_push_zone(ctx, blob_of(ctx, 0));
}

static const ty_component sender = {.name = "brink.Sender", .size_bytes = sizeof(burst), .initialize = send_all};

static ty_status add_sender(ty_ctx *ctx, burst wanted)
{
    ty_entity entity = ty_entity_create(ctx, ty_self(ctx));
    TY_TRY(ty_component_add(ctx, entity, &sender, NULL));
    *(burst *)ty_component_find(ctx, entity, &sender) = wanted;
    return TY_OK;
}

static ty_status on_flood(ty_ctx *ctx, const Brink__Flood *flood, Brink__Blob *reply)
{
    (void)reply;
    for (uint32_t step = 0; step < flood->steps; step++)
        TY_TRY(add_sender(ctx, (burst){step ? 1 : flood->count, flood->each_bytes}));
    return TY_OK;
}

TY_MODULE(.name = "brink", .id = BRINK__MODULE__ID, .kinds = TY_LIST("brink"),
          .handlers = TY_LIST(TY_HANDLER(BRINK__OP__REACH, on_reach, brink__reach, brink__blob, .durable = true),
                              TY_HANDLER(BRINK__OP__FLOOD, on_flood, brink__flood, brink__blob)),
          .callees = TY_LIST(TY_CALLEE("brink", on_called, brink__blob, brink__blob, .creates = true)),
          .listeners = TY_LIST(TY_LISTENER(on_event, brink__flood)),
          .pushes = TY_LIST(TY_PUSH(BRINK__OP__BLOB, brink__blob)),
          .states = TY_LIST(TY_STATE(.saved = &brink__blob__descriptor, .load = load)), .schedules = TY_LIST(&nap),
          .components = TY_LIST(&sender));
