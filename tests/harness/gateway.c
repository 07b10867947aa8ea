/* It speaks the link's protocol to each service, through a link whose queue it reads in place of a socket. */
#include "tests/harness/harness.h"

#include "base/memory.h"
#include "session.pb-c.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>

enum {
    RETRY_MS = 10,
};

typedef struct session {
    ty_test_player *player;
    uint64_t channel;
    Link__Attach attach;
    uint32_t number;
    bool seated, has_left, in_world;
    ty_message request; /* the latest, which is sent again to a new seat unless it is answered */
    unsigned retries;
    ty_alarm retry;
} session;

#define TELL(to, whose, KIND, field, pointer)                                                          \
    (to)->backend.desc->control(&(to)->peer, &(Link__Control){.channel = (whose)->channel,             \
                                                              .ticket = 1,                             \
                                                              .kind_case = LINK__CONTROL__KIND_##KIND, \
                                                              .field = (pointer)})

static void attach(ty_alarm *retry)
{
    session *whose = TY_OWNER(retry, session, retry);
    whose->seated = false;
    TELL(services, whose, ATTACH, attach, &whose->attach);
}

static void forward(const session *whose)
{
    if (whose->in_world && whose->seated && !whose->player->answered)
        services->backend.desc->message(&services->peer, whose->channel, &whose->request);
}

static void take_reply(session *whose, uint32_t flags, ty_bytes body)
{
    const Session__Error *refusal =
        flags & TY_FLAG_ERROR ? ty_body_unpack(&session__error__descriptor, body.bytes, body.size_bytes, &test_memory)
                              : NULL;
    player_take_reply(whose->player, refusal ? (ty_status)refusal->code : TY_OK, refusal ? refusal->message : "", body);
}

static void on_failed(session *whose, const Link__Failed *failed)
{
    uint32_t most = services->actor->limits->request_ms / RETRY_MS;
    if (failed->status != TY_UNAVAILABLE || ++whose->retries > most)
        test_abort("role %" PRIu64 " cannot enter: %s", whose->player->role, failed->message);
    ty_alarm_set(&whose->retry, RETRY_MS);
}

static void on_control(session *whose, const Link__Control *control)
{
    switch (control->kind_case) {
    case LINK__CONTROL__KIND_REPLY:
        take_reply(whose, control->reply->flags, (ty_bytes){control->reply->body.data, control->reply->body.len});
        break;
    case LINK__CONTROL__KIND_FAILED:
        on_failed(whose, control->failed);
        break;
    case LINK__CONTROL__KIND_ENTERED:
        whose->seated = true;
        whose->retries = 0;
        forward(whose);
        break;
    case LINK__CONTROL__KIND_DEPARTING:
        whose->seated = false;
        TELL(services, whose, DEPARTING, departing, &(Link__Signal)LINK__SIGNAL__INIT);
        break;
    case LINK__CONTROL__KIND_DEPARTED:
        whose->attach.stream = control->departed->position->stream;
        whose->attach.received = control->departed->position->count;
        attach(&whose->retry);
        break;
    case LINK__CONTROL__KIND_DROPPED:
        whose->attach.stream = 0;
        attach(&whose->retry);
        break;
    case LINK__CONTROL__KIND_LEFT:
        whose->seated = false;
        whose->has_left = true;
        break;
    default:
        break;
    }
}

static void on_message(session *whose, const ty_message *message)
{
    const ty_registry *registry = services->actor->registry;
    ty_bytes body = {message->body, message->size_bytes};
    if (message->flags & TY_FLAG_NUMBERED) {
        take_reply(whose, message->flags, body);
        return;
    }
    for (size_t i = 0; i < registry->opcode_count; i++)
        if (registry->opcodes[i]->opcode == message->opcode)
            player_take_push(whose->player, registry->opcodes[i]->name, body);
}

static session *session_at(uint64_t channel)
{
    const ty_test_player *each = test_players;
    while (each->session->channel != channel)
        each = each->next;
    return each->session;
}

static void read_queue(ty_chore *flush)
{
    ty_socket *socket = TY_OWNER(flush, ty_socket, flush);
    ty_buf queued = socket->out;
    socket->out = (ty_buf){0};
    ty_envelope envelope;
    while (ty_envelope_read(ty_buf_bytes(&queued), ty_buf_size(&queued), UINT32_MAX, &envelope) == TY_ENVELOPE_WHOLE) {
        const ty_message *message = &envelope.message;
        for (uint32_t i = 0; i < envelope.count; i++)
            on_message(session_at(ty_envelope_channel(&envelope, i)), message);
        if (!envelope.count) {
            const Link__Control *control =
                ty_body_unpack(&link__control__descriptor, message->body, message->size_bytes, &test_memory);
            on_control(session_at(control->channel), control);
        }
        ty_buf_consume(&queued, envelope.size_bytes);
    }
    ty_buf_release(&queued);
}

void gateway_link(service *linked)
{
    static const ty_link_config config = {.queue_bytes = SIZE_MAX};
    linked->link.config = &config;
    linked->link.socket = (ty_socket){.loop = linked->actor->loop, .state = TY_SOCKET_OPEN, .flush.run = read_queue};
    linked->peer = (ty_peer){.actor = linked->actor, .link = &linked->link};
    linked->peer.handle = ty_slots_add(&linked->actor->peers, &linked->peer);
}

void gateway_join(ty_test_player *player, const char *name)
{
    static uint64_t joined;
    session *whose = player->session = ty_arena_zeroed(&test_memory, 1, sizeof *whose);
    whose->player = player;
    whose->channel = ++joined;
    link__attach__init(&whose->attach);
    whose->attach.user = player->user = 1000 + joined;
    whose->attach.role = player->role = 2000 + joined;
    whose->attach.session = whose->attach.attachment = 1;
    ty_alarm_init(&whose->retry, services->actor->loop, attach);

    Storage__Role head = STORAGE__ROLE__INIT;
    head.user = player->user;
    head.name = (char *)name;
    memory_store_put(ty_arena_format(&test_memory, "role:%" PRIu64, player->role), &head.base);
}

void gateway_enter(ty_test_player *player)
{
    session *whose = player->session;
    if (whose->seated)
        return;
    whose->has_left = false;
    whose->attach.stream = 0;
    attach(&whose->retry);
    inside_await(&whose->seated, "the role");
}

void gateway_leave(ty_test_player *player)
{
    session *whose = player->session;
    if (whose->has_left)
        return;
    inside_await(&whose->seated, "the role");
    TELL(services, whose, LEAVE, leave, &(Link__Signal)LINK__SIGNAL__INIT);
    inside_await(&whose->has_left, "the reply to Leave");
}

static service *server_of(const char *name, uint16_t *opcode, const char **reply)
{
    for (service *each = services; each; each = each->next) {
        TY_EACH(entry, each->actor->registry->handlers) {
            *opcode = entry->handler->opcode;
            *reply = entry->handler->reply->name;
            if (strcmp(entry->handler->request->name, name) == 0)
                return each;
        }
    }
    return NULL;
}

void gateway_send(ty_test_player *player, const ProtobufCMessage *request)
{
    session *whose = player->session;
    ty_message *message = &whose->request;
    uint8_t *body = ty_arena_alloc(&test_memory, protobuf_c_message_get_packed_size(request));
    *message = (ty_message){.flags = TY_FLAG_NUMBERED, .number = ++whose->number, .body = body};
    message->size_bytes = (uint32_t)protobuf_c_message_pack(request, body);
    if (message->size_bytes > services->actor->limits->message_bytes)
        test_abort("a gateway would end the session: %s has %u bytes, which is past limits.message_bytes",
                   request->descriptor->name, message->size_bytes);
    service *server = server_of(request->descriptor->name, &message->opcode, &player->reply_type);
    whose->in_world = server == services;
    if (!server) {
        player_take_reply(player, TY_UNIMPLEMENTED, "no module that the settings list answers it", (ty_bytes){0});
    } else if (whose->in_world && whose->has_left) {
        player_take_reply(player, TY_FAILED_PRECONDITION, "enter the world first", (ty_bytes){0});
    } else if (whose->in_world) {
        forward(whose);
    } else {
        Link__Call call = LINK__CALL__INIT;
        call.user = player->user;
        call.role = whose->has_left ? 0 : player->role;
        call.address = "127.0.0.1";
        call.opcode = message->opcode;
        call.flags = message->flags;
        call.number = message->number;
        call.body = (ProtobufCBinaryData){message->size_bytes, body};
        TELL(server, whose, CALL, call, &call);
    }
    inside_await(&player->answered, "the reply");
}
