#include "world-svc/world.h"

#include "base/log.h"
#include "base/memory.h"
#include "session.pb-c.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <tyr/world.h>

audience audience_begin(const ty_actor *actor, const ProtobufCMessageDescriptor *type, bool is_volatile,
                        const ty_message *binary)
{
    audience all = {.actor = actor, .type = type, .as = {*binary}};
    all.as[0].flags = is_volatile ? 0 : TY_FLAG_COUNTED;
    return all;
}

static void make_json(audience *push)
{
    ty_arena arena = {0};
    ty_error error = {TY_RESOURCE_EXHAUSTED, "it is past limits.message_to_client_bytes"};
    const ProtobufCMessage *body = ty_body_unpack(push->type, push->as[0].body, push->as[0].size_bytes, &arena);
    if (!body)
        ty_fail(&error, TY_INTERNAL, "it lacks a required field");
    if (body && ty_body_encode(&push->json, body, true, &error) == TY_OK &&
        ty_buf_size(&push->json) <= push->actor->limits->message_to_client_bytes) {
        push->as[1] = push->as[0];
        push->as[1].flags |= TY_FLAG_JSON;
        push->as[1].body = ty_buf_bytes(&push->json);
        push->as[1].size_bytes = (uint32_t)ty_buf_size(&push->json);
    } else {
        TY_ERROR("%s cannot be sent as JSON: %s", push->type->name, error.message);
    }
    push->tried_json = true;
    ty_arena_release(&arena);
}

/* NULL if the role has no stream, or the push has no form in its encoding. */
static const ty_message *form_for(audience *push, const role *to)
{
    if (to->json && !push->tried_json)
        make_json(push);
    return to->stream && push->as[to->json].opcode ? &push->as[to->json] : NULL;
}

static void send_to_seat(const role *to, const ty_message *message)
{
    if (to->seat)
        ty_link_send(to->seat->peer->link, &to->seat->channel, 1, message);
}

static void count(const ty_actor *actor, role *to, const ty_message *message)
{
    if (message->flags & TY_FLAG_COUNTED)
        ty_replay_append(&to->replay, message, actor->limits->replay_bytes);
}

void stream_send(role *to, const ty_message *push)
{
    if (to->resident.parting)
        return; /* the stream that the next owner gets has been written */
    count(to->resident.actor, to, push);
    send_to_seat(to, push);
}

static void deliver_reply(ty_actor *actor, const ty_effect *effect, const ty_message *reply)
{
    stream_send(role_of(ty_saved_find(actor, effect->target)), reply);
}

/* Most replies wait for nothing, and skip the way round through the role's handle. */
void stream_reply(role *to, const ty_message *reply)
{
    /* Field by field: a wide load of what has just been stored in narrow pieces stalls the processor. */
    ty_message counted = {
        reply->opcode, reply->flags | TY_FLAG_COUNTED, reply->sender, reply->number, reply->size_bytes, reply->body};
    const ty_saved *saved = &to->resident.saved;
    if (ty_commits_held_for(&to->resident.actor->commits, saved))
        ty_effect_follow(to->resident.actor, saved, &(ty_effect){.run = deliver_reply, .target = saved->node->handle},
                         &counted);
    else
        stream_send(to, &counted);
}

static void deliver_push(ty_actor *actor, const ty_effect *effect, const ty_message *binary)
{
    role *to = role_of(ty_saved_find(actor, effect->target));
    audience one = audience_begin(actor, effect->type, effect->passes, binary);
    const ty_message *message = to ? form_for(&one, to) : NULL;
    if (message)
        stream_send(to, message);
    ty_buf_release(&one.json);
}

void audience_add(audience *all, role *member)
{
    const ty_message *message = form_for(all, member);
    if (!message || member->resident.parting)
        return;
    count(all->actor, member, message);
    const seat *at = member->seat;
    if (at)
        ty_buf_append(&((gallery *)at->peer->data)->audience[member->json], &at->channel, sizeof at->channel);
}

void audience_end(audience *all)
{
    const ty_slots *peers = &all->actor->peers;
    for (uint32_t i = 0; i < peers->used; i++) {
        ty_peer *peer = peers->slots[i].object;
        for (int json = 0; peer && peer->data && json < 2; json++) {
            ty_buf *channels = &((gallery *)peer->data)->audience[json];
            if (ty_buf_size(channels))
                ty_link_send(peer->link, (const uint64_t *)(void *)ty_buf_bytes(channels),
                             (uint32_t)(ty_buf_size(channels) / sizeof(uint64_t)), &all->as[json]);
            ty_buf_truncate(channels, 0);
        }
    }
    ty_buf_release(&all->json);
}

static void deliver_broadcast(ty_actor *actor, const ty_effect *effect, const ty_message *binary)
{
    const ty_resident *place = ty_resident_of(ty_saved_find(actor, effect->target));
    if (!place)
        return;
    audience all = audience_begin(actor, effect->type, effect->passes, binary);
    ty_resident *guest;
    TAILQ_FOREACH(guest, &place->guests, in_host)
        if (guest->stage != TY_LOADING) /* its stream, if it has one, is not yet its own */
            audience_add(&all, TY_OWNER(guest, role, resident));
    audience_end(&all);
}

static ty_status push(ty_ctx *ctx, const ProtobufCMessage *message, ty_effect effect)
{
    const ty_entry *declared_under_pushes = ty_registry_push(ctx->actor->registry, message->descriptor);
    TY_CHECK(ctx, declared_under_pushes);
    effect.passes = declared_under_pushes->push->is_volatile;
    return ty_effect_add(ctx, &effect, declared_under_pushes->push->opcode, message);
}

ty_status ty_push(ty_ctx *ctx, const ProtobufCMessage *message)
{
    const role *is_a_role = role_of(ctx->node->saved);
    TY_CHECK(ctx, is_a_role);
    return push(ctx, message, (ty_effect){.run = deliver_push, .target = is_a_role->resident.saved.node->handle});
}

ty_status ty_push_zone(ty_ctx *ctx, const ProtobufCMessage *message)
{
    const zone *is_in_a_zone = zone_around(ctx->node->saved);
    TY_CHECK(ctx, is_in_a_zone);
    const ty_node *place = is_in_a_zone->resident.saved.node;
    return push(ctx, message, (ty_effect){.run = deliver_broadcast, .target = place->handle});
}

void stream_close(role *whose)
{
    whose->stream = 0;
    ty_replay_release(&whose->replay);
}

static void push_view(role *viewed, const ty_entry *entry)
{
    const ty_view *view = entry->state->client;
    ty_ctx ctx;
    ty_callback_begin(&ctx, viewed->world->actor, viewed->resident.saved.node, entry->module);
    ProtobufCMessage *state = ty_body_create(view->message, &ctx.arena);
    ty_status status = view->fill(&ctx, state);
    ty_callback_end(&ctx, status == TY_OK ? ty_push(&ctx, state) : status);
}

static void open_stream(role *whose, bool json)
{
    stream_close(whose);
    randombytes_buf(&whose->stream, sizeof whose->stream);
    whose->stream = whose->stream >> 1 | 1;
    whose->json = json;

    Session__Opened opened = SESSION__OPENED__INIT;
    opened.stream = whose->stream;
    ty_buf body = {0};
    ty_body_encode(&body, &opened.base, json, &(ty_error){0});
    send_to_seat(whose, &(ty_message){.opcode = SESSION__OP__OPENED,
                                      .flags = json ? TY_FLAG_JSON : 0,
                                      .body = ty_buf_bytes(&body),
                                      .size_bytes = (uint32_t)ty_buf_size(&body)});
    ty_buf_release(&body);
    TY_EACH(entry, whose->resident.saved.kind->states)
        if (entry->state->client)
            push_view(whose, entry);
}

void stream_begin(role *whose, const Link__Attach *claim)
{
    if (!claim->stream || claim->stream != whose->stream || (claim->json != 0) != whose->json ||
        !ty_replay_reaches(&whose->replay, claim->received)) {
        open_stream(whose, claim->json);
        return;
    }
    if (!claim->follows)
        ty_replay_acknowledge(&whose->replay, claim->received);
    ty_buf missed = {0};
    ty_replay_copy(&whose->replay, claim->received, &missed);
    ty_message message;
    for (size_t offset = 0; ty_packed_next(ty_buf_bytes(&missed), ty_buf_size(&missed), &offset, &message);)
        send_to_seat(whose, &message);
    ty_buf_release(&missed);
}

void stream_save(const role *whose, ty_draft *draft)
{
    ty_buf kept = {0};
    ty_replay_copy(&whose->replay, whose->replay.first, &kept);
    Storage__Stream stream = STORAGE__STREAM__INIT;
    stream.id = whose->stream;
    stream.first = whose->replay.first;
    stream.messages = (ProtobufCBinaryData){ty_buf_size(&kept), ty_buf_bytes(&kept)};
    stream.json = whose->json;
    stream.at_ms = ty_clock_wall_ms();
    ty_draft_add(draft, STORAGE__PART__STREAM, &stream.base);
    ty_buf_release(&kept);
}

/* A stream that is too old, or does not decode, is simply gone. */
void stream_load(role *whose, const ty_bytes *part)
{
    const Settings__Limits *limits = whose->world->actor->limits;
    ty_arena arena = {0};
    const Storage__Stream *stream =
        part ? ty_body_unpack(&storage__stream__descriptor, part->bytes, part->size_bytes, &arena) : NULL;
    if (stream && stream->at_ms + limits->resume_ms > ty_clock_wall_ms()) {
        whose->stream = stream->id;
        whose->json = stream->json;
        whose->replay = (ty_replay){.first = stream->first, .sent = stream->first};
        ty_message message;
        for (size_t offset = 0; ty_packed_next(stream->messages.data, stream->messages.len, &offset, &message);)
            ty_replay_append(&whose->replay, &message, limits->replay_bytes);
    }
    ty_arena_release(&arena);
}
