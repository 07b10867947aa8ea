/* Stands in for Redis. Each kind of entity has one possible owner, and sessions do not exist. */
#include "tests/harness/harness.h"

#include "base/memory.h"

struct ty_redis {
    ty_loop *loop;
};

typedef struct answer {
    ty_mail mail;
    ty_redis_fn done;
    ty_locate_fn located;
    void *data;
    uint64_t number;
    bool fails;
    ty_actor *hearer; /* of the letter */
    size_t size_bytes;
    uint8_t letter[];
} answer;

static void deliver(ty_mail *mail)
{
    static const ty_error away = {TY_UNAVAILABLE, "a game inside a test has no Redis, and no such service"};
    static const redisReply no_faults = {.type = REDIS_REPLY_ARRAY};
    answer *given = TY_OWNER(mail, answer, mail);
    if (given->located)
        given->located(given->fails ? NULL : &(ty_owner){.member = given->number, .faults.records = &no_faults},
                       given->fails ? &away : NULL, given->data);
    if (given->done)
        given->done(given->fails ? NULL
                                 : &(redisReply){.type = REDIS_REPLY_INTEGER, .integer = (long long)given->number},
                    given->fails ? &away : NULL, given->data);
    if (given->hearer)
        ty_calls_hear(given->hearer, given->letter, given->size_bytes);
    free(given);
}

static void answer_later(const ty_redis *redis, answer given, const ty_buf *letter)
{
    given.mail.deliver = deliver;
    given.size_bytes = letter ? ty_buf_size(letter) : 0;
    answer *kept = ty_heap_zeroed(1, sizeof given + given.size_bytes);
    *kept = given;
    if (letter)
        memcpy(kept->letter, ty_buf_bytes(letter), given.size_bytes);
    ty_loop_post(redis->loop, &kept->mail);
}

ty_redis *ty_redis_create(ty_loop *loop, const ty_redis_desc *desc)
{
    (void)desc;
    return ty_arena_copy(&test_memory, &(ty_redis){loop}, sizeof(ty_redis));
}

bool ty_redis_is_ready(const ty_redis *redis)
{
    (void)redis;
    return true;
}

void ty_redis_run_take(ty_redis *redis, const char *source, ty_args *args, ty_redis_fn done, void *data)
{
    (void)source;
    ty_buf_release(&args->encoded);
    answer_later(redis, (answer){.done = done, .data = data, .fails = true}, NULL);
}

/* With one thread in the world, a channel's members are all served by the publisher itself. */
void ty_redis_subscribe(ty_redis *redis, const char *channel, ty_heard_fn heard_by)
{
    (void)redis;
    (void)channel;
    (void)heard_by;
}

void ty_redis_unsubscribe(ty_redis *redis, const char *channel)
{
    (void)redis;
    (void)channel;
}

static service *owner_of(const char *key)
{
    service *each = services;
    while (each && !ty_identity_parse(each->actor->registry, key, &(ty_identity){0}))
        each = each->next;
    return each;
}

void ty_owners_locate(ty_redis *redis, const ty_locate_desc *desc)
{
    const service *owner = owner_of(desc->key);
    answer_later(redis,
                 (answer){.located = desc->done,
                          .data = desc->data,
                          .number = owner ? owner->backend.service.self.id : 0,
                          .fails = !owner},
                 NULL);
}

static void hand_to(const service *to, ty_redis *redis, const ty_buf *letter, ty_redis_fn done, void *data)
{
    answer_later(redis, (answer){.done = done, .data = data, .number = to != NULL, .hearer = to ? to->actor : NULL},
                 letter);
}

void ty_owners_send(ty_redis *redis, const char *key, const ty_buf *letter, uint32_t turn, ty_redis_fn done, void *data)
{
    (void)turn;
    hand_to(owner_of(key), redis, letter, done, data);
}

/* No service of a test ends before the others. */
void ty_owners_mourn(ty_redis *redis, const char *channel, const ty_buf *message, uint64_t member)
{
    (void)redis;
    (void)channel;
    (void)message;
    (void)member;
}

void ty_owners_publish(ty_redis *redis, const char *channel, const ty_buf *message, ty_redis_fn done, void *data)
{
    const service *each = services;
    while (each && strcmp(each->actor->calls.channel.name, channel) != 0)
        each = each->next;
    hand_to(each, redis, message, done, data);
}
