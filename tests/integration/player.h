/* A player on the C client library, with calls that block and bodies in JSON.
 *
 *     ty_player *ann = ty_player_join(cluster, "Ann");
 *     json_t *reply = TY_EXPECT_OK(ty_player_call(ann, "echo.Echo", "{'text': '%s'}", "hello"));
 *
 * Whenever the test waits, for anything, every player is polled, and so pings and resumes. */
#ifndef TY_TESTS_PLAYER_H
#define TY_TESTS_PLAYER_H

#include "tests/integration/answer.h"
#include "tests/integration/cluster.h"

#include <tyr/client.h>

typedef struct ty_player {
    ty_client *client; /* NULL once closed */
    bool asleep;       /* set it, and the player is not polled */

    /* From the latest replies to a login, `role.Create` and `role.Enter`. */
    uint64_t user, role;
    const char *token, *key;
    uint32_t entity;

    unsigned opened, interrupted, back, logged_out; /* how many of each event came */
    bool ended;
    ty_status end_status;
    int kick_reason;

    ty_answer *replies, *pushes; /* by ticket, with TY_PENDING until it comes; by arrival */
    size_t request_count, push_count, arrivals;
    struct ty_player *next;
} ty_player;

/* Pushes come as JSON, whatever `desc` says. By default it trusts the certificate of the test's clusters, and waits
 * for a gateway as long as a test does. */
ty_player *ty_player_create(const ty_client_desc *desc);

/* Not logged in, at one gateway or, for NULL, at the first that answers. */
ty_player *ty_player_connect(ty_cluster *cluster, const char *gateway);

/* Logs in as a new guest. Returns `player`, as does the next. */
ty_player *ty_player_guest(ty_player *player);

/* Creates the role of that name, if it is new, and enters the world. */
ty_player *ty_player_enter(ty_player *player, const char *role_name);

/* The three above in one, at any gateway. */
ty_player *ty_player_join(ty_cluster *cluster, const char *role_name);

/* Drops the connection without a word. */
void ty_player_close(ty_player *player);

/* Queues a request, which leaves with the next wait or ty_players_poll, and returns its ticket. */
size_t ty_player_send(ty_player *player, const char *name, const char *format, ...) TY_PRINTF(3, 4);
bool ty_player_is_answered(const ty_player *player, size_t ticket);
ty_answer ty_player_reply(ty_player *player, size_t ticket);
ty_answer ty_player_call(ty_player *player, const char *name, const char *format, ...) TY_PRINTF(3, 4);

/* How many pushes of that name have come. */
size_t ty_player_seen(const ty_player *player, const char *name);

/* Waits for the push at `index` among those of that name, from 0. */
ty_answer ty_player_push(ty_player *player, const char *name, size_t index);

/* For cluster.c. The next datagram of each player to that port fails, as it does while nothing listens there. */
void ty_players_refuse_udp(uint16_t port);

/* Polls every player that is awake. If none has anything new, waits up to `timeout_ms` for that. */
void ty_players_poll(int timeout_ms);

#endif
