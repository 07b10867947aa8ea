#include "tests/bench/crowd.h"

#include "account.pb-c.h"
#include "base/clock.h"
#include "base/memory.h"
#include "role.pb-c.h"
#include "session.pb-c.h"
#include "tests/bench/process.h"
#include "wire/body.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    EVENTS_PER_TURN = 1024,
    READ_BYTES = 65536,
    JOINING_AT_ONCE = 200,
    SILENCE_MS = 30000,
    TURN_MS = 100,
    /* As the client library does. */
    ACK_MS = 1000,
    ACK_BYTES = 32 << 10,
    FRAME_HEADER_BYTES = 12,
};

void *ty_crowd_decode(const ty_message *message, const ProtobufCMessageDescriptor *type)
{
    void *body = protobuf_c_message_unpack(type, NULL, message->size_bytes, message->body);
    if (!body)
        ty_bench_fail("the body of opcode %u is not a %s", message->opcode, type->name);
    return body;
}

static void watch(ty_crowd *crowd, ty_player *player, int operation, uint32_t events)
{
    if (epoll_ctl(crowd->epoll, operation, player->socket, &(struct epoll_event){events, {.ptr = player}}) != 0)
        ty_bench_fail("epoll_ctl: %s", strerror(errno));
}

void ty_crowd_connect(ty_crowd *crowd, ty_player *player)
{
    player->socket = ty_server_connect(crowd->server, player->index);
    watch(crowd, player, EPOLL_CTL_ADD, EPOLLIN);
}

void ty_crowd_request(ty_crowd *crowd, ty_player *player, uint16_t opcode, const uint8_t *body, size_t size_bytes)
{
    ty_message request = {.opcode = opcode,
                          .flags = TY_FLAG_NUMBERED,
                          .number = ++player->sent,
                          .size_bytes = (uint32_t)size_bytes,
                          .body = body};
    ty_frame_write(&crowd->output, &request, 0);
    crowd->unanswered++;
}

void ty_crowd_send(ty_crowd *crowd, ty_player *player, uint16_t opcode, const ProtobufCMessage *body)
{
    ty_buf bytes = {0};
    ty_body_pack(&bytes, body);
    ty_crowd_request(crowd, player, opcode, ty_buf_bytes(&bytes), ty_buf_size(&bytes));
    ty_buf_release(&bytes);
}

void ty_crowd_greet(ty_crowd *crowd, ty_player *player)
{
    Session__Hello hello = SESSION__HELLO__INIT;
    hello.version = TY_PROTOCOL_VERSION;
    ty_crowd_send(crowd, player, SESSION__OP__HELLO, &hello.base);
}

static void write_some(const ty_crowd *crowd, const ty_player *player, ty_buf *bytes)
{
    ssize_t size = send(player->socket, ty_buf_bytes(bytes), ty_buf_size(bytes), MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN)
        ty_bench_fail("player %u cannot write: %s; see %s/log", player->index, strerror(errno), crowd->server->dir);
    ty_buf_consume(bytes, size < 0 ? 0 : (size_t)size);
}

void ty_crowd_flush(ty_crowd *crowd, ty_player *player)
{
    if (ty_buf_size(&crowd->output) && !ty_buf_size(&player->unsent))
        write_some(crowd, player, &crowd->output);
    if (!ty_buf_size(&crowd->output))
        return;
    ty_buf_append(&player->unsent, ty_buf_bytes(&crowd->output), ty_buf_size(&crowd->output));
    ty_buf_truncate(&crowd->output, 0);
    watch(crowd, player, EPOLL_CTL_MOD, EPOLLIN | EPOLLOUT);
}

static void acknowledge(ty_crowd *crowd, ty_player *player)
{
    Session__Ack ack = SESSION__ACK__INIT;
    ack.stream = player->stream;
    ack.received = player->received;
    uint8_t body[32];
    size_t size_bytes = session__ack__pack(&ack, body);
    ty_message message = {.opcode = SESSION__OP__ACK, .size_bytes = (uint32_t)size_bytes, .body = body};
    ty_frame_write(&crowd->output, &message, 0);
    player->unacked_bytes = 0;
    player->acked_ms = crowd->now_ms;
}

static void take_reply(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    if (reply->flags & TY_FLAG_ERROR) {
        const Session__Error *error = ty_crowd_decode(reply, &session__error__descriptor);
        ty_bench_fail("player %u, opcode %u: %s: %s; see %s/log", player->index, reply->opcode,
                      ty_status_name((ty_status)error->code), error->message, crowd->server->dir);
    }
    if (reply->number != ++player->answered || player->answered > player->sent)
        ty_bench_fail("player %u got reply %u instead of %u", player->index, reply->number, player->answered);
    crowd->unanswered--;
    crowd->on_reply(crowd, player, reply);
}

static void take_push(ty_crowd *crowd, ty_player *player, const ty_message *push)
{
    if (push->opcode == SESSION__OP__OPENED) {
        Session__Opened *opened = ty_crowd_decode(push, &session__opened__descriptor);
        player->stream = opened->stream;
        player->received = 0;
        player->acked_ms = crowd->now_ms;
        protobuf_c_message_free_unpacked(&opened->base, NULL);
    } else if (push->opcode == SESSION__OP__INTERRUPTED || push->opcode == SESSION__OP__KICKED) {
        ty_bench_fail("player %u was %s; see %s/log", player->index,
                      push->opcode == SESSION__OP__KICKED ? "kicked" : "interrupted", crowd->server->dir);
    } else if (crowd->on_push) {
        crowd->on_push(crowd, player, push);
    }
}

static void take_frames(ty_crowd *crowd, ty_player *player, ty_frame_input *input)
{
    ty_message message;
    ty_error error;
    while (input->size_bytes) {
        ty_frame_result result = ty_frame_read(&player->reader, input, &message, &error);
        if (result == TY_FRAME_INCOMPLETE)
            return;
        if (result == TY_FRAME_BROKEN)
            ty_bench_fail("player %u: %s", player->index, error.message);
        if (result == TY_FRAME_PART)
            continue;
        if (message.flags & TY_FLAG_COUNTED) {
            player->received++;
            player->unacked_bytes += FRAME_HEADER_BYTES + message.size_bytes;
        }
        if (message.flags & TY_FLAG_NUMBERED)
            take_reply(crowd, player, &message);
        else
            take_push(crowd, player, &message);
    }
}

static void read_player(ty_crowd *crowd, ty_player *player)
{
    static uint8_t bytes[2 * READ_BYTES + FRAME_HEADER_BYTES];
    size_t kept_bytes = ty_buf_size(&player->rest);
    if (kept_bytes)
        memcpy(bytes, ty_buf_bytes(&player->rest), kept_bytes);
    ssize_t size = recv(player->socket, bytes + kept_bytes, READ_BYTES, 0);
    if (size <= 0)
        ty_bench_fail("player %u lost its connection; see %s/log", player->index, crowd->server->dir);
    ty_frame_input input = {bytes, kept_bytes + (size_t)size, READ_BYTES};
    take_frames(crowd, player, &input);
    ty_buf_truncate(&player->rest, 0);
    ty_buf_append(&player->rest, input.bytes, input.size_bytes);
    if (player->unacked_bytes >= ACK_BYTES || (player->unacked_bytes && crowd->now_ms >= player->acked_ms + ACK_MS))
        acknowledge(crowd, player);
    ty_crowd_flush(crowd, player);
}

void ty_crowd_turn(ty_crowd *crowd, int timeout_ms)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(crowd->epoll, events, EVENTS_PER_TURN, timeout_ms);
    crowd->now_ms = ty_clock_ms();
    if (count > 0)
        crowd->heard_ms = crowd->now_ms;
    if (crowd->now_ms > crowd->heard_ms + SILENCE_MS)
        ty_bench_fail("%s has stopped answering; see %s/log", ty_server_name(crowd->server->kind), crowd->server->dir);
    for (int i = 0; i < count; i++) {
        ty_player *player = events[i].data.ptr;
        if (events[i].events & EPOLLOUT) {
            write_some(crowd, player, &player->unsent);
            if (!ty_buf_size(&player->unsent))
                watch(crowd, player, EPOLL_CTL_MOD, EPOLLIN);
        }
        if (events[i].events & ~(uint32_t)EPOLLOUT)
            read_player(crowd, player);
    }
}

void ty_crowd_settle(ty_crowd *crowd, uint64_t unanswered)
{
    while (crowd->unanswered > unanswered)
        ty_crowd_turn(crowd, TURN_MS);
}

static void create_role(ty_crowd *crowd, ty_player *player, const ty_message *login_reply)
{
    Account__Session *account = ty_crowd_decode(login_reply, &account__session__descriptor);
    snprintf(player->token, sizeof player->token, "%s", account->token);
    protobuf_c_message_free_unpacked(&account->base, NULL);
    char name[16];
    snprintf(name, sizeof name, "Bench%u", player->index);
    Role__Create create = ROLE__CREATE__INIT;
    create.name = name;
    ty_crowd_send(crowd, player, ROLE__OP__CREATE, &create.base);
}

static void enter_world(ty_crowd *crowd, ty_player *player, const ty_message *create_reply)
{
    Role__Created *created = ty_crowd_decode(create_reply, &role__created__descriptor);
    Role__Enter enter = ROLE__ENTER__INIT;
    enter.role = player->role = created->role;
    protobuf_c_message_free_unpacked(&created->base, NULL);
    ty_crowd_send(crowd, player, ROLE__OP__ENTER, &enter.base);
}

static void join(ty_crowd *crowd, ty_player *player, const ty_message *reply)
{
    if (reply->opcode == SESSION__OP__HELLO && crowd->server->kind == TY_SERVER_TYR)
        ty_crowd_request(crowd, player, ACCOUNT__OP__GUEST, NULL, 0);
    else if (reply->opcode == ACCOUNT__OP__GUEST)
        create_role(crowd, player, reply);
    else if (reply->opcode == ROLE__OP__CREATE)
        enter_world(crowd, player, reply);
}

void ty_crowd_gather(ty_crowd *crowd, const ty_server *server, uint32_t count)
{
    ty_crowd_gather_with(crowd, server, count, NULL, NULL);
}

void ty_crowd_gather_with(ty_crowd *crowd, const ty_server *server, uint32_t count, ty_crowd_handler *on_push,
                          void *load)
{
    *crowd = (ty_crowd){.server = server,
                        .players = ty_heap_zeroed(count, sizeof(ty_player)),
                        .count = count,
                        .epoll = epoll_create1(EPOLL_CLOEXEC),
                        .heard_ms = ty_clock_ms(),
                        .on_reply = join,
                        .on_push = on_push,
                        .load = load};
    for (uint32_t i = 0; i < count; i++) {
        ty_player *player = &crowd->players[i];
        player->index = i;
        ty_crowd_connect(crowd, player);
        if (server->kind == TY_SERVER_WRITES)
            continue;
        ty_crowd_greet(crowd, player);
        ty_crowd_flush(crowd, player);
        ty_crowd_settle(crowd, JOINING_AT_ONCE);
    }
    ty_crowd_settle(crowd, 0);
}

void ty_crowd_disperse(ty_crowd *crowd)
{
    for (ty_player *player = crowd->players; player < crowd->players + crowd->count; player++) {
        close(player->socket);
        ty_buf_release(&player->rest);
        ty_buf_release(&player->unsent);
        ty_frame_reader_release(&player->reader);
    }
    close(crowd->epoll);
    ty_buf_release(&crowd->output);
    free(crowd->players);
}
