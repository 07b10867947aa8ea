#include "runtime/saved.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/items.h"
#include "runtime/quarantine.h"
#include "runtime/step.h"
#include "runtime/waking.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>
#include <stdio.h>

TY_REFUSALS(large_states, "state_bytes");

typedef struct ty_open_state {
    struct ty_open_state *next, *next_of_entity;
    ty_saved *saved;
    size_t index; /* among the kind's states, and then on among Tyr's own parts */
    ProtobufCMessage *message;
    size_t size_bytes, former_bytes;
    bool edited;
    struct ty_unique_entry *entries; /* of the unique items only */
} ty_open_state;

static const ProtobufCMessageDescriptor *const own_types[TY_OWN_PARTS] = {
    &storage__uniques__descriptor, &storage__parcels__descriptor, &storage__timers__descriptor};

void ty_saved_init(ty_saved *saved, const ty_saved_ops *ops, const ty_kind *kind, uint64_t id)
{
    *saved = (ty_saved){.ops = ops, .kind = kind, .id = id};
    saved->states = ty_heap_zeroed(kind->states.count, sizeof *saved->states);
    snprintf(saved->key, sizeof saved->key, "%s:%" PRIu64, kind->name, id);
}

void ty_saved_release(ty_saved *saved)
{
    for (size_t i = 0; i < saved->kind->states.count; i++)
        free(saved->states[i].bytes);
    free(saved->states);
    free(saved->holdings.stacks);
    ty_buf_release(&saved->holdings.ledger);
    if (!saved->extras)
        return;
    for (size_t i = 0; i < TY_OWN_PARTS; i++)
        free(saved->extras->parts[i].bytes);
    ty_buf_release(&saved->extras->outbox);
    if (saved->extras->actor)
        ty_alarm_cancel(&saved->extras->timers_due);
    free(saved->extras);
}

ty_extras *ty_saved_extras(ty_saved *saved)
{
    if (!saved->extras)
        saved->extras = TY_NEW(ty_extras);
    return saved->extras;
}

ty_saved *ty_saved_find(const ty_actor *actor, ty_entity entity)
{
    const ty_node *node = ty_node_find(actor, entity);
    return node ? node->saved : NULL;
}

static bool decodes(const ProtobufCMessageDescriptor *type, const ty_bytes *part)
{
    ty_arena arena = {0};
    const void *message = ty_body_unpack(type, part->bytes, part->size_bytes, &arena);
    const Storage__Parcels *parcels = type == &storage__parcels__descriptor ? message : NULL;
    bool decoded = message != NULL;
    for (size_t i = 0; parcels && i < parcels->n_parcels; i++)
        decoded &= ty_parcel_is_sound(parcels->parcels[i]);
    ty_arena_release(&arena);
    return decoded;
}

static void load_state(ty_packed_state *state, const ty_bytes *part)
{
    free(state->bytes);
    *state = (ty_packed_state){.exists = part != NULL};
    if (part && part->size_bytes) {
        state->bytes = ty_heap_copy(part->bytes, part->size_bytes);
        state->size_bytes = (uint32_t)part->size_bytes;
    }
}

/* One that does not decode counts as too new. */
static uint32_t version_in(const ty_stored *stored, const ty_module *module)
{
    const ty_bytes *part = ty_stored_part(stored, STORAGE__PART__FIRST_VERSION + module->id);
    if (!part)
        return 0;
    ty_arena arena = {0};
    const Storage__Version *written =
        ty_body_unpack(&storage__version__descriptor, part->bytes, part->size_bytes, &arena);
    uint32_t version = written ? written->version : UINT32_MAX;
    ty_arena_release(&arena);
    return version;
}

ty_status ty_saved_load(ty_saved *saved, const ty_stored *stored, ty_error *error)
{
    saved->version = stored->version;
    if (ty_items_load(&saved->holdings, ty_stored_part(stored, STORAGE__PART__ITEMS)) != TY_OK)
        return ty_fail(error, TY_DATA_LOSS, "the items of %s do not decode", saved->key);
    for (size_t i = 0; i < saved->kind->states.count; i++) {
        const ty_entry *entry = &saved->kind->states.at[i];
        const ty_bytes *part = ty_stored_part(stored, entry->module->id);
        uint32_t version = version_in(stored, entry->module);
        if (version > entry->state->version)
            return ty_fail(error, TY_UPDATE_REQUIRED, "%s has version %u of module %s's state, and this build has %u",
                           saved->key, version, entry->module->name, entry->state->version);
        if (part && entry->state->saved && !decodes(entry->state->saved, part))
            return ty_fail(error, TY_DATA_LOSS, "the state of module %s on %s does not decode as %s",
                           entry->module->name, saved->key, entry->state->saved->name);
        load_state(&saved->states[i], part);
        saved->states[i].version = (uint16_t)version;
    }
    for (uint32_t i = 0; i < TY_OWN_PARTS; i++) {
        const ty_bytes *part = ty_stored_part(stored, STORAGE__PART__UNIQUES + i);
        if (part && !decodes(own_types[i], part))
            return ty_fail(error, TY_DATA_LOSS, "the %s of %s do not decode", own_types[i]->name, saved->key);
        if (saved->extras || (part && part->size_bytes))
            load_state(&ty_saved_extras(saved)->parts[i], part);
    }
    return TY_OK;
}

static ty_write next_write(ty_saved *saved, uint64_t epochs)
{
    ty_write write = {.key = saved->key, .expected = saved->version, .next = ty_version_after(saved->version)};
    write.next.epoch += epochs;
    saved->version = write.next;
    if (saved->guard) {
        write.guard_key = saved->guard->key;
        write.guard_epoch = saved->guard->version.epoch;
    }
    return write;
}

void ty_saved_take(ty_actor *actor, ty_saved *saved, const ty_part *parts, size_t part_count, ty_commit_fn done)
{
    ty_write write = next_write(saved, 1);
    write.parts = parts;
    write.part_count = part_count;
    ty_arena arena = {0};
    ty_waking_collect(actor, saved, &arena, &write);
    ty_store_commit(actor->store, &write, 1, done, saved);
    ty_arena_release(&arena);
}

static ty_status run_hook(ty_actor *actor, ty_saved *saved, const ty_module *module, ty_hook hook, ty_error *error)
{
    if (!hook)
        return TY_OK;
    ty_ctx ctx;
    ty_callback_begin(&ctx, actor, saved->node, module);
    ty_status status = ty_callback_end(&ctx, hook(&ctx));
    return status == TY_OK ? TY_OK : ty_fail(error, status, "module %s: %s", module->name, ctx.error.message);
}

static ty_status upgrade(ty_ctx *ctx)
{
    const ty_entries *states = &ctx->saved->kind->states;
    size_t i = 0;
    while (states->at[i].module->name != ctx->blame.module)
        i++;
    return states->at[i].state->upgrade(ctx, ctx->saved->states[i].version);
}

ty_status ty_saved_start(ty_actor *actor, ty_saved *saved, ty_node *parent, ty_error *error)
{
    TY_TRY(ty_quarantine_check_entity(saved->key, actor->limits->faults, error));
    saved->started = false;
    saved->node = ty_node_create(actor, parent);
    saved->node->pinned = true;
    saved->node->saved = saved;
    const ty_entries *states = &saved->kind->states;
    TY_EACH(entry, *states) {
        ty_packed_state *state = &saved->states[entry - states->at];
        if (!state->exists) {
            /* Even an empty part is stored: it says that `create` has run. */
            state->exists = state->dirty = true;
            ty_commits_save_soon(actor, saved);
            TY_TRY(run_hook(actor, saved, entry->module, entry->state->create, error));
        } else if (state->version < entry->state->version) {
            ty_commits_save_soon(actor, saved);
            TY_TRY(run_hook(actor, saved, entry->module, entry->state->upgrade ? upgrade : NULL, error));
        }
        TY_TRY(run_hook(actor, saved, entry->module, entry->state->load, error));
    }
    TY_EACH(entry, *states)
        TY_TRY(run_hook(actor, saved, entry->module, entry->state->post_load, error));
    saved->started = true;
    ty_waking_look(actor, saved);
    return TY_OK;
}

void ty_saved_prepare(ty_actor *actor, ty_saved *saved)
{
    ty_error logged;
    TY_EACH(entry, saved->kind->states)
        run_hook(actor, saved, entry->module, entry->state->save, &logged);
}

void ty_draft_add(ty_draft *draft, uint32_t part, const ProtobufCMessage *value)
{
    uint8_t *bytes = ty_arena_alloc(draft->arena, protobuf_c_message_get_packed_size(value));
    draft->parts[draft->write->part_count++] = (ty_part){part, {bytes, protobuf_c_message_pack(value, bytes)}};
}

static void draft_state(ty_draft *draft, uint32_t part, ty_packed_state *state)
{
    if (state->dirty)
        draft->parts[draft->write->part_count++] =
            (ty_part){part, {ty_arena_copy(draft->arena, state->bytes, state->size_bytes), state->size_bytes}};
    state->dirty = false;
}

/* The write may be sent again after the entity has gone, so it points to nothing of the entity's. */
void ty_saved_draft(const ty_actor *actor, ty_saved *saved, ty_arena *arena, ty_write *write)
{
    const ty_entries *states = &saved->kind->states;
    ty_draft draft = {arena, write,
                      ty_arena_alloc(arena, (STORAGE__PART__FIRST_MODULE + 2 * states->count) * sizeof(ty_part))};
    *write = next_write(saved, 0);
    write->key = ty_arena_copy(arena, write->key, strlen(write->key));
    if (write->guard_key)
        write->guard_key = ty_arena_copy(arena, write->guard_key, strlen(write->guard_key));
    write->parts = draft.parts;
    for (size_t i = 0; i < states->count; i++) {
        draft_state(&draft, states->at[i].module->id, &saved->states[i]);
        Storage__Version now = STORAGE__VERSION__INIT;
        now.version = states->at[i].state->version;
        if (saved->states[i].version != now.version)
            ty_draft_add(&draft, STORAGE__PART__FIRST_VERSION + states->at[i].module->id, &now.base);
        saved->states[i].version = states->at[i].state->version;
    }
    for (uint32_t i = 0; saved->extras && i < TY_OWN_PARTS; i++)
        draft_state(&draft, STORAGE__PART__UNIQUES + i, &saved->extras->parts[i]);
    ty_items_collect(saved, &draft, actor->commits.ledger_entries);
    if (saved->extras)
        ty_parcels_collect(saved, &draft);
    if (saved->ops->collect)
        saved->ops->collect(saved, &draft);
    ty_waking_collect(actor, saved, arena, write);
}

static void *unpack(const ProtobufCMessageDescriptor *type, const ty_packed_state *state, ty_arena *arena)
{
    void *message = ty_body_unpack(type, state ? state->bytes : NULL, state ? state->size_bytes : 0, arena);
    TY_ASSERT(message);
    return message;
}

static ty_open_state *open_at(ty_ctx *ctx, size_t index, const ProtobufCMessageDescriptor *type,
                              const ty_packed_state *state)
{
    ty_saved *saved = ctx->saved;
    for (ty_open_state *open = saved->open_states; open; open = open->next_of_entity)
        if (open->index == index)
            return open;
    ty_open_state *open = ty_arena_alloc(&ctx->arena, sizeof *open);
    *open = (ty_open_state){ctx->open_states, saved->open_states, saved, index, unpack(type, state, &ctx->arena)};
    open->former_bytes = state ? state->size_bytes : 0;
    return ctx->open_states = saved->open_states = open;
}

static ty_open_state *open_state(ty_ctx *ctx, const ProtobufCMessageDescriptor *type)
{
    for (size_t i = 0; ctx->saved && i < ctx->saved->kind->states.count; i++)
        if (ctx->saved->kind->states.at[i].state->saved == type)
            return open_at(ctx, i, type, &ctx->saved->states[i]);
    return NULL;
}

static ty_open_state *open_own(ty_ctx *ctx, ty_own_part part)
{
    const ty_extras *extras = ctx->saved->extras;
    return open_at(ctx, ctx->saved->kind->states.count + part, own_types[part], extras ? &extras->parts[part] : NULL);
}

void *ty_saved_open_own(ty_ctx *ctx, ty_own_part part, bool edits)
{
    ty_open_state *open = open_own(ctx, part);
    open->edited |= edits;
    return open->message;
}

struct ty_unique_entry **ty_saved_unique_entries(ty_ctx *ctx)
{
    return &open_own(ctx, TY_OWN_UNIQUES)->entries;
}

const void *ty_saved_peek_own(const ty_saved *saved, ty_own_part part, ty_arena *arena)
{
    return unpack(own_types[part], saved->extras ? &saved->extras->parts[part] : NULL, arena);
}

const void *ty_read_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type)
{
    const ty_open_state *open = open_state(ctx, type);
    return open ? open->message : NULL;
}

void *ty_edit_of(ty_ctx *ctx, const ProtobufCMessageDescriptor *type)
{
    ty_open_state *open = open_state(ctx, type);
    if (!open)
        return NULL;
    open->edited = true;
    return open->message;
}

ty_ref ty_self_ref(const ty_ctx *ctx)
{
    return ctx->saved ? (ty_ref){ctx->saved->kind->name, ctx->saved->id} : (ty_ref){"", 0};
}

void ty_save_soon(ty_ctx *ctx)
{
    if (!ctx->saved)
        return;
    if (!ctx->visits)
        ctx->asked_for_a_save = true;
    ty_step_note_change(ctx->saved);
    ty_commits_save_soon(ctx->actor, ctx->saved);
}

bool ty_saved_has_edits(const ty_ctx *ctx)
{
    const ty_open_state *open = ctx->open_states;
    while (open && !open->edited)
        open = open->next;
    return open != NULL;
}

ty_status ty_saved_check_edits(ty_ctx *ctx)
{
    ty_status status = TY_OK;
    for (ty_open_state *open = ctx->open_states; open; open = open->next) {
        /* What lacks a required field would be stored, and never load again. */
        bool is_whole = !open->edited || protobuf_c_message_check(open->message);
        TY_CHECK(ctx, is_whole);
        open->size_bytes = open->edited ? protobuf_c_message_get_packed_size(open->message) : 0;
        /* What was stored under a higher limit must be able to shrink step by step. */
        if (open->size_bytes <= TY_MAX(ctx->actor->limits->state_bytes, open->former_bytes))
            continue;
        ty_metric_add(&large_states, 1);
        status = ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s would have %zu bytes, past limits.state_bytes",
                           open->message->descriptor->name, open->size_bytes);
    }
    return status;
}

void ty_saved_close_states(ty_ctx *ctx, bool applies_edits)
{
    for (const ty_open_state *open = ctx->open_states; open; open = open->next) {
        ty_saved *saved = open->saved;
        saved->open_states = NULL;
        if (!open->edited || !applies_edits)
            continue;
        size_t modules = saved->kind->states.count;
        ty_packed_state *state =
            open->index < modules ? &saved->states[open->index] : &ty_saved_extras(saved)->parts[open->index - modules];
        if (!state->bytes || state->size_bytes != open->size_bytes)
            state->bytes = ty_heap_resize(state->bytes, 1, open->size_bytes);
        state->size_bytes = (uint32_t)protobuf_c_message_pack(open->message, state->bytes);
        state->dirty = true;
        if (open->index >= modules)
            ty_waking_note_edit(ctx->actor, saved, (ty_own_part)(open->index - modules));
        ty_step_note_change(saved);
        ty_commits_save_soon(ctx->actor, saved);
    }
    ctx->open_states = NULL;
}
