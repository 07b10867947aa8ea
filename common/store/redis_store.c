#include "store/driver.h"

#include "base/log.h"
#include "base/memory.h"
#include "store/redis_batch.h"

#include <inttypes.h>
#include <stdio.h>

#define USERS "store-users"

enum {
    ROOM_CHECK_MS = 100,
};

static const char read_script[] =
#include "common/store/read.lua.h"
    ;

static const char due_script[] =
#include "common/store/due.lua.h"
    ;

/* With a first line that lacks the flag, a full Redis refuses a script before it starts, and so never half of it. */
static const char commit_script[] = "#!lua\n"
#include "common/store/commit.lua.h"
    ;

static const char overfill_script[] = "#!lua flags=allow-oom\n"
#include "common/store/commit.lua.h" /* NOLINT(readability-duplicate-include) */
    ;

typedef struct redis_store {
    ty_store base;
    ty_redis *redis;
    ty_redis *presence; /* with `reports`: it is subscribed to USERS, and so can be counted */
    bool overfills, has_connected;
    ty_alarm room_check;
} redis_store;

static ty_redis *redis_of(const ty_store *store)
{
    return ((const redis_store *)store)->redis;
}

static void on_room_checked(const redisReply *reply, const ty_error *error, void *data)
{
    (void)error;
    redis_store *store = data;
    store->base.full = !reply;
    if (store->base.full)
        ty_alarm_set(&store->room_check, ROOM_CHECK_MS);
    else
        TY_INFO("the store has room again");
}

/* With a commit of nothing. */
static void check_room(ty_alarm *alarm)
{
    redis_store *store = TY_OWNER(alarm, redis_store, room_check);
    ty_redis_run_take(store->redis, commit_script, &(ty_args){0}, on_room_checked, store);
}

static void note_if_full(redis_store *store, const ty_error *error)
{
    if (store->base.full || !strstr(error->message, ": OOM "))
        return;
    TY_WARN("the store is full, so durable requests and new accounts are refused");
    store->base.full = true;
    ty_alarm_set(&store->room_check, ROOM_CHECK_MS);
}

/* A subscription sends nothing, so it would not notice an outage by itself. */
static void on_connected(void *data)
{
    redis_store *store = data;
    ty_redis_check_durability(store->redis);
    if (store->has_connected)
        ty_redis_reconnect(store->presence);
    store->has_connected = true;
}

static void ignore_message(const char *channel, const char *message, size_t size_bytes, void *data)
{
    (void)channel;
    (void)message;
    (void)size_bytes;
    (void)data;
}

static void show_presence(void *store)
{
    ty_redis_subscribe(((redis_store *)store)->presence, USERS, ignore_message);
}

static ty_store *create(ty_loop *loop, const ty_store_desc *desc)
{
    redis_store *store = TY_NEW(redis_store);
    store->overfills = desc->overfills;
    ty_alarm_init(&store->room_check, loop, check_room);
    store->redis = ty_redis_create(loop, &(ty_redis_desc){.url = desc->url,
                                                          .timeout_ms = desc->timeout_ms,
                                                          .quiet = !desc->reports,
                                                          .ready = desc->reports ? on_connected : NULL,
                                                          .data = store});
    if (desc->reports)
        store->presence = ty_redis_create(loop, &(ty_redis_desc){.url = desc->url,
                                                                 .timeout_ms = desc->timeout_ms,
                                                                 .quiet = true,
                                                                 .ready = show_presence,
                                                                 .data = store});
    return &store->base;
}

static void destroy(ty_store *base)
{
    redis_store *store = (redis_store *)base;
    ty_redis_destroy(store->redis);
    ty_redis_destroy(store->presence);
    ty_alarm_cancel(&store->room_check);
    free(store);
}

static bool is_ready(const ty_store *store)
{
    return ty_redis_is_ready(redis_of(store));
}

static const char *problem(const ty_store *store)
{
    return ty_redis_problem(redis_of(store));
}

/* Reading. */

typedef struct reading {
    ty_read_fn done;
    void *data;
    char key[];
} reading;

static ty_status parse_version(const char *text, ty_version *version, ty_error *error)
{
    char *end;
    uint64_t format = strtoull(text, &end, 10);
    if (format > TY_STORE_FORMAT)
        return ty_fail(error, TY_DATA_LOSS, "it has format %" PRIu64 ", and this build reads up to %d", format,
                       TY_STORE_FORMAT);
    version->epoch = *end == ':' ? strtoull(end + 1, &end, 10) : 0;
    version->stamp = *end == ':' ? strtoull(end + 1, &end, 10) : 0;
    return format && version->stamp && !*end ? TY_OK : ty_fail(error, TY_DATA_LOSS, "its version is damaged");
}

static ty_status parse_record(const redisReply *reply, ty_part *parts, ty_bytes *parcels, ty_stored *stored,
                              ty_error *error)
{
    const redisReply *fields = ty_reply_at(reply, 0), *inbox = ty_reply_at(reply, 2), *ledger = ty_reply_at(reply, 3);
    if (fields->type != REDIS_REPLY_ARRAY)
        return ty_fail(error, TY_DATA_LOSS, "its key, its ledger's or its inbox's holds another type of value");
    *stored = (ty_stored){.parts = parts,
                          .ledger = {(const uint8_t *)ledger->str, ledger->len},
                          .parcels = parcels,
                          .parcel_count = inbox->elements,
                          .inbox_count = ty_reply_number(ty_reply_at(reply, 1))};
    if (ty_reply_at(reply, 4)->str)
        stored->due_ms = TY_MAX(ty_reply_number(ty_reply_at(reply, 4)), 1);
    for (size_t i = 0; i < inbox->elements; i++)
        parcels[i] = (ty_bytes){(const uint8_t *)inbox->element[i]->str, inbox->element[i]->len};
    for (size_t at = 0; at + 1 < fields->elements; at += 2) {
        const redisReply *name = fields->element[at], *value = fields->element[at + 1];
        char *end;
        uint32_t id = (uint32_t)strtoul(name->str, &end, 10);
        if (strcmp(name->str, "version") == 0)
            TY_TRY(parse_version(value->str, &stored->version, error));
        else if (end != name->str && !*end)
            parts[stored->part_count++] = (ty_part){id, {(const uint8_t *)value->str, value->len}};
    }
    return fields->elements && !stored->version.stamp ? ty_fail(error, TY_DATA_LOSS, "it has no version") : TY_OK;
}

static void on_read(const redisReply *reply, const ty_error *failure, void *data)
{
    reading *asked = data;
    ty_part *parts = reply ? ty_heap_zeroed(ty_reply_at(reply, 0)->elements / 2, sizeof *parts) : NULL;
    ty_bytes *parcels = reply ? ty_heap_zeroed(ty_reply_at(reply, 2)->elements, sizeof *parcels) : NULL;
    ty_stored stored;
    ty_error error;
    if (!reply)
        ty_fail(&error, TY_UNAVAILABLE, "%s", failure->message);
    else if (parse_record(reply, parts, parcels, &stored, &error) != TY_OK)
        ty_fail(&error, error.status, "the record %s cannot be read: %s", asked->key, error.message);
    else
        error.status = TY_OK;
    asked->done(error.status == TY_OK ? &stored : NULL, error.status == TY_OK ? NULL : &error, asked->data);
    free(parts);
    free(parcels);
    free(asked);
}

static void start_reading(ty_store *store, ty_reading how, const char *key, uint32_t most, ty_read_fn done, void *data)
{
    static const char *const names[] = {
        [TY_READ_RECORD] = "read", [TY_READ_AUDIT] = "audit", [TY_READ_INBOX] = "inbox"};
    size_t key_bytes = strlen(key) + 1;
    reading *asked = ty_heap_zeroed(1, sizeof *asked + key_bytes);
    asked->done = done;
    asked->data = data;
    memcpy(asked->key, key, key_bytes);
    ty_args args = {0};
    ty_args_text(&args, names[how]);
    ty_args_text(&args, key);
    ty_args_number(&args, most);
    ty_redis_run_take(redis_of(store), read_script, &args, on_read, asked);
}

/* The caller frees the list. */
static const char **list_keys(const redisReply *array)
{
    const char **keys = ty_heap_zeroed(array->elements, sizeof *keys);
    for (size_t i = 0; i < array->elements; i++)
        keys[i] = array->element[i]->str;
    return keys;
}

typedef struct polling {
    ty_due_fn done;
    void *data;
} polling;

static void on_due(const redisReply *reply, const ty_error *error, void *data)
{
    polling asked = *(polling *)data;
    free(data);
    const char **keys = reply ? list_keys(reply) : NULL;
    asked.done(keys, reply ? reply->elements : 0, error, asked.data);
    free(keys);
}

static void take_due(ty_store *store, uint64_t now_ms, uint64_t again_ms, uint32_t most, ty_due_fn done, void *data)
{
    ty_args args = {0};
    ty_args_number(&args, now_ms);
    ty_args_number(&args, again_ms);
    ty_args_number(&args, most);
    ty_redis_run_take(redis_of(store), due_script, &args, on_due,
                      ty_heap_copy(&(polling){done, data}, sizeof(polling)));
}

typedef struct scanning {
    ty_scan_fn done;
    void *data;
} scanning;

static void on_scanned(const redisReply *reply, const ty_error *error, void *data)
{
    scanning asked = *(scanning *)data;
    free(data);
    if (!reply) {
        asked.done(NULL, 0, 0, error, asked.data);
        return;
    }
    const redisReply *found = ty_reply_at(reply, 1);
    const char **keys = list_keys(found);
    asked.done(keys, found->elements, ty_reply_number(ty_reply_at(reply, 0)), NULL, asked.data);
    free(keys);
}

static void scan(ty_store *store, uint64_t cursor, ty_scan_fn done, void *data)
{
    ty_args args = {0};
    ty_args_text(&args, "scan");
    ty_args_number(&args, cursor);
    ty_redis_run_take(redis_of(store), read_script, &args, on_scanned,
                      ty_heap_copy(&(scanning){done, data}, sizeof(scanning)));
}

typedef struct counting {
    ty_count_fn done;
    void *data;
} counting;

static void on_counted(const redisReply *reply, const ty_error *error, void *data)
{
    counting asked = *(counting *)data;
    free(data);
    asked.done(reply ? ty_reply_number(reply) : 0, error, asked.data);
}

static void count_users(ty_store *store, ty_count_fn done, void *data)
{
    ty_args args = {0};
    char *channel = ty_heap_format("%s" USERS, ty_redis_prefix(redis_of(store)));
    ty_args_text(&args, "PUBLISH");
    ty_args_text(&args, channel);
    ty_args_text(&args, "");
    free(channel);
    ty_redis_command_take(redis_of(store), &args, on_counted, ty_heap_copy(&(counting){done, data}, sizeof(counting)));
}

/* Writing. */

typedef struct committing {
    redis_store *store;
    ty_commit_fn done;
    void *data;
    size_t slices_left, count, answered;
    bool may_have_written;
    ty_error error;
    ty_write_result results[];
} committing;

static void on_slice(const redisReply *reply, const ty_error *error, void *data)
{
    committing *commit = data;
    commit->may_have_written |= reply || error->status != TY_UNAVAILABLE;
    if (error) {
        commit->error = *error;
        note_if_full(commit->store, error);
    }
    for (size_t i = 0; reply && i < reply->elements && commit->answered < commit->count; i++)
        commit->results[commit->answered++] = (ty_write_result)ty_reply_number(reply->element[i]);
    if (--commit->slices_left)
        return;
    commit->error.status = commit->may_have_written ? TY_OUTCOME_UNKNOWN : TY_UNAVAILABLE;
    bool whole = commit->answered == commit->count;
    commit->done(whole ? commit->results : NULL, whole ? NULL : &commit->error, commit->data);
    free(commit);
}

static void start_commit(ty_store *base, const ty_write *writes, size_t count, ty_commit_fn done, void *data)
{
    redis_store *store = (redis_store *)base;
    committing *commit = ty_heap_zeroed(1, sizeof *commit + count * sizeof *commit->results);
    commit->store = store;
    commit->done = done;
    commit->data = data;
    commit->count = count;
    for (size_t at = 0; at < count;) {
        ty_args args = {0};
        at += ty_redis_batch_add(&args, writes + at, count - at);
        commit->slices_left++;
        ty_redis_run_take(store->redis, store->base.full && store->overfills ? overfill_script : commit_script, &args,
                          on_slice, commit);
    }
}

const ty_store_driver ty_redis_driver = {.check_url = ty_redis_url_check,
                                         .create = create,
                                         .destroy = destroy,
                                         .is_ready = is_ready,
                                         .problem = problem,
                                         .read = start_reading,
                                         .take_due = take_due,
                                         .commit = start_commit,
                                         .scan = scan,
                                         .count_users = count_users};
