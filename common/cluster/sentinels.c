#include "cluster/sentinels.h"

#include "base/memory.h"
#include "cluster/redis.h"

#include <stdio.h>

enum {
    ASK_MS = 200,
};

typedef struct sentinel {
    struct ty_sentinels *group;
    ty_redis *redis;
    bool asking, tried, knows;
    uint64_t epoch; /* of the answer that is on its way */
    ty_master said;
} sentinel;

typedef struct ty_sentinels {
    ty_loop *loop;
    ty_arena arena;
    const char *text;
    ty_redis_url url;
    sentinel each[TY_REDIS_HOSTS];
    ty_master master; /* port 0: none yet */
    bool all_tried;
    ty_error problem;
    ty_alarm round;
    LIST_HEAD(, ty_follower) followers;
    LIST_ENTRY(ty_sentinels) in_thread;
} ty_sentinels;

static _Thread_local LIST_HEAD(, ty_sentinels) groups;

/* The first choice waits for all, since the quickest may be one that has missed a failover. */
static void choose(ty_sentinels *group)
{
    const ty_master *best = NULL;
    for (const sentinel *one = group->each; one < group->each + group->url.host_count; one++) {
        if (!one->tried)
            return;
        if (one->knows && (!best || one->said.epoch > best->epoch))
            best = &one->said;
    }
    group->all_tried = true;
    if (!best)
        return;
    group->master = *best;
    ty_follower *follower;
    LIST_FOREACH(follower, &group->followers, in_list)
        follower->heard(follower, &group->master);
}

static void give_up_on(sentinel *one, const char *problem)
{
    const ty_redis_host *host = &one->group->url.hosts[one - one->group->each];
    ty_fail(&one->group->problem, TY_UNAVAILABLE, "no Sentinel names it; at %s port %d: %s", host->name, host->port,
            problem);
    one->tried = true;
    one->knows = false;
    choose(one->group);
}

static void on_described(const redisReply *reply, const ty_error *error, void *data)
{
    (void)error;
    sentinel *one = data;
    one->epoch = 0;
    for (size_t at = 0; reply && at + 1 < reply->elements; at += 2)
        if (reply->element[at]->str && strcmp(reply->element[at]->str, "config-epoch") == 0)
            one->epoch = ty_reply_number(reply->element[at + 1]);
}

static void on_address(const redisReply *reply, const ty_error *error, void *data)
{
    sentinel *one = data;
    one->asking = false;
    uint64_t port = reply ? ty_reply_number(ty_reply_at(reply, 1)) : 0;
    if (!port || port > UINT16_MAX || !ty_reply_at(reply, 0)->str) {
        give_up_on(one, error ? error->message : "it knows no master of that name");
        return;
    }
    one->said = (ty_master){.port = (int)port, .epoch = one->epoch};
    snprintf(one->said.host, sizeof one->said.host, "%s", ty_reply_at(reply, 0)->str);
    one->tried = one->knows = true;
    choose(one->group);
}

static void send_question(sentinel *one, const char *question, ty_redis_fn done)
{
    ty_args args = {0};
    ty_args_text(&args, "SENTINEL");
    ty_args_text(&args, question);
    ty_args_text(&args, one->group->url.master);
    ty_redis_command_take(one->redis, &args, done, one);
}

/* In the midst of a failover, the description has the new epoch but the old address. */
static void ask(void *data)
{
    sentinel *one = data;
    if (ty_redis_is_ready(one->redis) && !one->asking) {
        one->asking = true;
        send_question(one, "MASTER", on_described);
        send_question(one, "GET-MASTER-ADDR-BY-NAME", on_address);
    } else if (ty_redis_problem(one->redis)) {
        give_up_on(one, ty_redis_problem(one->redis));
    }
}

static void ask_all(ty_alarm *alarm)
{
    ty_sentinels *group = TY_OWNER(alarm, ty_sentinels, round);
    for (size_t i = 0; i < group->url.host_count; i++)
        ask(&group->each[i]);
    ty_alarm_set(alarm, ASK_MS);
}

static ty_sentinels *create(ty_loop *loop, const char *url, uint32_t timeout_ms)
{
    ty_sentinels *group = TY_NEW(ty_sentinels);
    group->loop = loop;
    group->text = ty_arena_format(&group->arena, "%s", url);
    TY_ASSERT(ty_redis_url_parse(url, &group->arena, &group->url, &group->problem) == TY_OK);
    for (size_t i = 0; i < group->url.host_count; i++) {
        sentinel *one = &group->each[i];
        ty_redis_url its = {.hosts = {group->url.hosts[i]}, .host_count = 1, .login = group->url.sentinel_login};
        one->group = group;
        one->redis = ty_redis_create(
            loop, &(ty_redis_desc){.parsed = &its, .timeout_ms = timeout_ms, .quiet = true, .ready = ask, .data = one});
    }
    ty_alarm_init(&group->round, loop, ask_all);
    ty_alarm_set(&group->round, ASK_MS);
    LIST_INSERT_HEAD(&groups, group, in_thread);
    return group;
}

void ty_sentinels_follow(ty_follower *follower, ty_loop *loop, const char *url, uint32_t timeout_ms)
{
    ty_sentinels *group = LIST_FIRST(&groups);
    while (group && (group->loop != loop || strcmp(group->text, url) != 0))
        group = LIST_NEXT(group, in_thread);
    follower->sentinels = group ? group : create(loop, url, timeout_ms);
    LIST_INSERT_HEAD(&follower->sentinels->followers, follower, in_list);
}

void ty_sentinels_leave(ty_follower *follower)
{
    ty_sentinels *group = follower->sentinels;
    LIST_REMOVE(follower, in_list);
    if (!LIST_EMPTY(&group->followers))
        return;
    LIST_REMOVE(group, in_thread);
    ty_alarm_cancel(&group->round);
    for (size_t i = 0; i < group->url.host_count; i++)
        ty_redis_destroy(group->each[i].redis);
    ty_arena_release(&group->arena);
    free(group);
}

const ty_master *ty_sentinels_master(const ty_follower *follower, const char **problem)
{
    const ty_sentinels *group = follower->sentinels;
    *problem = group->all_tried && !group->master.port ? group->problem.message : NULL;
    return group->master.port ? &group->master : NULL;
}
