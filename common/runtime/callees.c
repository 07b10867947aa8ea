#include "runtime/calls.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/request.h"
#include "wire/body.h"
#include "wire/packed.h"

#include <tyr/call.h>

TY_REFUSALS(bounced_letters, "letters_bytes");

/* Whom a request answers. */
typedef struct caller {
    uint64_t member, ticket;
    unsigned thread;
    ty_ref entity;
} caller;

static caller caller_of(const Link__Letter *letter)
{
    return (caller){letter->member, letter->ticket, letter->thread, {letter->from_kind, letter->from_id}};
}

static void send_answer(ty_actor *actor, const ty_effect *effect, const ty_message *answer)
{
    ty_buf packed = {0};
    ty_buf_append(&packed, answer->body, answer->size_bytes);
    ty_calls_answer(actor, effect->target, answer->number, &packed);
    ty_buf_release(&packed);
}

/* It waits for any commit that `cause` awaits. */
static void answer(ty_actor *actor, const ty_saved *cause, caller to, Link__Letter__Kind kind, ty_bytes body)
{
    Link__Letter letter = LINK__LETTER__INIT;
    letter.kind = kind;
    letter.ticket = to.ticket;
    letter.body = (ProtobufCBinaryData){body.size_bytes, (uint8_t *)body.bytes};
    ty_buf packed = {0};
    ty_body_pack(&packed, &letter.base);
    ty_effect_follow(actor, cause, &(ty_effect){.run = send_answer, .target = to.member},
                     &(ty_message){.number = to.thread,
                                   .body = ty_buf_bytes(&packed),
                                   .size_bytes = (uint32_t)ty_buf_size(&packed)});
    ty_buf_release(&packed);
}

static void bounce(ty_actor *actor, const Link__Letter *letter)
{
    answer(actor, NULL, caller_of(letter), LINK__LETTER__KIND__BOUNCE, (ty_bytes){0});
}

static void refuse(ty_actor *actor, const Link__Letter *letter, const ty_error *error)
{
    ty_buf body = {0};
    ty_body_encode_error(&body, error->status, error->message, false);
    answer(actor, NULL, caller_of(letter), LINK__LETTER__KIND__REFUSAL,
           (ty_bytes){ty_buf_bytes(&body), ty_buf_size(&body)});
    ty_buf_release(&body);
}

static void answer_request(ty_request *request, const ty_message *reply)
{
    answer(request->ctx.actor, request->ctx.saved, *(caller *)request->origin,
           reply->flags & TY_FLAG_ERROR ? LINK__LETTER__KIND__REFUSAL : LINK__LETTER__KIND__REPLY,
           (ty_bytes){reply->body, reply->size_bytes});
}

ty_ref ty_caller(const ty_ctx *ctx)
{
    bool is_callee = ctx->request && ctx->request->answer == answer_request;
    return is_callee ? ((const caller *)ctx->request->origin)->entity : (ty_ref){"", 0};
}

static void serve(ty_resident *callee, const Link__Letter *letter)
{
    ty_actor *actor = callee->actor;
    const ty_entry *entry = ty_registry_callee(actor->registry, callee->saved.kind, letter->type);
    if (letter->kind == LINK__LETTER__KIND__WAKE) {
        ty_saved_wake(actor, &callee->saved);
        answer(actor, NULL, caller_of(letter), LINK__LETTER__KIND__REPLY, (ty_bytes){0});
    } else if (entry->handler->durable && ty_commits_are_stalled(actor)) {
        refuse(actor, letter, &(ty_error){TY_UNAVAILABLE, "the store cannot save now"});
    } else if (callee->saved.shielded) {
        bounce(actor, letter);
    } else {
        ty_resident_touch(callee);
        ty_message message = {.body = letter->body.data, .size_bytes = (uint32_t)letter->body.len};
        ty_request *request = ty_request_create(actor, entry, &message);
        caller *from = request->origin = ty_alloc(&request->ctx, 1, sizeof *from);
        *from = caller_of(letter);
        from->entity.kind = ty_format(&request->ctx, "%s", letter->from_kind);
        request->answer = answer_request;
        ty_request_run_take(request, callee->saved.node, &message);
    }
}

/* Letters wait for their entity as a run of packed messages. */

static void keep(ty_resident *loading, const Link__Letter *letter)
{
    size_t size = protobuf_c_message_get_packed_size(&letter->base);
    uint8_t *at = ty_buf_extend(&loading->letters, TY_PACKED_HEADER_BYTES + size);
    ty_packed_write_header(at, &(ty_message){.size_bytes = (uint32_t)size});
    protobuf_c_message_pack(&letter->base, at + TY_PACKED_HEADER_BYTES);
}

static const Link__Letter *next_kept(const ty_buf *letters, size_t *offset, ty_arena *arena)
{
    ty_message packed;
    if (!ty_packed_next(ty_buf_bytes(letters), ty_buf_size(letters), offset, &packed))
        return NULL;
    return ty_body_unpack(&link__letter__descriptor, packed.body, packed.size_bytes, arena);
}

/* A wake does, because parcels may wait in the inbox of a key that has no record. */
bool ty_calls_would_create(const ty_resident *loading)
{
    ty_arena arena = {0};
    bool creates = false;
    size_t offset = 0;
    for (const Link__Letter *letter; !creates && (letter = next_kept(&loading->letters, &offset, &arena));)
        creates = letter->kind == LINK__LETTER__KIND__WAKE ||
                  ty_registry_callee(loading->actor->registry, loading->saved.kind, letter->type)->handler->creates;
    ty_arena_release(&arena);
    return creates;
}

void ty_calls_open_letters(ty_resident *resident, const ty_error *error)
{
    ty_buf letters = resident->letters;
    resident->letters = (ty_buf){0};
    ty_arena arena = {0};
    size_t offset = 0;
    for (const Link__Letter *letter; (letter = next_kept(&letters, &offset, &arena));) {
        if (resident->stage == TY_PRESENT)
            serve(resident, letter);
        else if (error && error->status != TY_UNAVAILABLE)
            refuse(resident->actor, letter, error);
        else
            bounce(resident->actor, letter);
    }
    ty_arena_release(&arena);
    ty_buf_release(&letters);
}

/* A thread that drains still serves what its process's own requests wait for. While it or another thread is not
 * done it serves other processes too, or two that drain at once could wait for each other. */
static bool takes_calls(const ty_actor *actor, const Link__Letter *letter)
{
    if (actor->residents.doubts || actor->stage >= TY_ACTOR_HANDING_OVER)
        return false;
    return !actor->draining || actor->stage == TY_ACTOR_QUIET || letter->member == actor->backend->service.self.id ||
           !TAILQ_EMPTY(&actor->open_requests);
}

void ty_callees_receive(ty_actor *actor, const Link__Letter *letter)
{
    ty_identity identity;
    ty_error error;
    if (!takes_calls(actor, letter)) {
        bounce(actor, letter);
        return;
    }
    if (!ty_identity_parse(actor->registry, letter->to, &identity) ||
        (letter->kind == LINK__LETTER__KIND__CALL &&
         !ty_registry_callee(actor->registry, identity.kind, letter->type))) {
        ty_fail(&error, TY_UNIMPLEMENTED, "no module answers %s for %s", letter->type, letter->to);
        refuse(actor, letter, &error);
        return;
    }
    ty_resident *callee = ty_residents_get(actor, &identity);
    bool is_crowded = ty_buf_size(&callee->letters) > actor->limits->state_bytes;
    ty_metric_add(&bounced_letters, is_crowded);
    bool is_leaving =
        callee->stage == TY_LEAVING && (letter->kind == LINK__LETTER__KIND__WAKE || !ty_resident_lingers(callee));
    if (is_leaving || is_crowded)
        bounce(actor, letter);
    else if (callee->stage == TY_LOADING)
        keep(callee, letter);
    else
        serve(callee, letter);
}
