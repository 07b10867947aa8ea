/* The library behind tyr/test.h. It holds the real runtime, world and login. Its own definitions of the clock, alarms,
 * workers, the store and Redis come first in the link, and so stand in for theirs.
 *
 *   players.c    the public functions that both kinds of game have
 *   cluster.c    a game that `tyr up` runs
 *   inside.c     a game in this process: its services, and time
 *   gateway.c    what a gateway would do for it
 *   clock.c, directory.c, memory_store.c   the stand-ins
 *   stored.c     looking into the store
 */
#ifndef TY_HARNESS_H
#define TY_HARNESS_H

#include "runtime/backend.h"

#define TY_TEST_LIBRARY
#include <tyr/test.h>

typedef struct heard {
    const char *name;
    ty_bytes body;
    struct heard *next;
} heard;

struct ty_test_player {
    uint64_t user, role;
    bool answered;
    ty_status status;
    const char *refusal;
    ty_bytes reply;
    const char *reply_type; /* NULL in a cluster, whose clients are not told */
    heard *pushes, **last_push;
    struct ty_client *client; /* in a cluster */
    struct session *session;  /* inside */
    ty_test_player *next;
};

typedef struct game_ops {
    void (*start)(const ty_test_desc *desc);
    void (*join)(ty_test_player *player, const char *name);
    void (*enter)(ty_test_player *player);
    void (*leave)(ty_test_player *player);
    void (*send)(ty_test_player *player, const ProtobufCMessage *request); /* returns once it is answered */
    bool (*await_push)(uint64_t *waited_ms);                               /* false: none will come */
    void (*kill)(const char *process);
} game_ops;

extern const game_ops inside_ops, cluster_ops;

/* players.c */
extern ty_arena test_memory;
extern ty_test_player *test_players;
_Noreturn void test_abort(const char *format, ...) TY_PRINTF(1, 2);
void test_require_inside(const char *function);
void player_take_reply(ty_test_player *player, ty_status status, const char *refusal, ty_bytes body);
void player_take_push(ty_test_player *player, const char *name, ty_bytes body);

/* The process's own, and then the test's settings. */
char **test_environment(const ty_test_desc *desc);

/* inside.c. The world is the first. */
typedef struct service {
    ty_backend backend;
    ty_actor *actor;
    ty_link link;
    ty_peer peer;
    struct service *next;
} service;

extern service *services;

/* Runs all that is ready, without moving the clock. */
void inside_settle(void);

/* Moves the clock from one alarm to the next until `*flag` is set. */
void inside_await(const bool *flag, const char *what);

/* gateway.c */
void gateway_link(service *linked);
void gateway_join(ty_test_player *player, const char *name);
void gateway_enter(ty_test_player *player);
void gateway_leave(ty_test_player *player);
void gateway_send(ty_test_player *player, const ProtobufCMessage *request);

/* clock.c */
void clock_start(uint64_t start_ms);
void clock_advance(uint64_t duration_ms);

/* Until the next alarm, or UINT64_MAX. */
uint64_t clock_quiet_ms(void);
bool clock_ring_one(void);

/* memory_store.c */
void memory_store_put(const char *key, const ProtobufCMessage *value);
ty_stored memory_store_look(const char *key);

#endif
