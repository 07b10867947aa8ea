#include "gateway-svc/gateway.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "role.pb-c.h"
#include "wire/body.h"

TY_METRIC(received, "tyr_gateway_messages_total", "direction=\"in\"",
          "Messages from clients, and from worlds to them.");
TY_METRIC(delivered, "tyr_gateway_messages_total", "direction=\"out\"",
          "Messages from clients, and from worlds to them.");
TY_REFUSALS(strangers, "not_logged_in");
TY_REFUSALS(old_builds, "min_build");
TY_REFUSALS(plain_clients, "require_encryption");
TY_REFUSALS(fast_logins, "logins_per_address_per_minute");

/* The gateway's own messages. */

static void refuse_build(client *from, const ty_message *request)
{
    ty_metric_add(&old_builds, 1);
    client_refuse(from, request, TY_UPDATE_REQUIRED, "session.Hello must name build %u or later",
                  from->shard->gateway->service.values->gateway->min_build);
}

static bool needs_hello(const client *from)
{
    return !from->greeted && from->shard->gateway->service.values->gateway->min_build;
}

/* Hello is refused too, so that a client which waits for its reply never sends a secret in the clear. */
static bool needs_encryption(const client *from, uint16_t opcode)
{
    return !from->encryption && from->shard->gateway->service.values->gateway->require_encryption &&
           opcode != SESSION__OP__PING;
}

static void on_hello(client *from, const ty_message *request, const Session__Hello *hello)
{
    from->json = request->flags & TY_FLAG_JSON;
    if (hello->version != TY_PROTOCOL_VERSION) {
        client_refuse(from, request, TY_UNIMPLEMENTED, "this server speaks version %d, not %u", TY_PROTOCOL_VERSION,
                      hello->version);
        return;
    }
    if (hello->build < from->shard->gateway->service.values->gateway->min_build) {
        refuse_build(from, request);
        return;
    }
    if (!from->shard->has_members) {
        client_refuse(from, request, TY_UNAVAILABLE, "this gateway has not found the cluster yet");
        return;
    }
    from->greeted = true;
    from->compressions = 0;
    for (size_t i = 0; i < hello->n_compression; i++)
        from->compressions |= hello->compression[i] == SESSION__COMPRESSION__ZERO  ? TY_FLAG_ZERO_CODED
                              : hello->compression[i] == SESSION__COMPRESSION__LZ4 ? TY_FLAG_LZ4
                                                                                   : 0;
    const ty_buf *welcome = routes_welcome(&from->shard->routes, from->json);
    ty_message reply = *request;
    reply.flags &= TY_FLAG_NUMBERED | TY_FLAG_JSON;
    reply.body = ty_buf_bytes(welcome);
    reply.size_bytes = (uint32_t)ty_buf_size(welcome);
    client_send(from, &reply);
}

static void on_ack(const client *from, const Session__Ack *ack)
{
    Link__Position position = LINK__POSITION__INIT;
    position.stream = ack->stream;
    position.count = ack->received;
    if (from->streaming)
        TY_LINK_TELL(from->world->link, from->channel, 0, ACK, ack, &position);
}

/* Until it has resumed, what it sends for the world is dropped, and it will send that again. */
static bool is_interrupted(const client *from)
{
    return from->session.role && !from->streaming;
}

static void on_enter(client *from, const ty_message *request, const Role__Enter *enter)
{
    Role__Entered entered = ROLE__ENTERED__INIT;
    entered.entity = from->entity;
    if (!enter->role)
        client_refuse(from, request, TY_NOT_FOUND, "the account has no such role");
    else if (!from->session.role)
        errand_enter(from, request, enter->role);
    else if (from->session.role == enter->role)
        client_reply(from, request, &entered.base, 0);
    else
        client_refuse(from, request, TY_FAILED_PRECONDITION, "leave the other role first");
}

static void run_own(client *from, const ty_message *request, const void *body)
{
    switch (request->opcode) {
    case SESSION__OP__HELLO:
        on_hello(from, request, body);
        break;
    case SESSION__OP__PING:
        client_reply(from, request, &((Session__Ping)SESSION__PING__INIT).base, 0);
        break;
    case SESSION__OP__ACK:
        on_ack(from, body);
        break;
    case SESSION__OP__RESUME:
        if (needs_hello(from))
            refuse_build(from, request);
        else
            errand_resume(from, request, body);
        break;
    case SESSION__OP__TICKET:
        udp_answer_ticket(from, request);
        break;
    case ROLE__OP__ENTER:
        if (!is_interrupted(from))
            on_enter(from, request, body);
        break;
    default:
        if (from->streaming)
            errand_leave(from, request);
        else if (!is_interrupted(from))
            client_reply(from, request, &((Role__Left)ROLE__LEFT__INIT).base, 0);
    }
}

static void on_own(client *from, const ty_message *request, const ProtobufCMessageDescriptor *type)
{
    ty_arena arena = {0};
    ty_error error;
    const void *body = ty_body_decode(type, request, from->shard->limits->nesting, &arena, &error);
    if (body)
        run_own(from, request, body);
    else
        client_refuse(from, request, error.status, "%s", error.message);
    ty_arena_release(&arena);
}

/* Everything else. */

static void forward(client *from, const ty_message *request)
{
    if (from->streaming) {
        ty_link_send(from->world->link, &from->channel, 1, request);
        from->unanswered++;
        from->unanswered_bytes += request->size_bytes;
    } else if (!from->session.role && request->number < from->session.since) {
        client_refuse(from, request, TY_REPLY_LOST, "this number is from before the role was left");
    } else if (!from->session.role) {
        client_refuse(from, request, TY_FAILED_PRECONDITION, "enter the world with role.Enter first");
    }
}

static void call(client *from, const ty_message *request, bool is_public)
{
    if (needs_hello(from)) {
        refuse_build(from, request);
    } else if (is_public && !origins_allow_login(from->shard->gateway->origins, from->origin)) {
        ty_metric_add(&fast_logins, 1);
        client_refuse(from, request, TY_RESOURCE_EXHAUSTED,
                      "this address is past limits.logins_per_address_per_minute");
    } else {
        errand_call(from, request);
    }
}

void dispatch_request(client *from, const ty_message *message)
{
    static const ProtobufCMessageDescriptor *const own_types[] = {
        [SESSION__OP__HELLO] = &session__hello__descriptor,   [SESSION__OP__PING] = &session__ping__descriptor,
        [SESSION__OP__ACK] = &session__ack__descriptor,       [SESSION__OP__RESUME] = &session__resume__descriptor,
        [ROLE__OP__ENTER] = &role__enter__descriptor,         [ROLE__OP__LEAVE] = &role__leave__descriptor,
        [SESSION__OP__TICKET] = &session__ticket__descriptor,
    };
    /* What a client says about the sender, the encryption or the stream counts for nothing. */
    ty_message request = {.opcode = message->opcode,
                          .flags = (message->flags & (TY_FLAG_NUMBERED | TY_FLAG_JSON)) | from->encryption,
                          .number = message->number,
                          .size_bytes = message->size_bytes,
                          .body = message->body};
    ty_metric_add(&received, 1);

    const route *to = &from->shard->routes.by_opcode[request.opcode];
    if (to->name && to->access != LINK__OPCODE__ACCESS__PUBLIC && !from->session.user) {
        ty_metric_add(&strangers, 1);
        client_kick(from, SESSION__KICKED__REASON__NOT_LOGGED_IN, "log in before sending this message");
    } else if (!to->name || to->access == LINK__OPCODE__ACCESS__PUSH) {
        client_refuse(from, &request, TY_UNIMPLEMENTED, "no service answers opcode %u", request.opcode);
    } else if (!from->session.user && needs_encryption(from, request.opcode)) {
        ty_metric_add(&plain_clients, 1);
        client_refuse(from, &request, TY_PERMISSION_DENIED, "this gateway takes only encrypted connections");
    } else if (request.opcode < sizeof own_types / sizeof(void *)) {
        on_own(from, &request, own_types[request.opcode]);
    } else if (!request.number) {
        client_refuse(from, &request, TY_INVALID_ARGUMENT, "%s needs the NUMBERED flag, and a number from 1", to->name);
    } else if (to->access == LINK__OPCODE__ACCESS__IN_WORLD) {
        forward(from, &request);
    } else {
        call(from, &request, to->access == LINK__OPCODE__ACCESS__PUBLIC);
    }
}

/* A reply does not say how large its request was, so it takes an even share of the bytes with it. */
void dispatch_count_reply(client *to)
{
    if (!to->unanswered)
        return;
    to->unanswered_bytes -= to->unanswered_bytes / to->unanswered;
    to->unanswered--;
    client_wake(to);
}

/* Only the world that has the role reaches its client, and only from the start of this attachment. */
void dispatch_delivery(backend *from, const ty_envelope *envelope)
{
    for (uint32_t i = 0; i < envelope->count; i++) {
        client *to = clients_find(from->shard, ty_envelope_channel(envelope, i));
        if (!to || to->world != from || !to->streaming)
            continue;
        client_send(to, &envelope->message);
        if (envelope->message.flags & TY_FLAG_NUMBERED)
            dispatch_count_reply(to);
    }
    ty_metric_add(&delivered, envelope->count);
}
