/* Stands in for the connection to Redis, and keeps the contracts of cluster/redis.h. */
#include "tests/sim/sim.h"

#include <stdio.h>

enum {
    FIRST_RETRY_MS = 20,
    LONGEST_RETRY_MS = 250,
    PUBLISHED = -1, /* the type of a reply that nothing has asked for */
};

typedef struct call {
    ty_redis_fn done;
    void *data;
    STAILQ_ENTRY(call) in_queue;
} call;

STAILQ_HEAD(calls, call);

struct ty_redis {
    ty_loop *loop;
    ty_redis_desc desc;
    end *connection; /* NULL between attempts */
    bool ready;
    unsigned attempts;
    struct calls unanswered, unsent;
    ty_alarm retry, timeout;
    ty_chore refuse_unsent;
    ty_heard_fn heard;
};

redisReply *redis_parse(const uint8_t **at, ty_arena *arena)
{
    redisReply *value = ty_arena_zeroed(arena, 1, sizeof *value);
    uint8_t kind = *(*at)++;
    size_t number = 0;
    for (; **at != '\r'; ++*at)
        number = 10 * number + (**at - '0');
    *at += 2;
    if (kind == ':') {
        *value = (redisReply){.type = REDIS_REPLY_INTEGER, .integer = (long long)number};
    } else if (kind == '$') {
        *value = (redisReply){.type = REDIS_REPLY_STRING, .str = ty_arena_copy(arena, *at, number), .len = number};
        *at += number + 2;
    } else if (kind == '_') {
        value->type = REDIS_REPLY_NIL;
    } else {
        value->type = kind == '>' ? PUBLISHED : REDIS_REPLY_ARRAY;
        value->element = ty_arena_zeroed(arena, number + 1, sizeof(redisReply *));
        while (value->elements < number)
            value->element[value->elements++] = redis_parse(at, arena);
    }
    return value;
}

static void answer_first(struct calls *queue, const redisReply *reply, const ty_error *error)
{
    call *first = STAILQ_FIRST(queue);
    STAILQ_REMOVE_HEAD(queue, in_queue);
    if (first->done)
        first->done(reply, error, first->data);
    free(first);
}

static void refuse_unsent(ty_chore *chore)
{
    static const ty_error away = {TY_UNAVAILABLE, "Redis is away"};
    struct calls *unsent = &TY_OWNER(chore, ty_redis, refuse_unsent)->unsent;
    while (!STAILQ_EMPTY(unsent))
        answer_first(unsent, NULL, &away);
}

void ty_redis_reconnect(ty_redis *redis)
{
    static const ty_error lost = {TY_OUTCOME_UNKNOWN, "the connection to Redis was lost"};
    if (!redis->connection)
        return;
    end_close(redis->connection);
    redis->connection = NULL;
    redis->ready = false;
    redis->attempts++;
    ty_alarm_cancel(&redis->timeout);
    ty_alarm_set(&redis->retry, TY_MIN(FIRST_RETRY_MS * redis->attempts, LONGEST_RETRY_MS));
    while (!STAILQ_EMPTY(&redis->unanswered))
        answer_first(&redis->unanswered, NULL, &lost);
}

static void time_out(ty_alarm *alarm)
{
    ty_redis_reconnect(TY_OWNER(alarm, ty_redis, timeout));
}

static void on_received(end *at, const uint8_t *bytes, size_t size_bytes)
{
    ty_redis *redis = at->data;
    if (!size_bytes) {
        ty_redis_reconnect(redis);
        return;
    }
    ty_arena arena = {0};
    const redisReply *reply = redis_parse(&bytes, &arena);
    if (reply->type == PUBLISHED) {
        redis->heard(reply->element[0]->str, reply->element[1]->str, reply->element[1]->len, redis->desc.data);
    } else {
        if (STAILQ_NEXT(STAILQ_FIRST(&redis->unanswered), in_queue))
            ty_alarm_set(&redis->timeout, redis->desc.timeout_ms);
        else
            ty_alarm_cancel(&redis->timeout);
        answer_first(&redis->unanswered, reply, NULL);
    }
    ty_arena_release(&arena);
}

static void send_take(ty_redis *redis, uint8_t what, ty_args *args)
{
    ty_buf_append(&args->encoded, &what, 1);
    end_send(redis->connection, ty_buf_bytes(&args->encoded), ty_buf_size(&args->encoded));
    ty_buf_release(&args->encoded);
}

static void enqueue(struct calls *queue, ty_redis_fn done, void *data)
{
    call *added = ty_heap_copy(&(call){done, data}, sizeof *added);
    STAILQ_INSERT_TAIL(queue, added, in_queue);
}

static void ask_take(ty_redis *redis, uint8_t what, ty_args *args, ty_redis_fn done, void *data)
{
    if (STAILQ_EMPTY(&redis->unanswered))
        ty_alarm_set(&redis->timeout, redis->desc.timeout_ms);
    enqueue(&redis->unanswered, done, data);
    send_take(redis, what, args);
}

void ty_redis_run_take(ty_redis *redis, const char *source, ty_args *args, ty_redis_fn done, void *data)
{
    if (redis->ready) {
        ask_take(redis, server_number_script(source), args, done, data);
        return;
    }
    ty_buf_release(&args->encoded);
    enqueue(&redis->unsent, done, data);
    ty_chore_this_turn(redis->loop, &redis->refuse_unsent);
}

static void on_pong(const redisReply *reply, const ty_error *error, void *data)
{
    (void)error;
    ty_redis *redis = data;
    if (!reply)
        return;
    redis->ready = true;
    redis->attempts = 0;
    if (redis->desc.ready)
        redis->desc.ready(redis->desc.data);
}

static void dial(ty_alarm *alarm)
{
    ty_redis *redis = TY_OWNER(alarm, ty_redis, retry);
    redis->connection = server_connect(redis->loop);
    redis->connection->received = on_received;
    redis->connection->data = redis;
    ask_take(redis, SERVER_PING, &(ty_args){0}, on_pong, redis);
}

ty_redis *ty_redis_create(ty_loop *loop, const ty_redis_desc *desc)
{
    ty_redis *redis = TY_NEW(ty_redis);
    redis->loop = loop;
    redis->desc = *desc;
    STAILQ_INIT(&redis->unanswered);
    STAILQ_INIT(&redis->unsent);
    redis->refuse_unsent.run = refuse_unsent;
    ty_alarm_init(&redis->timeout, loop, time_out);
    ty_alarm_init(&redis->retry, loop, dial);
    ty_alarm_set(&redis->retry, 0);
    return redis;
}

bool ty_redis_is_ready(const ty_redis *redis)
{
    return redis->ready;
}

void ty_redis_subscribe(ty_redis *redis, const char *channel, ty_heard_fn heard)
{
    redis->heard = heard;
    ty_args args = {0};
    ty_args_text(&args, channel);
    send_take(redis, SERVER_SUBSCRIBE, &args);
}

/* There are no descriptors, and so no reports of faults, and Redis has no settings. */

int ty_redis_descriptor(const ty_redis *redis)
{
    (void)redis;
    return -1;
}

int ty_redis_lend(ty_redis *redis)
{
    return ty_redis_descriptor(redis);
}

void ty_args_write_eval(const ty_redis *redis, const ty_args *args, const char *source, ty_buf *out)
{
    (void)redis;
    (void)args;
    (void)source;
    (void)out;
}

void ty_redis_check_durability(ty_redis *redis)
{
    (void)redis;
}
