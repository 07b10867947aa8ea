/* One connection to Redis, on one loop. It resolves, connects, logs in, times out, reconnects and follows a failover by
 * itself.
 *
 * Tyr speaks to Redis only through Lua scripts, each of which gets the prefix of all keys as KEYS[1]. Numbers travel
 * as text, because Lua's are doubles. */
#ifndef TY_CLUSTER_REDIS_H
#define TY_CLUSTER_REDIS_H

#include "base/error.h"
#include "cluster/redis_url.h"
#include "cluster/resp.h"
#include "net/loop.h"

typedef struct ty_redis ty_redis;

typedef struct ty_redis_desc {
    const char *url;
    uint32_t timeout_ms;
    bool quiet;                /* its comings and goings are not logged: another connection's are */
    void (*ready)(void *data); /* after each connect. Optional */
    void *data;
    const ty_redis_url *parsed; /* in place of `url`, for one server. Its texts outlive the connection */
} ty_redis_desc;

/* `url` has been checked with the settings. */
ty_redis *ty_redis_create(ty_loop *loop, const ty_redis_desc *desc);

/* Every call that is under way ends first, with an error. */
void ty_redis_destroy(ty_redis *redis);

bool ty_redis_is_ready(const ty_redis *redis);

/* Why the last attempt to connect has failed. NULL while it is ready, and before the first has ended. */
const char *ty_redis_problem(const ty_redis *redis);

/* Of every key and channel, with its colon. */
const char *ty_redis_prefix(const ty_redis *redis);

/* -1 unless it is ready. */
int ty_redis_descriptor(const ty_redis *redis);
void ty_redis_reconnect(ty_redis *redis);

/* From `ready`, on a connection that is used for nothing else: its descriptor, for one command whose reply the caller
 * reads itself, on any thread. Until then it still reconnects, and `ready` runs again. */
int ty_redis_lend(ty_redis *redis);

/* Appends the whole command that runs the script `source`, for a caller that writes to the descriptor itself. */
void ty_args_write_eval(const ty_redis *redis, const ty_args *args, const char *source, ty_buf *out);

/* Exactly one of `reply` and `error` is set. The error is TY_UNAVAILABLE if the command was not sent or was refused,
 * and TY_OUTCOME_UNKNOWN if the connection was lost. It runs once, and never inside the call that asked for it. */
typedef void (*ty_redis_fn)(const redisReply *reply, const ty_error *error, void *data);

/* These release `args`. Commands run in the order sent. `done` may be NULL. `source` is a constant. */
void ty_redis_run_take(ty_redis *redis, const char *source, ty_args *args, ty_redis_fn done, void *data);
void ty_redis_command_take(ty_redis *redis, ty_args *args, ty_redis_fn done, void *data);

/* `message` is NULL once the channel is subscribed to. It is borrowed, and has a NUL behind it. */
typedef void (*ty_heard_fn)(const char *channel, const char *message, size_t size_bytes, void *data);

/* On a connection that is ready, and used for nothing else. All its channels share `heard`, and end with a disconnect.
 * The first one must stay: hiredis takes a connection with no channel left for an ordinary one. */
void ty_redis_subscribe(ty_redis *redis, const char *channel, ty_heard_fn heard);
void ty_redis_unsubscribe(ty_redis *redis, const char *channel);

/* Logs a warning for each setting with which this Redis may lose what it has confirmed. */
void ty_redis_check_durability(ty_redis *redis);

#endif
