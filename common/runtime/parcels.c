#include "runtime/waking.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/items.h"
#include "runtime/request.h"
#include "wire/body.h"

#include <inttypes.h>

TY_METRIC(parcels_received, "tyr_parcels_total", "", "Parcels that entities took from their inboxes.");
TY_REFUSALS(large_parcels, "parcels");
TY_REFUSALS(full_inboxes, "inbox");

/* An outbox is a run of these, each followed by its packed parcel. */
typedef struct label {
    char to[TY_KEY_BYTES];
    size_t size_bytes;
} label;

static const char *key_of(ty_ctx *ctx, const char *kind, uint64_t id)
{
    return ty_format(ctx, "%s:%" PRIu64, kind, id);
}

/* False where it is certain that nothing could ever take a parcel from that inbox. */
static bool may_exist(const ty_actor *actor, ty_ref entity)
{
    const ty_kind *kind = ty_registry_kind(actor->registry, entity.kind);
    return !kind || !kind->ops || !kind->ops->may_exist || kind->ops->may_exist(actor, entity.id);
}

/* Where a game has services of its own, no process knows every kind. */
static ty_status check_receiver(ty_ctx *ctx, ty_ref to)
{
    const ty_registry *registry = ctx->actor->registry;
    bool knows_all = registry->has_roles && !ctx->actor->backend->service.values->n_services;
    if (!to.kind || !(knows_all ? ty_registry_kind(registry, to.kind) != NULL : ty_registry_is_kind_name(to.kind)))
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "there is no kind of entity named \"%s\"", to.kind ? to.kind : "");
    if (!may_exist(ctx->actor, to))
        return ty_refuse(ctx, TY_NOT_FOUND, "there is no %s", key_of(ctx, to.kind, to.id));
    return TY_OK;
}

/* Sending. */

static ty_status check_outbox(ty_ctx *ctx)
{
    const ty_extras *extras = ctx->saved->extras;
    if (!extras || ty_buf_size(&extras->outbox) <= ctx->actor->limits->state_bytes)
        return TY_OK;
    ty_metric_add(&large_parcels, 1);
    return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "the parcels that wait to be saved are past limits.state_bytes");
}

static void sign(const ty_ctx *ctx, Storage__Parcel *parcel)
{
    parcel->id = ty_goods_new_id();
    parcel->from_kind = (char *)ctx->saved->kind->name;
    parcel->from_id = ctx->saved->id;
    parcel->sent_ms = ty_clock_wall_ms();
    parcel->unheard = true;
}

static void post(ty_ctx *ctx, const char *to, const Storage__Parcel *parcel)
{
    ty_buf *outbox = &ty_saved_extras(ctx->saved)->outbox;
    label stuck = {.size_bytes = protobuf_c_message_get_packed_size(&parcel->base)};
    TY_ASSERT(strlen(to) < sizeof stuck.to);
    memcpy(stuck.to, to, strlen(to));
    ty_items_note_posting(ctx);
    ty_buf_append(outbox, &stuck, sizeof stuck);
    ty_body_pack(outbox, &parcel->base);
    ty_commits_save_now(ctx->actor, ctx->saved);
}

ty_status ty_parcel_send(ty_ctx *ctx, ty_ref to, const ty_goods *goods, const ProtobufCMessage *note)
{
    const Settings__Limits *limits = ctx->actor->limits;
    Storage__Parcel parcel = STORAGE__PARCEL__INIT;
    TY_CHECK(ctx, note && protobuf_c_message_check(note));
    TY_TRY(check_receiver(ctx, to));
    TY_TRY(ty_goods_describe(ctx, goods ? goods : &(ty_goods){0}, &parcel));
    TY_TRY(check_outbox(ctx));
    sign(ctx, &parcel);
    parcel.note = ty_goods_pack(ctx, note);
    size_t size = protobuf_c_message_get_packed_size(&parcel.base);
    if (size > limits->state_bytes / limits->parcels) {
        ty_metric_add(&large_parcels, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED,
                         "the parcel has %zu bytes, past limits.state_bytes divided by limits.parcels", size);
    }
    const char *key = key_of(ctx, to.kind, to.id);
    TY_TRY(ty_goods_take(ctx, &parcel, key));
    post(ctx, key, &parcel);
    return TY_OK;
}

void ty_parcels_collect(ty_saved *saved, ty_draft *draft)
{
    ty_buf *outbox = &saved->extras->outbox, postings = {0};
    size_t size = ty_buf_size(outbox);
    if (!size)
        return;
    const uint8_t *kept = ty_arena_copy(draft->arena, ty_buf_bytes(outbox), size);
    for (size_t at = 0; at < size; draft->write->posting_count++) {
        label stuck;
        memcpy(&stuck, kept + at, sizeof stuck);
        ty_posting posting = {(const char *)kept + at, {kept + at + sizeof stuck, stuck.size_bytes}};
        ty_buf_append(&postings, &posting, sizeof posting);
        at += sizeof stuck + stuck.size_bytes;
    }
    draft->write->postings = ty_arena_copy(draft->arena, ty_buf_bytes(&postings), ty_buf_size(&postings));
    ty_buf_release(&postings);
    ty_buf_release(outbox);
}

typedef struct inquiry {
    ty_request *request;
    const char *key;
} inquiry;

static void on_address(const ty_stored *stored, const ty_error *failure, void *data)
{
    const inquiry *asked = data;
    ty_error error = {TY_OK};
    if (failure) {
        error = *failure;
    } else if (!stored->version.stamp) {
        ty_fail(&error, TY_NOT_FOUND, "there is no %s", asked->key);
    } else if (stored->inbox_count >= asked->request->ctx.actor->limits->inbox) {
        ty_metric_add(&full_inboxes, 1);
        ty_fail(&error, TY_RESOURCE_EXHAUSTED, "limits.inbox parcels already wait for %s", asked->key);
    }
    ty_request_resume(asked->request, error.status == TY_OK ? NULL : &error);
}

ty_status ty_parcel_check_address(ty_ctx *ctx, ty_ref to, ty_step next, void *data)
{
    TY_TRY(check_receiver(ctx, to));
    TY_TRY(ty_request_wait(ctx, next, data));
    inquiry *asked = ty_alloc(ctx, 1, sizeof *asked);
    *asked = (inquiry){ctx->request, key_of(ctx, to.kind, to.id)};
    ty_store_read_inbox(ctx->actor->store, asked->key, 0, on_address, asked);
    return TY_PENDING;
}

/* Those that have arrived. */

static ty_parcel view(ty_ctx *ctx, const Storage__Parcel *parcel)
{
    ty_stack *stacks = ty_alloc(ctx, parcel->n_items, sizeof *stacks);
    for (size_t i = 0; i < parcel->n_items; i++)
        stacks[i] = (ty_stack){parcel->items[i], parcel->counts[i]};
    return (ty_parcel){.id = parcel->id,
                       .from = {parcel->from_kind, parcel->from_id},
                       .sent_ms = parcel->sent_ms,
                       .returned = parcel->returned,
                       .stacks = stacks,
                       .stack_count = parcel->n_items,
                       .uniques = ty_goods_view_uniques(ctx, parcel->uniques, parcel->n_uniques),
                       .unique_count = parcel->n_uniques,
                       .note = ty_goods_view_packed(parcel->note)};
}

const ty_parcel *ty_parcels(ty_ctx *ctx, size_t *count)
{
    const Storage__Parcels *held = ctx->saved ? ty_saved_open_own(ctx, TY_OWN_PARCELS, false) : NULL;
    *count = held ? held->n_parcels : 0;
    ty_parcel *views = ty_alloc(ctx, *count, sizeof *views);
    for (size_t i = 0; i < *count; i++)
        views[i] = view(ctx, held->parcels[i]);
    return views;
}

/* Its place among those held, or NULL. */
static Storage__Parcel **place_of(ty_ctx *ctx, uint64_t id)
{
    const Storage__Parcels *held = ctx->saved ? ty_saved_open_own(ctx, TY_OWN_PARCELS, false) : NULL;
    for (size_t i = 0; held && i < held->n_parcels; i++)
        if (held->parcels[i]->id == id)
            return &held->parcels[i];
    return NULL;
}

static void remove_at(ty_ctx *ctx, Storage__Parcel **place)
{
    Storage__Parcels *held = ty_saved_open_own(ctx, TY_OWN_PARCELS, true);
    memmove(place, place + 1, (size_t)(held->parcels + --held->n_parcels - place) * sizeof(Storage__Parcel *));
}

static ty_status refuse_missing(ty_ctx *ctx, uint64_t id)
{
    return ty_refuse(ctx, TY_NOT_FOUND, "there is no parcel %" PRIu64, id);
}

ty_status ty_parcel_open(ty_ctx *ctx, uint64_t id)
{
    Storage__Parcel **place = place_of(ctx, id);
    if (!place)
        return refuse_missing(ctx, id);
    TY_TRY(ty_goods_give(ctx, *place, key_of(ctx, (*place)->from_kind, (*place)->from_id)));
    remove_at(ctx, place);
    return TY_OK;
}

ty_status ty_parcel_return(ty_ctx *ctx, uint64_t id)
{
    Storage__Parcel **place = place_of(ctx, id);
    if (!place)
        return refuse_missing(ctx, id);
    Storage__Parcel back = **place;
    if (back.returned)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "the parcel %" PRIu64 " has been returned before", id);
    if (!may_exist(ctx->actor, (ty_ref){back.from_kind, back.from_id}))
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "the sender of the parcel %" PRIu64 " has no address", id);
    TY_TRY(check_outbox(ctx));
    const char *sender = key_of(ctx, back.from_kind, back.from_id);
    sign(ctx, &back);
    back.returned = true;
    for (size_t i = 0; i < back.n_uniques; i++)
        back.uniques[i]->revision++;
    post(ctx, sender, &back);
    remove_at(ctx, place);
    return TY_OK;
}

/* Arriving. A parcel is put away in one step and announced in the next, so that a refusal cannot hold up the inbox. */

static bool is_for(const ty_entry *listener, const Storage__Parcel *parcel)
{
    return parcel->note && strcmp(listener->arrival->note->name, parcel->note->type) == 0;
}

static ty_status tell_listeners(ty_ctx *ctx, uint64_t id)
{
    TY_EACH(listener, ctx->actor->registry->arrivals) {
        Storage__Parcel **place = place_of(ctx, id);
        if (!place || !is_for(listener, *place))
            continue;
        ty_saved_open_own(ctx, TY_OWN_PARCELS, true);
        (*place)->unheard = false;
        ctx->blame.module = listener->module->name;
        ty_parcel parcel = view(ctx, *place);
        const void *note_decodes = ty_unpack_of(ctx, &parcel.note, listener->arrival->note);
        TY_CHECK(ctx, note_decodes);
        TY_TRY(listener->arrival->run(ctx, &parcel, note_decodes));
    }
    return TY_OK;
}

static void announce(ty_actor *actor, ty_saved *saved, const Storage__Parcel *parcel)
{
    TY_EACH(listener, actor->registry->arrivals) {
        if (!is_for(listener, parcel))
            continue;
        ty_ctx ctx;
        ty_callback_begin(&ctx, actor, saved->node, listener->module);
        ctx.durable = true;
        ty_callback_end(&ctx, tell_listeners(&ctx, parcel->id));
        return;
    }
}

static bool put_away(ty_actor *actor, ty_saved *saved, Storage__Parcel *parcel)
{
    ty_ctx ctx;
    ty_callback_begin(&ctx, actor, saved->node, NULL);
    Storage__Parcels *held = ty_saved_open_own(&ctx, TY_OWN_PARCELS, false);
    bool has_room = held->n_parcels < actor->limits->parcels;
    if (has_room) {
        ctx.durable = true;
        ty_saved_open_own(&ctx, TY_OWN_PARCELS, true);
        TY_APPEND(&ctx, held, parcels) = parcel;
    }
    return ty_callback_end(&ctx, TY_OK) == TY_OK && has_room;
}

bool ty_parcels_receive(ty_actor *actor, ty_saved *saved, const ty_bytes *packed)
{
    ty_arena arena = {0};
    Storage__Parcel *parcel = ty_body_unpack(&storage__parcel__descriptor, packed->bytes, packed->size_bytes, &arena);
    bool sound = parcel && ty_parcel_is_sound(parcel), received = sound && put_away(actor, saved, parcel);
    if (!sound)
        TY_LOG_SAVED(TY_LOG_ERROR, saved, "the first parcel in the inbox of %s does not decode, so the others wait",
                     saved->key);
    if (received) {
        ty_metric_add(&parcels_received, 1);
        announce(actor, saved, parcel);
    }
    ty_arena_release(&arena);
    return received;
}

void ty_parcels_offer_again(ty_actor *actor, ty_saved *saved)
{
    ty_arena arena = {0};
    const Storage__Parcels *held = ty_saved_peek_own(saved, TY_OWN_PARCELS, &arena);
    for (size_t i = 0; i < held->n_parcels && ty_waking_may_run(actor, saved); i++)
        if (held->parcels[i]->unheard)
            announce(actor, saved, held->parcels[i]);
    ty_arena_release(&arena);
}
