/* Channels. A thread subscribes in Redis to those that its roles have joined. It serves its own roles directly, so they
 * hear each other while Redis is away, and ignores the echo. */
#include "world-svc/world.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "wire/body.h"

#include <tyr/world.h>

#define PREFIX "channel:"

enum {
    NAME_BYTES = 100,
    CHANNELS_OF_A_ROLE = 64,
};

TY_METRIC(publications, "tyr_world_publications_total", "", "Pushes that modules published to a channel.");
TY_REFUSALS(unjoined, "channels");

typedef struct channel {
    LIST_HEAD(, membership) members;
    UT_hash_handle hh;
    char name[]; /* with the prefix */
} channel;

typedef struct membership {
    role *role;
    channel *channel;
    LIST_ENTRY(membership) in_channel, in_role;
} membership;

static channel *find(const world *home, const char *name)
{
    channel *found;
    HASH_FIND_STR(home->channels, name, found);
    return found;
}

static membership *membership_of(const role *whose, const char *name, size_t *count)
{
    membership *each;
    LIST_FOREACH(each, &whose->memberships, in_role) {
        if (strcmp(each->channel->name, name) == 0)
            return each;
        ++*count;
    }
    return NULL;
}

static void join(role *who, const char *name)
{
    world *home = who->world;
    channel *joined = find(home, name);
    if (!joined) {
        joined = ty_heap_zeroed(1, sizeof *joined + strlen(name) + 1);
        memcpy(joined->name, name, strlen(name));
        HASH_ADD_STR(home->channels, name, joined);
        ty_actor_subscribe(home->actor, name);
    }
    membership *added = ty_heap_copy(&(membership){who, joined}, sizeof *added);
    LIST_INSERT_HEAD(&joined->members, added, in_channel);
    LIST_INSERT_HEAD(&who->memberships, added, in_role);
}

static void leave(membership *ended)
{
    world *home = ended->role->world;
    channel *left = ended->channel;
    LIST_REMOVE(ended, in_channel);
    LIST_REMOVE(ended, in_role);
    free(ended);
    if (!LIST_EMPTY(&left->members))
        return;
    if (ty_redis_is_ready(home->actor->subscriber))
        ty_redis_unsubscribe(home->actor->subscriber, left->name);
    HASH_DEL(home->channels, left);
    free(left);
}

void channels_leave_all(role *who)
{
    for (membership *each = LIST_FIRST(&who->memberships), *next; each; each = next) {
        next = LIST_NEXT(each, in_role);
        leave(each);
    }
}

void channels_subscribe(ty_actor *actor)
{
    for (const channel *each = ((world *)actor->data)->channels; each; each = each->hh.next)
        ty_actor_subscribe(actor, each->name);
}

static void deliver(ty_actor *actor, const Link__Letter *letter)
{
    const channel *to = find(actor->data, letter->to);
    const ty_push_type *type = NULL;
    TY_EACH(entry, actor->registry->pushes)
        if (to && strcmp(entry->push->message->name, letter->type) == 0)
            type = entry->push;
    if (!type)
        return;
    audience all = audience_begin(
        actor, type->message, type->is_volatile,
        &(ty_message){.opcode = type->opcode, .body = letter->body.data, .size_bytes = (uint32_t)letter->body.len});
    const membership *each;
    LIST_FOREACH(each, &to->members, in_channel)
        audience_add(&all, each->role);
    audience_end(&all);
}

void channels_hear(ty_actor *actor, const uint8_t *bytes, size_t size_bytes)
{
    ty_arena arena = {0};
    const Link__Letter *letter = ty_body_unpack(&link__letter__descriptor, bytes, size_bytes, &arena);
    if (letter && (letter->member != actor->backend->service.self.id || letter->thread != actor->loop->index))
        deliver(actor, letter);
    ty_arena_release(&arena);
}

/* What modules ask for takes effect when their step ends. The opcode of the effect says what it is. */

enum {
    JOIN,
    REJOIN, /* of a member, so it takes no room */
    LEAVE,
    PUBLISH,
};

static void take_effect(ty_actor *actor, const ty_effect *effect, const ty_message *packed)
{
    ty_arena arena = {0};
    const Link__Letter *letter = ty_body_unpack(&link__letter__descriptor, packed->body, packed->size_bytes, &arena);
    role *who = role_of(ty_saved_find(actor, effect->target));
    membership *has = who ? membership_of(who, letter->to, &(size_t){0}) : NULL;
    if (packed->opcode == PUBLISH) {
        ty_buf bytes = {0};
        ty_buf_append(&bytes, packed->body, packed->size_bytes);
        ty_owners_publish(actor->redis, letter->to, &bytes, NULL, NULL);
        ty_buf_release(&bytes);
        ty_metric_add(&publications, 1);
        deliver(actor, letter);
    } else if (packed->opcode != LEAVE && who && !has) {
        join(who, letter->to);
    } else if (packed->opcode == LEAVE && has) {
        leave(has);
    }
    ty_arena_release(&arena);
}

static ty_status address(ty_ctx *ctx, const char *name, Link__Letter *letter)
{
    link__letter__init(letter);
    if (strlen(name) > NAME_BYTES)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a channel's name has at most %d bytes", NAME_BYTES);
    letter->kind = LINK__LETTER__KIND__PUBLICATION;
    letter->member = ctx->actor->backend->service.self.id;
    letter->thread = ctx->actor->loop->index;
    letter->to = ty_format(ctx, PREFIX "%s", name);
    return TY_OK;
}

/* Not held, so that the subscription is on its way before the reply that the client may act on. */
static ty_status change_membership(ty_ctx *ctx, const char *name, uint16_t change)
{
    const role *is_a_role = role_of(ctx->saved);
    TY_CHECK(ctx, is_a_role);
    Link__Letter letter;
    TY_TRY(address(ctx, name, &letter));
    size_t count = 0;
    if (change == JOIN && membership_of(is_a_role, letter.to, &count))
        change = REJOIN;
    ty_effect effect = {.run = take_effect, .target = ctx->saved->node->handle, .passes = true};
    if (change == JOIN && count + ty_effects_count(ctx->actor, &effect, JOIN) >= CHANNELS_OF_A_ROLE) {
        ty_metric_add(&unjoined, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "a role is in at most %d channels", CHANNELS_OF_A_ROLE);
    }
    return ty_effect_add(ctx, &effect, change, &letter.base);
}

ty_status ty_channel_join(ty_ctx *ctx, const char *name)
{
    return change_membership(ctx, name, JOIN);
}

ty_status ty_channel_leave(ty_ctx *ctx, const char *name)
{
    return change_membership(ctx, name, LEAVE);
}

ty_status ty_channel_publish(ty_ctx *ctx, const char *name, const ProtobufCMessage *message)
{
    const ty_entry *declared_under_pushes = ty_registry_push(ctx->actor->registry, message->descriptor);
    TY_CHECK(ctx, declared_under_pushes);
    Link__Letter letter;
    TY_TRY(address(ctx, name, &letter));
    letter.type = (char *)message->descriptor->name;
    letter.body.data = ty_alloc(ctx, 1, protobuf_c_message_get_packed_size(message));
    letter.body.len = protobuf_c_message_pack(message, letter.body.data);
    return ty_effect_add(ctx, &(ty_effect){.run = take_effect, .passes = declared_under_pushes->push->is_volatile},
                         PUBLISH, &letter.base);
}
