#include "store/store.h"

#include "base/log.h"
#include "base/memory.h"
#include "cluster/redis.h"

#include <inttypes.h>
#include <stdio.h>

/* A script blocks Redis while it runs, so a large commit goes as several. They share one sync all the same. */
enum {
    SLICE_WRITES = 500,
    SLICE_BYTES = 4 << 20,
    ROOM_CHECK_MS = 100,
};

static const char read_script[] =
#include "common/store/read.lua.h"
    ;

/* With a first line that lacks the flag, a full Redis refuses a script before it starts, and so never half of it. */
static const char commit_script[] = "#!lua\n"
#include "common/store/commit.lua.h"
    ;

static const char overfill_script[] = "#!lua flags=allow-oom\n"
#include "common/store/commit.lua.h" /* NOLINT(readability-duplicate-include) */
    ;

struct ty_store {
    ty_redis *redis;
    bool overfills, full;
    ty_alarm room_check;
};

static void on_room_checked(const redisReply *reply, const ty_error *error, void *data)
{
    (void)error;
    ty_store *store = data;
    store->full = !reply;
    if (store->full)
        ty_alarm_set(&store->room_check, ROOM_CHECK_MS);
    else
        TY_INFO("the store has room again");
}

/* With a commit of nothing. */
static void check_room(ty_alarm *alarm)
{
    ty_store *store = TY_OWNER(alarm, ty_store, room_check);
    ty_redis_run_take(store->redis, commit_script, &(ty_args){0}, on_room_checked, store);
}

static void note_if_full(ty_store *store, const ty_error *error)
{
    if (store->full || !strstr(error->message, ": OOM "))
        return;
    TY_WARN("the store is full, so durable requests and new accounts are refused");
    store->full = true;
    ty_alarm_set(&store->room_check, ROOM_CHECK_MS);
}

bool ty_store_is_full(const ty_store *store)
{
    return store->full;
}

static void check_durability(void *store)
{
    ty_redis_check_durability(((ty_store *)store)->redis);
}

ty_store *ty_store_create(ty_loop *loop, const ty_store_desc *desc)
{
    ty_store *store = TY_NEW(ty_store);
    store->overfills = desc->overfills;
    ty_alarm_init(&store->room_check, loop, check_room);
    store->redis = ty_redis_create(loop, &(ty_redis_desc){.url = desc->url,
                                                          .timeout_ms = desc->timeout_ms,
                                                          .quiet = !desc->reports,
                                                          .ready = desc->reports ? check_durability : NULL,
                                                          .data = store});
    return store;
}

void ty_store_destroy(ty_store *store)
{
    ty_redis_destroy(store->redis);
    ty_alarm_cancel(&store->room_check);
    free(store);
}

bool ty_store_is_ready(const ty_store *store)
{
    return ty_redis_is_ready(store->redis);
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

static ty_status parse_record(const redisReply *reply, ty_part *parts, ty_stored *stored, ty_error *error)
{
    const redisReply *fields = ty_reply_at(reply, 0), *ledger = ty_reply_at(reply, 1);
    if (fields->type != REDIS_REPLY_ARRAY)
        return ty_fail(error, TY_DATA_LOSS, "its key or its ledger's holds another type of value");
    *stored = (ty_stored){.parts = parts, .ledger = {(const uint8_t *)ledger->str, ledger->len}};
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
    ty_stored stored;
    ty_error error;
    if (!reply)
        ty_fail(&error, TY_UNAVAILABLE, "%s", failure->message);
    else if (parse_record(reply, parts, &stored, &error) != TY_OK)
        ty_fail(&error, error.status, "the record %s cannot be read: %s", asked->key, error.message);
    else
        error.status = TY_OK;
    asked->done(error.status == TY_OK ? &stored : NULL, error.status == TY_OK ? NULL : &error, asked->data);
    free(parts);
    free(asked);
}

void ty_store_read(ty_store *store, const char *key, bool with_ledger, ty_read_fn done, void *data)
{
    size_t key_bytes = strlen(key) + 1;
    reading *asked = ty_heap_zeroed(1, sizeof *asked + key_bytes);
    asked->done = done;
    asked->data = data;
    memcpy(asked->key, key, key_bytes);
    ty_args args = {0};
    ty_args_text(&args, with_ledger ? "audit" : "read");
    ty_args_text(&args, key);
    ty_redis_run_take(store->redis, read_script, &args, on_read, asked);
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
    const char **keys = ty_heap_zeroed(found->elements, sizeof *keys);
    for (size_t i = 0; i < found->elements; i++)
        keys[i] = found->element[i]->str + strlen(TY_REDIS_PREFIX "record:");
    asked.done(keys, found->elements, ty_reply_number(ty_reply_at(reply, 0)), NULL, asked.data);
    free(keys);
}

void ty_store_scan(ty_store *store, uint64_t cursor, ty_scan_fn done, void *data)
{
    ty_args args = {0};
    ty_args_text(&args, "scan");
    ty_args_number(&args, cursor);
    ty_redis_run_take(store->redis, read_script, &args, on_scanned,
                      ty_heap_copy(&(scanning){done, data}, sizeof(scanning)));
}

/* Writing. */

typedef struct committing {
    ty_store *store;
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

static void add_version(ty_args *args, ty_version version)
{
    char text[64] = "";
    if (version.stamp)
        snprintf(text, sizeof text, "%d:%" PRIu64 ":%" PRIu64, TY_STORE_FORMAT, version.epoch, version.stamp);
    ty_args_text(args, text);
}

static void add_write(ty_args *args, const ty_write *write)
{
    static const char *const marks[2][2] = {{"", "c"}, {"j", "jc"}};
    ty_args_text(args, write->key);
    ty_args_text(args, marks[write->joins_previous][write->carries]);
    add_version(args, write->expected);
    add_version(args, write->next);
    ty_args_text(args, write->guard_key ? write->guard_key : "");
    ty_args_number(args, write->guard_epoch);
    ty_args_bytes(args, write->ledger.bytes, write->ledger.size_bytes);
    ty_args_bytes(args, write->carried.bytes, write->carried.size_bytes);
    ty_args_number(args, 2 * write->part_count);
    for (size_t i = 0; i < write->part_count; i++) {
        ty_args_number(args, write->parts[i].id);
        ty_args_bytes(args, write->parts[i].value.bytes, write->parts[i].value.size_bytes);
    }
}

void ty_store_commit(ty_store *store, const ty_write *writes, size_t count, ty_commit_fn done, void *data)
{
    TY_ASSERT(count > 0);
    committing *commit = ty_heap_zeroed(1, sizeof *commit + count * sizeof *commit->results);
    commit->store = store;
    commit->done = done;
    commit->data = data;
    commit->count = count;
    for (size_t at = 0; at < count;) {
        ty_args args = {0};
        size_t first = at;
        do
            add_write(&args, &writes[at++]);
        while (at < count &&
               (writes[at].joins_previous || (at - first < SLICE_WRITES && ty_buf_size(&args.encoded) < SLICE_BYTES)));
        commit->slices_left++;
        ty_redis_run_take(store->redis, store->full && store->overfills ? overfill_script : commit_script, &args,
                          on_slice, commit);
    }
}
