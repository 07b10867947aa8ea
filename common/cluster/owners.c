#include "cluster/owners.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

static const char script[] =
#include "common/cluster/owners.lua.h"
    ;

static ty_args operation(const char *name, const char *key)
{
    ty_args args = {0};
    ty_args_text(&args, name);
    ty_args_text(&args, key);
    return args;
}

typedef struct search {
    ty_locate_fn done;
    void *data;
} search;

static void on_located(const redisReply *reply, const ty_error *error, void *data)
{
    search asked = *(search *)data;
    free(data);
    if (!reply) {
        asked.done(NULL, error, asked.data);
        return;
    }
    ty_owner owner = {.member = ty_reply_number(ty_reply_at(reply, 0)),
                      .thread = (unsigned)ty_reply_number(ty_reply_at(reply, 1)),
                      .cut_off = ty_reply_number(ty_reply_at(reply, 4)) != 0,
                      .faults = {ty_reply_number(ty_reply_at(reply, 2)), ty_reply_at(reply, 3)}};
    if (owner.member)
        asked.done(&owner, NULL, asked.data);
    else
        asked.done(NULL, &(ty_error){TY_UNAVAILABLE, "no process is serving"}, asked.data);
}

void ty_owners_locate(ty_redis *redis, const ty_locate_desc *desc)
{
    ty_args args = operation("locate", desc->key);
    ty_args_number(&args, desc->deals);
    ty_args_number(&args, desc->weighed);
    ty_args_text(&args, desc->guest ? desc->guest : "");
    ty_redis_run_take(redis, script, &args, on_located,
                      ty_heap_copy(&(search){desc->done, desc->data}, sizeof(search)));
}

void ty_owners_release(ty_redis *redis, const ty_release_desc *desc)
{
    ty_args args = operation("release", desc->key);
    ty_args_number(&args, desc->member);
    ty_args_number(&args, desc->thread);
    ty_args_text(&args, desc->host ? desc->host : "");
    ty_args_number(&args, desc->heir);
    ty_redis_run_take(redis, script, &args, NULL, NULL);
}

void ty_owners_ask_to_shed(ty_redis *redis, const char *key, uint64_t member, ty_redis_fn done, void *data)
{
    ty_args args = operation("shed", key);
    ty_args_number(&args, member);
    ty_redis_run_take(redis, script, &args, done, data);
}

void ty_owners_ask_if_outdone(ty_redis *redis, const char *key, uint64_t member, ty_redis_fn done, void *data)
{
    ty_args args = operation("outdone", key);
    ty_args_number(&args, member);
    ty_redis_run_take(redis, script, &args, done, data);
}

void ty_owners_send(ty_redis *redis, const char *key, const ty_buf *letter, uint32_t turn, ty_redis_fn done, void *data)
{
    ty_args args = operation("send", key);
    ty_args_bytes(&args, ty_buf_bytes(letter), ty_buf_size(letter));
    ty_args_number(&args, turn);
    ty_redis_run_take(redis, script, &args, done, data);
}

void ty_owners_mourn(ty_redis *redis, const char *channel, const ty_buf *message, uint64_t member)
{
    ty_args args = operation("mourn", channel);
    ty_args_bytes(&args, ty_buf_bytes(message), ty_buf_size(message));
    ty_args_number(&args, member);
    ty_redis_run_take(redis, script, &args, NULL, NULL);
}

void ty_owners_publish(ty_redis *redis, const char *channel, const ty_buf *message, ty_redis_fn done, void *data)
{
    ty_args args = operation("publish", channel);
    ty_args_bytes(&args, ty_buf_bytes(message), ty_buf_size(message));
    ty_redis_run_take(redis, script, &args, done, data);
}

ty_post_channel ty_owners_post_channel(uint64_t member, unsigned thread)
{
    ty_post_channel channel;
    snprintf(channel.name, sizeof channel.name, "post:%" PRIu64 ":%u", member, thread);
    return channel;
}
