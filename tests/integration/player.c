#include "tests/integration/player.h"

#include "tests/integration/router.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <poll.h>

enum {
    PLAYERS = 1024,
};

static ty_player *players;

static void release(void *data)
{
    ty_player *player = data;
    players = player->next; /* the latest goes first */
    ty_client_destroy(player->client);
    free(player->replies);
    free(player->pushes);
    free(player);
}

ty_player *ty_player_create(const ty_client_desc *desc)
{
    ty_client_desc in_json = *desc;
    in_json.json = true;
    in_json.timeout_ms = desc->timeout_ms ? desc->timeout_ms : TY_PATIENCE_MS;
    in_json.ca_file = desc->ca_file ? desc->ca_file : ty_cluster_ca_file();
    players = ty_heap_copy(&(ty_player){.client = ty_client_create(&in_json), .next = players}, sizeof(ty_player));
    ty_test_defer(release, players);
    return players;
}

ty_player *ty_player_connect(ty_cluster *cluster, const char *gateway)
{
    return ty_player_create(&(ty_client_desc){.gateways = ty_cluster_address(cluster, gateway)});
}

ty_player *ty_player_guest(ty_player *player)
{
    TY_EXPECT_OK(ty_player_call(player, "account.Guest", "{}"));
    return player;
}

ty_player *ty_player_enter(ty_player *player, const char *role_name)
{
    TY_EXPECT_OK(ty_player_call(player, "role.Create", "{'name': '%s'}", role_name));
    TY_EXPECT_OK(ty_player_call(player, "role.Enter", "{'role': '%" PRIu64 "'}", player->role));
    return player;
}

ty_player *ty_player_join(ty_cluster *cluster, const char *role_name)
{
    return ty_player_enter(ty_player_guest(ty_player_connect(cluster, NULL)), role_name);
}

void ty_player_close(ty_player *player)
{
    ty_client_destroy(player->client);
    player->client = NULL;
}

/* They are turned to a socket that is connected elsewhere, and so refuses them. */
void ty_players_refuse_udp(uint16_t port)
{
    struct sockaddr_in deaf;
    ck_assert_int_eq(getsockname(ty_udp_socket("127.0.0.1", port), (struct sockaddr *)&deaf, &(socklen_t){sizeof deaf}),
                     0);
    for (const ty_player *player = players; player; player = player->next) {
        int fd = player->client ? (int)ty_client_get_interest(player->client).socket : -1, type = 0;
        struct sockaddr_in peer = {0};
        if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 && type == SOCK_DGRAM &&
            getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 && ntohs(peer.sin_port) == port)
            ck_assert_int_eq(connect(fd, (struct sockaddr *)&deaf, sizeof deaf), 0);
    }
}

/* Events */

/* Room for one more. It doubles at each power of two. */
static ty_answer *append(ty_answer **answers, size_t *count)
{
    if ((*count & (*count - 1)) == 0)
        *answers = ty_heap_resize(*answers, TY_MAX(2 * *count, 1), sizeof **answers);
    return &(*answers)[(*count)++];
}

static ty_answer read_answer(ty_player *player, const ty_client_event *event)
{
    return (ty_answer){.name = ty_test_format("%s", event->name),
                       .status = event->status,
                       .text = ty_test_format("%s", event->text),
                       .body = event->size_bytes ? ty_json_parse(event->body, event->size_bytes) : NULL,
                       .sender = event->sender,
                       .order = player->arrivals++};
}

static void learn(ty_player *player, const ty_answer *reply)
{
    if (reply->status != TY_OK)
        return;
    if (strncmp(reply->name, "account.", strlen("account.")) == 0 && strcmp(reply->name, "account.Claim") != 0) {
        player->user = ty_json_number(reply->body, "user");
        player->token = ty_json_text(reply->body, "token");
        player->key = ty_json_text(reply->body, "key");
    } else if (strcmp(reply->name, "role.Create") == 0) {
        player->role = ty_json_number(reply->body, "role");
    } else if (strcmp(reply->name, "role.Enter") == 0) {
        player->entity = (uint32_t)ty_json_number(reply->body, "entity");
    }
}

static void handle(ty_player *player, const ty_client_event *event)
{
    player->opened += event->kind == TY_CLIENT_OPENED;
    player->interrupted += event->kind == TY_CLIENT_INTERRUPTED;
    player->back += event->kind == TY_CLIENT_BACK;
    player->logged_out += event->kind == TY_CLIENT_LOGGED_OUT;
    if (event->kind == TY_CLIENT_REPLY) {
        ck_assert_msg(!ty_player_is_answered(player, event->tag), "%s was answered twice", event->name);
        player->replies[event->tag] = read_answer(player, event);
        learn(player, &player->replies[event->tag]);
    } else if (event->kind == TY_CLIENT_PUSH) {
        *append(&player->pushes, &player->push_count) = read_answer(player, event);
    } else if (event->kind == TY_CLIENT_ENDED) {
        player->ended = true;
        player->end_status = event->status;
        player->kick_reason = event->kick_reason;
    }
}

void ty_players_poll(int timeout_ms)
{
    struct pollfd watched[PLAYERS];
    nfds_t count = 0;
    for (ty_player *player = players; player; player = player->next) {
        if (!player->client || player->asleep)
            continue;
        for (ty_client_event event; ty_client_poll(player->client, &event); timeout_ms = 0)
            handle(player, &event);
        ty_client_interest interest = ty_client_get_interest(player->client);
        if (count < PLAYERS)
            watched[count++] = (struct pollfd){(int)interest.socket, interest.write ? POLLIN | POLLOUT : POLLIN};
    }
    poll(watched, count, timeout_ms);
}

/* Requests and pushes */

static size_t queue(ty_player *player, const char *name, const char *body)
{
    size_t ticket = player->request_count;
    *append(&player->replies, &player->request_count) = (ty_answer){.name = name, .status = TY_PENDING};
    ty_client_request request = {.name = name, .json = true, .body = body, .size_bytes = strlen(body), .tag = ticket};
    ty_status status = ty_client_send(player->client, &request);
    ck_assert_msg(status == TY_OK, "cannot send %s: %s", name, ty_status_name(status));
    return ticket;
}

size_t ty_player_send(ty_player *player, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *body = ty_json_format_va(format, arguments);
    va_end(arguments);
    return queue(player, name, body);
}

bool ty_player_is_answered(const ty_player *player, size_t ticket)
{
    return player->replies[ticket].status != TY_PENDING;
}

ty_answer ty_player_reply(ty_player *player, size_t ticket)
{
    TY_AWAIT_MSG(ty_player_is_answered(player, ticket), "%s was never answered", player->replies[ticket].name);
    return player->replies[ticket];
}

ty_answer ty_player_call(ty_player *player, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *body = ty_json_format_va(format, arguments);
    va_end(arguments);
    return ty_player_reply(player, queue(player, name, body));
}

size_t ty_player_seen(const ty_player *player, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < player->push_count; i++)
        count += strcmp(player->pushes[i].name, name) == 0;
    return count;
}

ty_answer ty_player_push(ty_player *player, const char *name, size_t index)
{
    TY_AWAIT_MSG(ty_player_seen(player, name) > index, "push %zu of %s never came", index, name);
    const ty_answer *push = player->pushes;
    while (strcmp(push->name, name) != 0 || index-- > 0)
        push++;
    return *push;
}
