/* A world module that uses a little of everything. */
#include "heirloom.pb-c.h"

#include <tyr/tyr.h>

enum {
    GOLD = 1,
    MINUTE_MS = 60000,
    DAY_MINUTES = 1440,
};

/* Saved state */

static ty_status create(ty_ctx *ctx)
{
    ty_edit(ctx, heirloom__saved)->motto = ty_module_settings(ctx, heirloom__settings)->motto;
    return TY_OK;
}

/* It runs only if the stored version has been lost. */
static ty_status upgrade(ty_ctx *ctx, uint16_t from_version)
{
    TY_CHECK(ctx, from_version < 3);
    ty_edit(ctx, heirloom__saved)->motto = "upgraded";
    return TY_OK;
}

static ty_status show(ty_ctx *ctx, Heirloom__Saved *view)
{
    *view = *ty_read(ctx, heirloom__saved);
    return TY_OK;
}

static ty_status carve(ty_ctx *ctx, void *text)
{
    ty_edit(ctx, heirloom__carve)->text = text;
    return TY_OK;
}

static ty_status on_carve(ty_ctx *ctx, const Heirloom__Carve *request, Heirloom__Done *reply)
{
    return ty_as(ctx, ty_entity_parent(ctx, ty_self(ctx)), carve, request->text);
}

/* Tables, items and events */

static bool check_recipe(const Heirloom__Recipe *recipe, ty_problem *problem)
{
    *problem = (ty_problem){"gold", "must be above 0"};
    return recipe->gold > 0;
}

/* It pays last, so that a refusal has something to undo. */
static ty_status on_forge(ty_ctx *ctx, const Heirloom__Forge *forge, Heirloom__Done *reply)
{
    const Heirloom__Recipe *recipe = ty_table_find(ctx, heirloom__recipe, forge->recipe);
    if (!recipe)
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no recipe %u", forge->recipe);
    TY_TRY(ty_unique_create(ctx, recipe->item, &forge->base, NULL));
    TY_TRY(ty_emit(ctx, &forge->base));
    return ty_items_take(ctx, GOLD, recipe->gold);
}

static ty_status count_forged(ty_ctx *ctx, const Heirloom__Forge *forge)
{
    ty_edit(ctx, heirloom__saved)->forged++;
    return TY_OK;
}

/* Parcels */

static ty_status on_hoard(ty_ctx *ctx, const Heirloom__Hoard *hoard, Heirloom__Done *reply)
{
    ty_goods goods = {.stacks = &(ty_stack){GOLD, hoard->gold}, .stack_count = 1};
    return ty_parcel_send(ctx, (ty_ref){"chest", ty_role(ctx)}, &goods, &hoard->base);
}

static ty_status on_arrival(ty_ctx *ctx, const ty_parcel *parcel, const Heirloom__Hoard *note)
{
    TY_CHECK(ctx, parcel->from.id == ty_self_ref(ctx).id && parcel->stacks[0].count == note->gold);
    return ty_parcel_open(ctx, parcel->id);
}

/* Stored timers */

static ty_status ring(ty_ctx *ctx, uint64_t key)
{
    ty_edit(ctx, heirloom__saved)->alarms++;
    return TY_OK;
}

static ty_status dawn(ty_ctx *ctx, uint64_t key)
{
    return TY_OK;
}

static const ty_schedule alarm = {.name = "alarm", .fire = ring}, morning = {.name = "morning", .fire = dawn};

static ty_status on_wind(ty_ctx *ctx, const Heirloom__Wind *wind, Heirloom__Done *reply)
{
    if (wind->daily)
        TY_TRY(ty_schedule_daily(ctx, &morning, 2, &(ty_daily){.time_zone = "Asia/Tokyo", .hour = 6, .minute = 30}));
    return ty_schedule_at(ctx, &alarm, 1, wind->at_ms ? wind->at_ms : ty_now_ms(ctx) + wind->after_ms);
}

/* Components */

typedef struct top {
    Heirloom__Spin spin;
    bool is_told;
} top;

static const ty_component top_type;

static void send_spin(ty_ctx *ctx, uint64_t number)
{
    Heirloom__Spin *spin = ty_new(ctx, heirloom__spin);
    spin->number = (uint32_t)number;
    ty_send(ctx, ty_self(ctx), &spin->base);
}

static ty_status awake(ty_ctx *ctx, void *self, const ty_params *params)
{
    ty_timer_desc timer = {.after_ms = 1, .fire = send_spin, .argument = (uint64_t)params->integers[0]};
    TY_CHECK(ctx, ty_timer_start(ctx, &timer));
    return TY_OK;
}

static ty_status receive_spin(ty_ctx *ctx, void *self, const Heirloom__Spin *spin)
{
    *(top *)self = (top){*spin, true};
    return TY_OK;
}

static void update(ty_ctx *ctx, void *self, uint32_t elapsed_ms)
{
    const top *own = self;
    if (own->is_told && ty_push(ctx, &own->spin.base) == TY_OK)
        ty_component_remove(ctx, ty_self(ctx), &top_type);
}

static const ty_component top_type = {.name = "heirloom.Top",
                                      .size_bytes = sizeof(top),
                                      .awake = awake,
                                      .update = update,
                                      .messages = TY_LIST(TY_RECEIVER(receive_spin, heirloom__spin))};

static ty_status on_start(ty_ctx *ctx, const Heirloom__Start *start, Heirloom__Done *reply)
{
    ty_params params = {.integers = (int64_t[]){start->number}, .integer_count = 1};
    TY_TRY(ty_component_add(ctx, ty_self(ctx), &top_type, &params));
    return ty_sleep(ctx, 1, ty_done, NULL);
}

/* Calls */

static ty_status tell_chest(ty_ctx *ctx, const Heirloom__Tell *tell, Heirloom__Hoard *reply)
{
    TY_CHECK(ctx, ty_caller(ctx).id == ty_self_ref(ctx).id);
    reply->gold = ty_items_count(ctx, GOLD);
    return TY_OK;
}

static ty_status tell_zone(ty_ctx *ctx, const Heirloom__Tell *tell, Heirloom__Carve *reply)
{
    reply->text = ty_format(ctx, "%s", ty_read(ctx, heirloom__carve)->text);
    return TY_OK;
}

static ty_status ask_zone(ty_ctx *ctx, void *data)
{
    Heirloom__Told *reply = data;
    reply->carving = ty_new(ctx, heirloom__carve);
    return ty_call(ctx, &(ty_call_desc){.to = {"zone", ty_zone(ctx)},
                                        .request = &ty_new(ctx, heirloom__tell)->base,
                                        .reply = &reply->carving->base,
                                        .next = ty_done});
}

static ty_status on_tell(ty_ctx *ctx, const Heirloom__Tell *tell, Heirloom__Told *reply)
{
    reply->saved = ty_new(ctx, heirloom__saved);
    TY_TRY(show(ctx, reply->saved));
    reply->saved->motto = ty_format(ctx, "%s", reply->saved->motto);
    size_t count;
    const ty_unique *uniques = ty_uniques(ctx, &count);
    for (size_t i = 0; i < count; i++) {
        Heirloom__Forge *attributes = ty_unpack(ctx, &uniques[i].attributes, heirloom__forge);
        if (attributes)
            TY_APPEND(ctx, reply, heirlooms) = attributes;
    }
    reply->gold = ty_items_count(ctx, GOLD);
    reply->alarm_ms = ty_schedule_next_ms(ctx, &alarm, 1);
    reply->daily_minute = ty_schedule_next_ms(ctx, &morning, 2) / MINUTE_MS % DAY_MINUTES;
    reply->chest = ty_new(ctx, heirloom__hoard);
    return ty_call(ctx, &(ty_call_desc){.to = {"chest", ty_role(ctx)},
                                        .request = &tell->base,
                                        .reply = &reply->chest->base,
                                        .next = ask_zone,
                                        .data = reply});
}

/* HTTP */

static ty_status get_settings(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response)
{
    response->body = ty_to_json(ctx, &ty_module_settings(ctx, heirloom__settings)->base);
    return TY_OK;
}

TY_MODULE(.name = "heirloom", .id = 1024,
          .handlers = TY_LIST(TY_HANDLER(4096, on_forge, heirloom__forge, heirloom__done, .durable = true),
                              TY_HANDLER(4097, on_hoard, heirloom__hoard, heirloom__done, .durable = true),
                              TY_HANDLER(4098, on_carve, heirloom__carve, heirloom__done, .durable = true),
                              TY_HANDLER(4099, on_wind, heirloom__wind, heirloom__done, .durable = true),
                              TY_HANDLER(4100, on_start, heirloom__start, heirloom__done, .exclusive = true),
                              TY_HANDLER(4101, on_tell, heirloom__tell, heirloom__told)),
          .pushes = TY_LIST(TY_PUSH(4102, heirloom__spin)),
          .states = TY_LIST(TY_STATE(.saved = &heirloom__saved__descriptor, .create = create, .version = 3,
                                     .upgrade = upgrade, .client = TY_VIEW(4103, show, heirloom__saved)),
                            TY_STATE(.kind = "zone", .saved = &heirloom__carve__descriptor)),
          .listeners = TY_LIST(TY_LISTENER(count_forged, heirloom__forge)), .components = TY_LIST(&top_type),
          .settings = &heirloom__settings__descriptor,
          .tables = TY_LIST(TY_TABLE("recipes", heirloom__recipe, .required = TY_LIST("item"),
                                     .references = TY_LIST(TY_REFERENCE("item", "items")),
                                     .check = TY_VALIDATOR(check_recipe, heirloom__recipe))),
          .kinds = TY_LIST("chest"),
          .callees = TY_LIST(TY_CALLEE("chest", tell_chest, heirloom__tell, heirloom__hoard, .creates = true),
                             TY_CALLEE("zone", tell_zone, heirloom__tell, heirloom__carve)),
          .arrivals = TY_LIST(TY_ARRIVAL(on_arrival, heirloom__hoard)), .schedules = TY_LIST(&alarm, &morning),
          .routes = TY_LIST(TY_ROUTE("GET", "/settings", get_settings)),
          .secrets = TY_LIST(TY_SECRET(heirloom__forge, engraving)));
