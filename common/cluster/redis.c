#include "cluster/redis.h"

#include "base/log.h"
#include "base/memory.h"
#include "cluster/sentinels.h"
#include "net/resolver.h"

#include <hiredis/adapters/libevent.h>
#include <hiredis/async.h>
#include <sodium.h>
#include <stdio.h>

#define REFUSAL "Redis says: "

enum {
    FIRST_RETRY_MS = 20,
    LONGEST_RETRY_MS = 250,
    CHECKS_IN_TIMEOUT = 4,
    SCRIPTS = 16,
};

typedef struct call {
    ty_redis *redis;
    ty_redis_fn done;
    void *data;
    STAILQ_ENTRY(call) in_unsent;
} call;

typedef struct script {
    const char *source;
    char sha[41]; /* empty until this connection has loaded it */
} script;

struct ty_redis {
    ty_loop *loop;
    ty_redis_desc desc;
    ty_arena arena;
    ty_redis_url url;
    ty_follower follower; /* if the URL names Sentinels */
    ty_master server;     /* of this attempt */
    ty_resolver resolver;
    unsigned attempts;
    redisAsyncContext *context;
    bool ready, refused, ending;
    char problem[256]; /* empty until an attempt fails, and while it is ready */
    size_t unanswered;
    unsigned silent_checks;
    ty_alarm retry, check;
    STAILQ_HEAD(, call) unsent;
    ty_chore refuse_unsent;
    script scripts[SCRIPTS];
    ty_heard_fn heard;
    struct event *lent; /* watches a connection that hiredis no longer reads */
};

void ty_args_write_eval(const ty_redis *redis, const ty_args *args, const char *source, ty_buf *out)
{
    ty_resp_write_command(out, (const char *[]){"EVAL", source, "1", redis->url.prefix}, 4, args);
}

/* The connection. */

/* hiredis frees the context by itself after a failure, so this only forgets it. */
static void lose(ty_redis *redis, const char *why)
{
    redis->context = NULL;
    redis->ready = false;
    if (redis->lent)
        event_free(redis->lent);
    redis->lent = NULL;
    memset(redis->scripts, 0, sizeof redis->scripts);
    if (redis->ending)
        return;
    if (!*redis->problem && !redis->desc.quiet && redis->server.port)
        TY_WARN("Redis at %s port %d is away: %s", redis->server.host, redis->server.port, why);
    else if (!*redis->problem && !redis->desc.quiet)
        TY_WARN("the Redis master %s is away: %s", redis->url.master, why);
    snprintf(redis->problem, sizeof redis->problem, "%s", why);
    redis->attempts++;
    ty_alarm_set(&redis->retry, TY_MIN(FIRST_RETRY_MS * (uint64_t)redis->attempts, LONGEST_RETRY_MS));
}

static void drop(ty_redis *redis, const char *why)
{
    redisAsyncContext *context = redis->context;
    if (!context)
        return;
    context->data = NULL;
    lose(redis, why);
    redisAsyncFree(context);
}

void ty_redis_reconnect(ty_redis *redis)
{
    drop(redis, "it is to be connected anew");
}

static void on_connection_event(const redisAsyncContext *context, int status)
{
    if (status != REDIS_OK && context->data)
        lose(context->data, context->errstr);
}

static void on_reply(redisAsyncContext *context, void *answer, void *data)
{
    call *answered = data;
    ty_redis *redis = answered->redis;
    const redisReply *reply = answer;
    redis->unanswered--;
    redis->silent_checks = 0;
    ty_error error;
    if (!reply) {
        if (context == redis->context)
            redis->ready = false; /* hiredis ends the calls before it tells of the disconnect */
        ty_fail(&error, TY_OUTCOME_UNKNOWN, "the connection to Redis was lost");
    } else if (reply->type == REDIS_REPLY_ERROR) {
        ty_fail(&error, TY_UNAVAILABLE, REFUSAL "%s", reply->str);
        if (strncmp(reply->str, "NOSCRIPT", 8) == 0 || strncmp(reply->str, "READONLY", 8) == 0)
            drop(redis, reply->str);
        reply = NULL;
    }
    if (answered->done)
        answered->done(reply, reply ? NULL : &error, answered->data);
    free(answered);
}

static void refuse_unsent(ty_chore *chore)
{
    ty_redis *redis = TY_OWNER(chore, ty_redis, refuse_unsent);
    call *unsent;
    while ((unsent = STAILQ_FIRST(&redis->unsent))) {
        STAILQ_REMOVE_HEAD(&redis->unsent, in_unsent);
        if (unsent->done)
            unsent->done(NULL, &(ty_error){TY_UNAVAILABLE, "Redis is away"}, unsent->data);
        free(unsent);
    }
}

static void send_words(ty_redis *redis, bool may, const char *const *words, size_t count, ty_args *args, call asked)
{
    call *pending = ty_heap_copy(&asked, sizeof asked);
    pending->redis = redis;
    ty_buf command = {0};
    if (may)
        ty_resp_write_command(&command, words, count, args);
    if (may && redisAsyncFormattedCommand(redis->context, on_reply, pending, (const char *)ty_buf_bytes(&command),
                                          ty_buf_size(&command)) == REDIS_OK) {
        redis->unanswered++;
        if (!ty_alarm_is_set(&redis->check))
            ty_alarm_set(&redis->check, redis->desc.timeout_ms / CHECKS_IN_TIMEOUT);
    } else {
        STAILQ_INSERT_TAIL(&redis->unsent, pending, in_unsent);
        ty_chore_this_turn(redis->loop, &redis->refuse_unsent);
    }
    ty_buf_release(&command);
    ty_buf_release(&args->encoded);
    args->count = 0;
}

static void check_for_silence(ty_alarm *alarm)
{
    ty_redis *redis = TY_OWNER(alarm, ty_redis, check);
    if (!redis->unanswered)
        return;
    if (++redis->silent_checks > CHECKS_IN_TIMEOUT)
        drop(redis, "it does not answer");
    else
        ty_alarm_set(alarm, redis->desc.timeout_ms / CHECKS_IN_TIMEOUT);
}

/* Unlike an outage this does not pass, so it is logged even if something else went wrong before. */
static void turned_away(ty_redis *redis, const char *why)
{
    if (!redis->refused)
        *redis->problem = '\0';
    redis->refused = true;
    if (redis->context)
        drop(redis, why);
    else
        lose(redis, why);
}

/* Only the reply's first word is shown, since some errors repeat the arguments of their command. */
static void on_authenticated(const redisReply *reply, const ty_error *error, void *redis)
{
    if (reply || error->status != TY_UNAVAILABLE)
        return;
    const char *code = error->message + strlen(REFUSAL);
    char why[96];
    snprintf(why, sizeof why, "it refuses the user or the password (%.*s)", (int)strcspn(code, " "), code);
    turned_away(redis, why);
}

static void on_role(const redisReply *reply, const ty_error *error, void *redis)
{
    if (reply && (!ty_reply_at(reply, 0)->str || strcmp(ty_reply_at(reply, 0)->str, "master") != 0))
        drop(redis, "it is not a master");
    else if (!reply && error->status == TY_UNAVAILABLE)
        turned_away(redis, error->message);
}

/* While Redis loads its data the port is open, but PING is refused. */
static void on_pong(const redisReply *reply, const ty_error *error, void *data)
{
    ty_redis *redis = data;
    if (!reply) {
        if (strstr(error->message, REFUSAL "NOAUTH") || strstr(error->message, REFUSAL "NOPERM"))
            turned_away(redis, error->message);
        else if (error->status == TY_UNAVAILABLE)
            drop(redis, error->message);
        return;
    }
    if (*redis->problem && !redis->desc.quiet)
        TY_INFO("Redis at %s port %d answers", redis->server.host, redis->server.port);
    redis->ready = true;
    redis->refused = false;
    *redis->problem = '\0';
    redis->attempts = 0;
    if (redis->desc.ready)
        redis->desc.ready(redis->desc.data);
}

static void greet(ty_redis *redis, const char *password)
{
    ty_args login = {0};
    if (redis->url.login.user)
        ty_args_text(&login, redis->url.login.user);
    if (*password) {
        ty_args_text(&login, password);
        send_words(redis, true, (const char *[]){"AUTH"}, 1, &login, (call){.done = on_authenticated, .data = redis});
    }
    if (redis->url.master)
        send_words(redis, true, (const char *[]){"ROLE"}, 1, &(ty_args){0}, (call){.done = on_role, .data = redis});
    send_words(redis, true, (const char *[]){"PING"}, 1, &(ty_args){0}, (call){.done = on_pong, .data = redis});
}

static bool connect_to(ty_redis *redis, const char *address)
{
    redisAsyncContext *context = redisAsyncConnect(address, redis->server.port);
    TY_ASSERT(context);
    if (context->err) {
        lose(redis, context->errstr);
        redisAsyncFree(context);
        return false;
    }
    redis->context = context;
    context->data = redis;
    redisEnableKeepAlive(&context->c);
    redisLibeventAttach(context, redis->loop->base);
    redisAsyncSetConnectCallback(context, on_connection_event);
    redisAsyncSetDisconnectCallback(context, on_connection_event);
    return true;
}

static void on_resolved(ty_resolver *resolver, const char *address, const char *problem)
{
    ty_redis *redis = TY_OWNER(resolver, ty_redis, resolver);
    char password[TY_PASSWORD_BYTES];
    ty_error error;
    if (!address)
        lose(redis, problem);
    else if (ty_redis_password(&redis->url.login, password, &error) != TY_OK)
        turned_away(redis, error.message);
    else if (connect_to(redis, address))
        greet(redis, password);
    sodium_memzero(password, sizeof password);
}

static void dial(ty_alarm *alarm)
{
    ty_redis *redis = TY_OWNER(alarm, ty_redis, retry);
    const char *problem = NULL;
    const ty_master *master = redis->url.master ? ty_sentinels_master(&redis->follower, &problem) : &redis->server;
    if (master) {
        redis->server = *master;
        ty_resolver_start(&redis->resolver, redis->server.host, redis->attempts);
    } else if (problem) {
        lose(redis, problem);
    } else {
        ty_alarm_set(alarm, FIRST_RETRY_MS);
    }
}

/* An old master takes writes until a Sentinel reaches it, which may be never, and all of them are lost. */
static void on_master_named(ty_follower *follower, const ty_master *master)
{
    ty_redis *redis = TY_OWNER(follower, ty_redis, follower);
    if (master->epoch < redis->server.epoch)
        return;
    if (master->port == redis->server.port && strcmp(master->host, redis->server.host) == 0)
        redis->server.epoch = master->epoch;
    else
        drop(redis, "the Sentinels name another master");
}

ty_redis *ty_redis_create(ty_loop *loop, const ty_redis_desc *desc)
{
    ty_redis *redis = TY_NEW(ty_redis);
    redis->loop = loop;
    redis->desc = *desc;
    if (desc->parsed)
        redis->url = *desc->parsed;
    else
        TY_ASSERT(ty_redis_url_parse(desc->url, &redis->arena, &redis->url, &(ty_error){0}) == TY_OK);
    if (redis->url.master) {
        redis->follower.heard = on_master_named;
        ty_sentinels_follow(&redis->follower, loop, desc->url, desc->timeout_ms);
    } else {
        snprintf(redis->server.host, sizeof redis->server.host, "%s", redis->url.hosts->name);
        redis->server.port = redis->url.hosts->port;
    }
    redis->resolver = (ty_resolver){loop, on_resolved};
    STAILQ_INIT(&redis->unsent);
    redis->refuse_unsent.run = refuse_unsent;
    ty_alarm_init(&redis->check, loop, check_for_silence);
    ty_alarm_init(&redis->retry, loop, dial);
    ty_alarm_set(&redis->retry, 0);
    return redis;
}

void ty_redis_destroy(ty_redis *redis)
{
    if (!redis)
        return;
    redis->ending = true;
    drop(redis, "");
    refuse_unsent(&redis->refuse_unsent);
    ty_chore_cancel(&redis->refuse_unsent);
    ty_alarm_cancel(&redis->retry);
    ty_alarm_cancel(&redis->check);
    ty_resolver_release(&redis->resolver);
    if (redis->url.master)
        ty_sentinels_leave(&redis->follower);
    ty_arena_release(&redis->arena);
    free(redis);
}

bool ty_redis_is_ready(const ty_redis *redis)
{
    return redis->ready;
}

const char *ty_redis_problem(const ty_redis *redis)
{
    return *redis->problem ? redis->problem : NULL;
}

const char *ty_redis_prefix(const ty_redis *redis)
{
    return redis->url.prefix;
}

int ty_redis_descriptor(const ty_redis *redis)
{
    return redis->ready ? redis->context->c.fd : -1;
}

static void on_lent_readable(evutil_socket_t fd, short what, void *redis)
{
    (void)what;
    if (recv(fd, &(char){0}, 1, MSG_PEEK) <= 0)
        drop(redis, "it closed the connection");
}

/* hiredis aborts on a reply that it has not asked for. */
int ty_redis_lend(ty_redis *redis)
{
    redisAsyncContext *context = redis->context;
    context->ev.delRead(context->ev.data);
    redis->lent = event_new(redis->loop->base, context->c.fd, EV_READ, on_lent_readable, redis);
    TY_ASSERT(redis->lent);
    event_add(redis->lent, NULL);
    return context->c.fd;
}

/* Commands. */

void ty_redis_command_take(ty_redis *redis, ty_args *args, ty_redis_fn done, void *data)
{
    send_words(redis, redis->ready, NULL, 0, args, (call){.done = done, .data = data});
}

static void on_script_loaded(const redisReply *reply, const ty_error *error, void *data)
{
    (void)error;
    script *loaded = data;
    if (reply && reply->type == REDIS_REPLY_STRING && reply->len == sizeof loaded->sha - 1)
        memcpy(loaded->sha, reply->str, sizeof loaded->sha);
}

/* A script goes as text until this connection knows its hash, so that no command is ever retried out of order. */
void ty_redis_run_take(ty_redis *redis, const char *source, ty_args *args, ty_redis_fn done, void *data)
{
    script *known = redis->scripts;
    while (known->source && known->source != source)
        TY_ASSERT(++known < redis->scripts + SCRIPTS);
    if (!known->source && redis->ready) {
        known->source = source;
        send_words(redis, true, (const char *[]){"SCRIPT", "LOAD", source}, 3, &(ty_args){0},
                   (call){.done = on_script_loaded, .data = known});
    }
    bool loaded = known->sha[0] != '\0';
    const char *words[] = {loaded ? "EVALSHA" : "EVAL", loaded ? known->sha : source, "1", redis->url.prefix};
    send_words(redis, redis->ready, words, TY_COUNT(words), args, (call){.done = done, .data = data});
}

static void on_published(redisAsyncContext *context, void *answer, void *data)
{
    (void)context;
    ty_redis *redis = data;
    if (!answer)
        return;
    const redisReply *kind = ty_reply_at(answer, 0), *channel = ty_reply_at(answer, 1), *said = ty_reply_at(answer, 2);
    if (channel->type == REDIS_REPLY_STRING && strcmp(kind->str, "unsubscribe") != 0)
        redis->heard(channel->str + strlen(redis->url.prefix), said->str, said->len, redis->desc.data);
}

void ty_redis_subscribe(ty_redis *redis, const char *channel, ty_heard_fn heard)
{
    redis->heard = heard;
    redisAsyncCommand(redis->context, on_published, redis, "SUBSCRIBE %s%s", redis->url.prefix, channel);
}

void ty_redis_unsubscribe(ty_redis *redis, const char *channel)
{
    redisAsyncCommand(redis->context, NULL, NULL, "UNSUBSCRIBE %s%s", redis->url.prefix, channel);
}

static const struct {
    const char *name, *safe, *risk;
} durable_settings[] = {
    {"appendonly", "yes", "a restart of Redis loses accounts and items"},
    {"appendfsync", "always", "a power cut loses confirmed commits"},
    {"no-appendfsync-on-rewrite", "no", "a power cut during a rewrite loses confirmed commits"},
    {"maxmemory-policy", "noeviction", "a full Redis deletes data"},
};

static void on_configuration(const redisReply *reply, const ty_error *error, void *data)
{
    (void)data;
    if (!reply) {
        TY_WARN("cannot check whether Redis keeps its data: %s", error->message);
        return;
    }
    for (size_t at = 0; at + 1 < reply->elements; at += 2) {
        const char *name = reply->element[at]->str, *value = reply->element[at + 1]->str;
        for (size_t i = 0; i < TY_COUNT(durable_settings); i++)
            if (strcmp(name, durable_settings[i].name) == 0 && strcmp(value, durable_settings[i].safe) != 0)
                TY_WARN("Redis is set to lose data: with `%s %s`, %s. Set it to `%s`", name, value,
                        durable_settings[i].risk, durable_settings[i].safe);
    }
}

void ty_redis_check_durability(ty_redis *redis)
{
    ty_args args = {0};
    ty_args_text(&args, "CONFIG");
    ty_args_text(&args, "GET");
    for (size_t i = 0; i < TY_COUNT(durable_settings); i++)
        ty_args_text(&args, durable_settings[i].name);
    ty_redis_command_take(redis, &args, on_configuration, NULL);
}
