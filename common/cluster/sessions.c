#include "cluster/sessions.h"

#include "base/memory.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>

static const char script[] =
#include "common/cluster/sessions.lua.h"
    ;

typedef struct pending {
    ty_session_fn done;
    void *data;
    uint64_t user;
} pending;

uint64_t ty_token_user(const char *token)
{
    char *end;
    uint64_t user = strtoull(token, &end, 10);
    return *end == '.' && strlen(token) < TY_TOKEN_BYTES ? user : 0;
}

static void add_hash(ty_args *args, const char *token)
{
    uint8_t hash[crypto_generichash_BYTES];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)token, strlen(token), NULL, 0);
    ty_args_bytes(args, hash, sizeof hash);
}

static void on_answer(const redisReply *reply, const ty_error *error, void *data)
{
    pending asked = *(pending *)data;
    free(data);
    ty_session session = {.user = asked.user};
    ty_standing standing = TY_SESSION_GONE;
    if (reply) {
        standing = (ty_standing)ty_reply_number(ty_reply_at(reply, 0));
        session.id = ty_reply_number(ty_reply_at(reply, 1));
        session.attachment = ty_reply_number(ty_reply_at(reply, 2));
        session.may_idle = ty_reply_number(ty_reply_at(reply, 3)) != 0;
        session.role = ty_reply_number(ty_reply_at(reply, 4));
        session.since = (uint32_t)ty_reply_number(ty_reply_at(reply, 5));
        session.staff = ty_reply_number(ty_reply_at(reply, 6)) != 0;
    }
    if (asked.done)
        asked.done(standing, &session, error, asked.data);
}

static void run(const ty_directory_call *call, uint64_t user, ty_args *args)
{
    pending asked = {call->done, call->data, user};
    ty_redis_run_take(call->redis, script, args, on_answer, ty_heap_copy(&asked, sizeof asked));
}

/* The last touch may be one interval before the connection ends. */
static uint64_t expiry_s(const ty_directory_call *call)
{
    return (uint64_t)call->ttl_s + call->ttl_s / TY_TOUCHES_IN_TTL + 1;
}

static ty_args attach_args(const ty_directory_call *call, const char *op, uint64_t user, const char *token)
{
    ty_args args = {0};
    ty_args_text(&args, op);
    ty_args_number(&args, user);
    ty_args_number(&args, call->gateway);
    ty_args_number(&args, call->channel);
    ty_args_number(&args, expiry_s(call));
    add_hash(&args, token);
    return args;
}

void ty_sessions_open(const ty_directory_call *call, const ty_session *wanted, const char *renewed,
                      char token[TY_TOKEN_BYTES])
{
    uint8_t random[32];
    randombytes_buf(random, sizeof random);
    size_t size = (size_t)snprintf(token, TY_TOKEN_BYTES, "%" PRIu64 ".", wanted->user);
    sodium_bin2base64(token + size, TY_TOKEN_BYTES - size, random, sizeof random,
                      sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    ty_args args = attach_args(call, "open", wanted->user, token);
    ty_args_number(&args, wanted->may_idle);
    ty_args_number(&args, wanted->staff);
    if (renewed)
        add_hash(&args, renewed);
    else
        ty_args_text(&args, "");
    run(call, wanted->user, &args);
}

void ty_sessions_resume(const ty_directory_call *call, const char *token, uint64_t stream, uint32_t received)
{
    uint64_t user = ty_token_user(token);
    ty_args args = attach_args(call, "resume", user, token);
    ty_args_number(&args, stream);
    ty_args_number(&args, received);
    run(call, user, &args);
}

static ty_args session_args(const char *op, const ty_session *session)
{
    ty_args args = {0};
    ty_args_text(&args, op);
    ty_args_number(&args, session->user);
    ty_args_number(&args, session->id);
    return args;
}

void ty_sessions_abandon(const ty_directory_call *call, const ty_session *session)
{
    ty_args args = session_args("abandon", session);
    run(call, session->user, &args);
}

static void run_on_account(const ty_directory_call *call, const char *op, uint64_t user, uint64_t argument)
{
    ty_args args = {0};
    ty_args_text(&args, op);
    ty_args_number(&args, user);
    ty_args_number(&args, argument);
    run(call, user, &args);
}

void ty_sessions_look(const ty_directory_call *call, uint64_t user)
{
    run_on_account(call, "look", user, 0);
}

void ty_sessions_expel(const ty_directory_call *call, uint64_t user)
{
    run_on_account(call, "expel", user, 0);
}

void ty_sessions_bar(const ty_directory_call *call, uint64_t user, uint64_t bar_ms)
{
    run_on_account(call, "bar", user, bar_ms);
}

typedef struct field {
    const char *name;
    uint64_t value;
} field;

static void update(const ty_directory_call *call, const ty_session *session, const field *fields, size_t count)
{
    ty_args args = session_args("update", session);
    ty_args_number(&args, session->attachment);
    ty_args_number(&args, expiry_s(call));
    for (size_t i = 0; i < count; i++) {
        ty_args_text(&args, fields[i].name);
        ty_args_number(&args, fields[i].value);
    }
    run(call, session->user, &args);
}

void ty_sessions_touch(const ty_directory_call *call, const ty_session *session)
{
    update(call, session, NULL, 0);
}

void ty_sessions_set_role(const ty_directory_call *call, const ty_session *session)
{
    field fields[] = {{"role", session->role}, {"since", session->since}};
    update(call, session, fields, TY_COUNT(fields));
}

void ty_sessions_leave_role(const ty_directory_call *call, const ty_session *session, uint64_t stream, uint32_t count)
{
    field fields[] = {{"role", 0},
                      {"since", session->since},
                      {"left_role", session->role},
                      {"left_stream", stream},
                      {"left_count", count}};
    update(call, session, fields, TY_COUNT(fields));
}

void ty_sessions_subscribe(ty_redis *redis, uint64_t gateway, ty_heard_fn heard)
{
    char channel[32];
    snprintf(channel, sizeof channel, "gateway:%" PRIu64, gateway);
    ty_redis_subscribe(redis, channel, heard);
}

bool ty_takeover_parse(const char *text, ty_takeover *takeover)
{
    uint64_t numbers[4];
    for (size_t i = 0; i < TY_COUNT(numbers); i++) {
        char *end;
        numbers[i] = strtoull(text, &end, 10);
        if (end == text)
            return false;
        text = end;
    }
    *takeover = (ty_takeover){numbers[0], numbers[1], numbers[2], numbers[3] != 0, numbers[3] == 2};
    return true;
}
