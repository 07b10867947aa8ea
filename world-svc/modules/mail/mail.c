/* A letter is a parcel with a mail.Note, and has a stored timer under the parcel's id. */
#include "bag/bag.h"
#include "mail.pb-c.h"

#include <string.h>
#include <tyr/tyr.h>

enum {
    DEFAULT_LETTERS = 50,
    LONGEST_TEXT_BYTES = 500,
    MOST_UNIQUES = 16,
    RETRY_MS = 60000,
};

static const uint64_t default_return_ms = 30 * 86400000ULL;

static ty_status send_back(ty_ctx *ctx, uint64_t parcel);

static const ty_schedule unclaimed = {.name = "unclaimed", .fire = send_back};

/* A timer is spent even if its step refuses, and too many parcels may be waiting to be saved. */
static ty_status send_back(ty_ctx *ctx, uint64_t parcel)
{
    ty_status status = ty_parcel_return(ctx, parcel);
    return status == TY_RESOURCE_EXHAUSTED ? ty_schedule_at(ctx, &unclaimed, parcel, ty_now_ms(ctx) + RETRY_MS)
                                           : status;
}

static ty_status post(ty_ctx *ctx, void *data)
{
    const Mail__Send *send = data;
    Mail__Note note = MAIL__NOTE__INIT;
    note.text = send->text;
    ty_goods goods = {&(ty_stack){send->item, (uint64_t)send->count}, 1, send->uniques, send->n_uniques};
    return ty_parcel_send(ctx, (ty_ref){"role", send->to}, &goods, &note.base);
}

static ty_status on_send(ty_ctx *ctx, const Mail__Send *send, Mail__Sent *reply)
{
    (void)reply;
    if (send->count < 1 && (send->item || send->count || !send->n_uniques))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "the count must be at least 1");
    if (send->n_uniques > MOST_UNIQUES || strlen(send->text) > LONGEST_TEXT_BYTES)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a letter has at most %d unique items and %d bytes of text",
                         MOST_UNIQUES, LONGEST_TEXT_BYTES);
    return ty_parcel_check_address(ctx, (ty_ref){"role", send->to}, post, (void *)send);
}

static Mail__Letter *show(ty_ctx *ctx, const ty_parcel *parcel, const Mail__Note *note)
{
    Mail__Letter *letter = ty_new(ctx, mail__letter);
    letter->id = parcel->id;
    letter->from = strcmp(parcel->from.kind, "role") == 0 ? parcel->from.id : 0;
    letter->text = note->text;
    letter->returns_at_ms = ty_schedule_next_ms(ctx, &unclaimed, parcel->id);
    for (size_t i = 0; i < parcel->stack_count; i++) {
        Bag__Stack *stack = ty_new(ctx, bag__stack);
        stack->item = parcel->stacks[i].item;
        stack->count = parcel->stacks[i].count;
        TY_APPEND(ctx, letter, items) = stack;
    }
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    for (size_t i = 0; bag && i < parcel->unique_count; i++)
        TY_APPEND(ctx, letter, uniques) = bag->show(ctx, &parcel->uniques[i]);
    return letter;
}

static bool fits(ty_ctx *ctx, const ty_parcel *parcel)
{
    const bag_interface *bag = ty_interface(ctx, BAG_INTERFACE);
    for (size_t i = 0; bag && i < parcel->stack_count; i++)
        if (bag->fits(ctx, parcel->stacks[i].item, parcel->stacks[i].count) != TY_OK)
            return false;
    return !bag || !parcel->unique_count || bag->fits_uniques(ctx, parcel->unique_count) == TY_OK;
}

static bool is_overfull(ty_ctx *ctx)
{
    uint32_t most = ty_module_settings(ctx, mail__settings)->letters, letters = 0;
    size_t count;
    const ty_parcel *parcels = ty_parcels(ctx, &count);
    for (size_t i = 0; i < count; i++)
        letters += strcmp(parcels[i].note.type, mail__note__descriptor.name) == 0;
    return letters > (most ? most : DEFAULT_LETTERS);
}

/* Letters must leave room for other modules' parcels, which would wait behind them. Only a role collects what comes
 * back. */
static ty_status on_arrival(ty_ctx *ctx, const ty_parcel *parcel, const Mail__Note *note)
{
    bool may_return = !parcel->returned && strcmp(parcel->from.kind, "role") == 0, overfull = is_overfull(ctx);
    if (overfull && may_return && ty_parcel_return(ctx, parcel->id) == TY_OK)
        return TY_OK;
    Mail__Arrived arrived = MAIL__ARRIVED__INIT;
    arrived.collected = overfull && fits(ctx, parcel) && ty_parcel_open(ctx, parcel->id) == TY_OK;
    uint64_t set_ms = ty_module_settings(ctx, mail__settings)->return_ms;
    if (may_return && !arrived.collected)
        TY_TRY(ty_schedule_at(ctx, &unclaimed, parcel->id, ty_now_ms(ctx) + (set_ms ? set_ms : default_return_ms)));
    arrived.letter = show(ctx, parcel, note);
    return ty_role(ctx) ? ty_push(ctx, &arrived.base) : TY_OK;
}

static ty_status on_list(ty_ctx *ctx, const Mail__List *list, Mail__Box *reply)
{
    (void)list;
    size_t count;
    const ty_parcel *parcels = ty_parcels(ctx, &count);
    for (size_t i = 0; i < count; i++) {
        const Mail__Note *note = ty_unpack(ctx, &parcels[i].note, mail__note);
        if (note)
            TY_APPEND(ctx, reply, letters) = show(ctx, &parcels[i], note);
    }
    return TY_OK;
}

static ty_status on_collect(ty_ctx *ctx, const Mail__Collect *collect, Mail__Collected *reply)
{
    (void)collect;
    size_t count;
    const ty_parcel *parcels = ty_parcels(ctx, &count);
    for (size_t i = 0; i < count; i++) {
        if (!ty_unpack(ctx, &parcels[i].note, mail__note))
            continue;
        if (fits(ctx, &parcels[i]) && ty_parcel_open(ctx, parcels[i].id) == TY_OK) {
            ty_schedule_cancel(ctx, &unclaimed, parcels[i].id);
            reply->letters++;
        } else {
            reply->left++;
        }
    }
    return TY_OK;
}

static bool check_settings(const Mail__Settings *settings, ty_problem *problem)
{
    *problem = (ty_problem){"return_ms", "must be at most 3,000 days"};
    return settings->return_ms <= 100 * default_return_ms;
}

TY_MODULE(.name = "mail", .id = MAIL__MODULE__ID,
          .handlers =
              TY_LIST(TY_HANDLER(MAIL__OP__SEND, on_send, mail__send, mail__sent, .durable = true, .exclusive = true),
                      TY_HANDLER(MAIL__OP__COLLECT, on_collect, mail__collect, mail__collected, .durable = true),
                      TY_HANDLER(MAIL__OP__LIST, on_list, mail__list, mail__box)),
          .pushes = TY_LIST(TY_PUSH(MAIL__OP__ARRIVED, mail__arrived)),
          .arrivals = TY_LIST(TY_ARRIVAL(on_arrival, mail__note)), .schedules = TY_LIST(&unclaimed),
          .settings = &mail__settings__descriptor, .check_settings = TY_VALIDATOR(check_settings, mail__settings));
