#include "runtime/calls.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/request.h"
#include "session.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>
#include <tyr/call.h>

enum {
    FIRST_RETRY_MS = 2,
    LONGEST_RETRY_MS = 250,
    WAKE_MS = 1000,
    WATCH_MS = 100,
};

TY_METRIC(calls_made, "tyr_calls_total", "", "Calls to entities that modules made.");
TY_REFUSALS(late_calls, "call_ms");
TY_REFUSALS(large_calls, "call_bytes");

typedef struct call {
    ty_actor *actor;
    uint64_t ticket;
    ty_request *request; /* that waits for it, or NULL */
    ty_call_desc desc;
    char *to;
    ty_buf letter;
    bool is_wake;
    bool is_out;       /* sent, and not known to have been bounced or to have reached nobody */
    uint64_t heard_by; /* the process that has it now, or 0 */
    uint64_t watch_ms;
    unsigned attempts;
    ty_status failure;
    ty_alarm retry, watch, deadline;
} call;

/* The way of a letter. Within a process it needs no Redis. */

typedef struct local_letter {
    ty_mail mail;
    ty_loop *loop;
    size_t size_bytes;
    uint8_t bytes[];
} local_letter;

static void deliver_locally(ty_mail *mail)
{
    local_letter *came = TY_OWNER(mail, local_letter, mail);
    ty_calls_hear(came->loop->data, came->bytes, came->size_bytes);
    free(came);
}

static void post_locally(ty_loop *loop, const ty_buf *letter)
{
    local_letter *sent = ty_heap_resize(NULL, 1, sizeof *sent + ty_buf_size(letter));
    *sent = (local_letter){{.deliver = deliver_locally}, loop, ty_buf_size(letter)};
    memcpy(sent->bytes, ty_buf_bytes(letter), sent->size_bytes);
    ty_loop_post(loop, &sent->mail);
}

static void on_answer_sent(const redisReply *reply, const ty_error *error, void *actor)
{
    (void)reply;
    (void)error;
    ((ty_actor *)actor)->calls.awaited--;
}

void ty_calls_answer(ty_actor *actor, uint64_t member, unsigned thread, const ty_buf *answer)
{
    const ty_service *service = &actor->backend->service;
    if (member == service->self.id && thread < service->self.threads) {
        post_locally(service->loops[thread], answer);
        return;
    }
    actor->calls.awaited++;
    ty_owners_publish(actor->redis, ty_owners_post_channel(member, thread).name, answer, on_answer_sent, actor);
}

/* The end of a call. */

static ty_status tell_of_failure(ty_ctx *ctx, void *data)
{
    const call *failed = data;
    return failed->desc.failed(ctx, failed->failure, failed->desc.data);
}

static void finish(call *done, const ty_error *error)
{
    ty_calls *all = &done->actor->calls;
    ty_request *request = done->request;
    ty_slots_remove(&all->open, done->ticket);
    all->open_bytes -= sizeof *done + ty_buf_size(&done->letter);
    all->awaited -= !done->is_wake;
    ty_alarm_cancel(&done->retry);
    ty_alarm_cancel(&done->watch);
    ty_alarm_cancel(&done->deadline);
    if (request && error && done->desc.failed) {
        done->failure = error->status;
        request->next = tell_of_failure;
        request->next_data = done;
        error = NULL;
    }
    if (request)
        ty_request_resume(request, error);
    ty_buf_release(&done->letter);
    free(done->to);
    free(done);
}

static void on_deadline(ty_alarm *alarm)
{
    call *late = TY_OWNER(alarm, call, deadline);
    ty_error error;
    ty_metric_add(&late_calls, !late->is_wake);
    if (late->is_out)
        ty_fail(&error, TY_OUTCOME_UNKNOWN, "%s did not answer in time", late->to);
    else
        ty_fail(&error, TY_UNAVAILABLE, "%s could not be reached in time", late->to);
    if (late->request)
        late->request->has_written |= late->is_out;
    finish(late, &error);
}

static void on_gone(call *lost)
{
    ty_error error;
    ty_fail(&error, TY_OUTCOME_UNKNOWN, "the process of %s went away before it answered", lost->to);
    if (lost->request)
        lost->request->has_written = true;
    finish(lost, &error);
}

static void retry_later(call *bounced)
{
    bounced->is_out = false;
    bounced->heard_by = 0;
    ty_alarm_cancel(&bounced->watch);
    ty_alarm_set(&bounced->retry, TY_MIN((uint64_t)FIRST_RETRY_MS << TY_MIN(bounced->attempts, 8), LONGEST_RETRY_MS));
    bounced->attempts++;
}

/* The reply is decoded by the caller's own descriptor, which may be from another build than the callee's.
 * Once a request has been answered, as at its deadline, the place for the reply may be gone. */
static void take_reply(call *answered, const ProtobufCBinaryData *body)
{
    ProtobufCMessage *into = answered->request && !answered->request->answered ? answered->desc.reply : NULL;
    const void *reply =
        into ? ty_body_unpack(into->descriptor, body->data, body->len, &answered->request->ctx.arena) : NULL;
    if (reply)
        memcpy(into, reply, into->descriptor->sizeof_message);
    if (answered->request)
        answered->request->has_written = true;
    finish(answered, into && !reply ? &(ty_error){TY_INTERNAL, "the reply to a call does not decode"} : NULL);
}

/* A role never comes back, so its inbox would be due for ever. If this write fails, the next wake repeats it. */
static void give_up_waking(const call *wake)
{
    if (strncmp(wake->to, "role:", strlen("role:")) == 0)
        ty_store_commit(wake->actor->store, &(ty_write){.key = wake->to, .waking = &(ty_waking){.is_full = true}}, 1,
                        NULL, NULL);
}

static void take_refusal(call *refused, const ProtobufCBinaryData *body, ty_arena *arena)
{
    const Session__Error *told = ty_body_unpack(&session__error__descriptor, body->data, body->len, arena);
    ty_error error;
    ty_fail(&error, told ? (ty_status)told->code : TY_INTERNAL, "%s", told ? told->message : "");
    if (refused->is_wake && error.status == TY_NOT_FOUND)
        give_up_waking(refused);
    finish(refused, &error);
}

void ty_calls_hear(ty_actor *actor, const uint8_t *bytes, size_t size_bytes)
{
    ty_arena arena = {0};
    const Link__Letter *letter = ty_body_unpack(&link__letter__descriptor, bytes, size_bytes, &arena);
    call *asked = letter ? ty_slots_find(&actor->calls.open, letter->ticket) : NULL;
    Link__Letter__Kind kind = letter ? letter->kind : LINK__LETTER__KIND__NONE;
    if (kind == LINK__LETTER__KIND__CALL || kind == LINK__LETTER__KIND__WAKE)
        ty_callees_receive(actor, letter);
    else if (kind == LINK__LETTER__KIND__FLUSH)
        actor->calls.flush = TY_FLUSHED;
    else if (asked && kind == LINK__LETTER__KIND__BOUNCE)
        retry_later(asked);
    else if (asked && kind == LINK__LETTER__KIND__GONE && letter->member == asked->heard_by)
        on_gone(asked);
    else if (asked && kind == LINK__LETTER__KIND__REPLY)
        take_reply(asked, &letter->body);
    else if (asked && kind == LINK__LETTER__KIND__REFUSAL)
        take_refusal(asked, &letter->body, &arena);
    ty_arena_release(&arena);
}

/* Sending. */

typedef struct sending {
    ty_actor *actor;
    uint64_t ticket;
    unsigned attempt;
} sending;

/* A drain, a reload or a zone's move keeps players waiting for open calls, so one to a dead process must not sit out
 * its timeout. The news comes as a letter, which cannot overtake an answer. */
static void watch(ty_alarm *alarm)
{
    call *open = TY_OWNER(alarm, call, watch);
    Link__Letter letter = LINK__LETTER__INIT;
    letter.kind = LINK__LETTER__KIND__GONE;
    letter.ticket = open->ticket;
    letter.member = open->heard_by;
    ty_buf packed = {0};
    ty_body_pack(&packed, &letter.base);
    ty_owners_mourn(open->actor->redis, open->actor->calls.channel.name, &packed, open->heard_by);
    ty_buf_release(&packed);
    open->watch_ms *= 2;
    ty_alarm_set(alarm, open->watch_ms);
}

static void on_sent(const redisReply *heard_by, const ty_error *error, void *data)
{
    sending *sent = data;
    call *open = ty_slots_find(&sent->actor->calls.open, sent->ticket);
    if (open && (error ? error->status == TY_UNAVAILABLE : !ty_reply_number(heard_by))) {
        retry_later(open);
    } else if (open && !error && !open->is_wake && open->attempts == sent->attempt) {
        open->heard_by = ty_reply_number(heard_by);
        open->watch_ms = WATCH_MS;
        ty_alarm_set(&open->watch, open->watch_ms);
    }
    free(sent);
}

/* One that is loading may turn out to be elsewhere. A letter to it here would load it again, and draw in the next. */
static void send_letter(ty_alarm *retry)
{
    call *open = TY_OWNER(retry, call, retry);
    ty_actor *actor = open->actor;
    const ty_resident *here = ty_residents_find(actor, open->to);
    open->is_out = true;
    if (here && here->stage != TY_LOADING)
        post_locally(actor->loop, &open->letter);
    else if (!actor->calls.subscribed || !ty_redis_is_ready(actor->subscriber))
        retry_later(open); /* the answer would be lost */
    else
        ty_owners_send(actor->redis, open->to, &open->letter, actor->calls.turn++, on_sent,
                       ty_heap_copy(&(sending){actor, open->ticket, open->attempts}, sizeof(sending)));
}

static call *open_call(ty_actor *actor, Link__Letter *letter, uint32_t timeout_ms)
{
    call *opened = TY_NEW(call);
    opened->actor = actor;
    opened->to = ty_heap_text(letter->to);
    opened->is_wake = letter->kind == LINK__LETTER__KIND__WAKE;
    letter->ticket = opened->ticket = ty_slots_add(&actor->calls.open, opened);
    letter->member = actor->backend->service.self.id;
    letter->thread = actor->loop->index;
    ty_body_pack(&opened->letter, &letter->base);
    actor->calls.open_bytes += sizeof *opened + ty_buf_size(&opened->letter);
    actor->calls.awaited += !opened->is_wake;
    ty_alarm_init(&opened->retry, actor->loop, send_letter);
    ty_alarm_init(&opened->watch, actor->loop, watch);
    ty_alarm_init(&opened->deadline, actor->loop, on_deadline);
    ty_alarm_set(&opened->deadline, timeout_ms ? timeout_ms : actor->limits->request_ms / 2);
    return opened;
}

static bool has_room(const ty_actor *actor)
{
    return actor->calls.open_bytes < actor->limits->link_queue_bytes;
}

void ty_calls_wake(ty_actor *actor, const char *key)
{
    Link__Letter letter = LINK__LETTER__INIT;
    letter.kind = LINK__LETTER__KIND__WAKE;
    letter.to = (char *)key;
    if (has_room(actor))
        send_letter(&open_call(actor, &letter, WAKE_MS)->retry);
}

static void send_awaited(ty_actor *actor, const ty_effect *effect, const ty_message *nothing)
{
    (void)nothing;
    call *open = ty_slots_find(&actor->calls.open, effect->target);
    if (open)
        send_letter(&open->retry);
}

/* An effect has no field for the timeout, so it travels as the ticket. */
static void send_unawaited(ty_actor *actor, const ty_effect *effect, const ty_message *packed)
{
    (void)effect;
    ty_arena arena = {0};
    Link__Letter *letter = ty_body_unpack(&link__letter__descriptor, packed->body, packed->size_bytes, &arena);
    send_letter(&open_call(actor, letter, (uint32_t)letter->ticket)->retry);
    ty_arena_release(&arena);
}

static ty_status wait_for(ty_ctx *ctx, const ty_call_desc *desc, Link__Letter *letter)
{
    ty_actor *actor = ctx->actor;
    TY_TRY(ty_request_wait(ctx, desc->next, desc->data));
    call *opened = open_call(actor, letter, desc->timeout_ms);
    opened->request = ctx->request;
    opened->desc = *desc;
    ty_request_note_begun(ctx);
    ty_effect_follow(actor, ctx->saved, &(ty_effect){.run = send_awaited, .target = opened->ticket}, &(ty_message){0});
    return TY_PENDING;
}

ty_status ty_call(ty_ctx *ctx, const ty_call_desc *desc)
{
    bool names_a_kind_and_a_request = desc->to.kind && ty_registry_is_kind_name(desc->to.kind) && desc->request;
    TY_CHECK(ctx, names_a_kind_and_a_request);
    size_t size = protobuf_c_message_get_packed_size(desc->request);
    if (size > ctx->actor->limits->message_bytes) {
        ty_metric_add(&large_calls, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "%s has %zu bytes, past limits.message_bytes",
                         desc->request->descriptor->name, size);
    }
    if (!has_room(ctx->actor)) {
        ty_metric_add(&large_calls, 1);
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "this thread's open calls are past limits.link_queue_bytes");
    }
    Link__Letter letter = LINK__LETTER__INIT;
    letter.kind = LINK__LETTER__KIND__CALL;
    letter.to = ty_format(ctx, "%s:%" PRIu64, desc->to.kind, desc->to.id);
    letter.type = (char *)desc->request->descriptor->name;
    letter.body.data = ty_alloc(ctx, 1, size);
    letter.body.len = protobuf_c_message_pack(desc->request, letter.body.data);
    if (ctx->saved) {
        letter.from_kind = (char *)ctx->saved->kind->name;
        letter.from_id = ctx->saved->id;
    }
    ty_metric_add(&calls_made, 1);
    if (desc->next)
        return wait_for(ctx, desc, &letter);
    letter.ticket = desc->timeout_ms;
    return ty_effect_add(ctx, &(ty_effect){.run = send_unawaited}, 0, &letter.base);
}

void ty_calls_end_orphans(ty_actor *actor)
{
    for (uint32_t i = 0; i < actor->calls.open.used; i++) {
        call *open = actor->calls.open.slots[i].object;
        if (open && open->request && open->request->answered)
            finish(open, NULL);
    }
}

/* The drain. A letter to itself arrives behind all that were sent here while it still owned something. */

static void on_flush_sent(const redisReply *heard_by, const ty_error *error, void *actor)
{
    if (error || !ty_reply_number(heard_by))
        ((ty_actor *)actor)->calls.flush = TY_FLUSHED;
}

bool ty_calls_flush(ty_actor *actor)
{
    ty_calls *all = &actor->calls;
    if (all->flush == TY_NOT_FLUSHED) {
        Link__Letter letter = LINK__LETTER__INIT;
        letter.kind = LINK__LETTER__KIND__FLUSH;
        ty_buf packed = {0};
        ty_body_pack(&packed, &letter.base);
        all->flush = TY_FLUSHING;
        ty_owners_publish(actor->redis, all->channel.name, &packed, on_flush_sent, actor);
        ty_buf_release(&packed);
    }
    return (all->flush == TY_FLUSHED || !ty_redis_is_ready(actor->subscriber)) && !all->awaited;
}
