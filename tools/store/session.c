#include "tools/store/session.h"

#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    LOOK_AGAIN_MS = 5,
    GRACE_MS = 1000, /* for a store to come up, and to notice that a process has ended */
};

/* The calls that are under way, and the first failure among them. */
typedef struct waiting {
    ty_store_session *session;
    size_t calls;
    ty_error *error;
} waiting;

static void run_loop(ty_store_session *session)
{
    session->loop->stopped = false;
    ty_loop_run(session->loop);
}

static void end_pause(ty_alarm *alarm)
{
    ty_loop_stop(TY_OWNER(alarm, ty_store_session, pause)->loop);
}

static void take_a_pause(ty_store_session *session)
{
    ty_alarm_set(&session->pause, LOOK_AGAIN_MS);
    run_loop(session);
}

static ty_status await(waiting *wait)
{
    wait->error->status = TY_OK;
    run_loop(wait->session);
    return wait->error->status;
}

static void answered(waiting *wait, const ty_error *error)
{
    if (error && wait->error->status == TY_OK)
        ty_fail(wait->error, error->status, "%s: %s", wait->session->name, error->message);
    if (--wait->calls == 0)
        ty_loop_stop(wait->session->loop);
}

ty_status ty_store_session_open(ty_store_session *session, const char *name, const ty_store_desc *desc, ty_error *error)
{
    *session = (ty_store_session){.name = name};
    if (ty_store_check_url(desc->url, error) != TY_OK)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s: %s", name, error->message);
    session->loop = ty_loop_create(0);
    session->store = ty_store_create(session->loop, desc);
    ty_alarm_init(&session->pause, session->loop, end_pause);
    for (uint64_t began_ms = ty_clock_ms(); !ty_store_is_ready(session->store); take_a_pause(session))
        if (ty_store_problem(session->store) && ty_clock_ms() - began_ms > GRACE_MS)
            return ty_fail(error, TY_UNAVAILABLE, "%s does not answer: %s", name, ty_store_problem(session->store));
    return TY_OK;
}

void ty_store_session_close(ty_store_session *session)
{
    if (!session->store)
        return;
    ty_store_destroy(session->store);
    ty_loop_destroy(session->loop);
}

typedef struct counting {
    waiting wait;
    uint64_t users;
} counting;

static void on_counted(uint64_t count, const ty_error *error, void *data)
{
    counting *asked = data;
    asked->users = count;
    answered(&asked->wait, error);
}

ty_status ty_store_session_require_idle(ty_store_session *session, ty_error *error)
{
    for (uint64_t began_ms = ty_clock_ms();; take_a_pause(session)) {
        counting asked = {{session, 1, error}};
        ty_store_count_users(session->store, on_counted, &asked);
        TY_TRY(await(&asked.wait));
        if (!asked.users)
            return TY_OK;
        if (ty_clock_ms() - began_ms > GRACE_MS)
            return ty_fail(error, TY_FAILED_PRECONDITION,
                           "a cluster is running on %s, with %" PRIu64 " logins and worlds; stop it first",
                           session->name, asked.users);
    }
}

typedef struct listing {
    waiting wait;
    ty_keys *keys;
    size_t room;
} listing;

static void on_scanned(const char *const *found, size_t count, uint64_t cursor, const ty_error *error, void *data)
{
    listing *asked = data;
    ty_keys *keys = asked->keys;
    if (keys->count + count > asked->room) {
        asked->room = 2 * (keys->count + count);
        keys->at = ty_heap_resize(keys->at, asked->room, sizeof *keys->at);
    }
    for (size_t i = 0; i < count; i++)
        keys->at[keys->count++] = ty_arena_copy(&keys->arena, found[i], strlen(found[i]));
    if (cursor)
        ty_store_scan(asked->wait.session->store, cursor, on_scanned, asked);
    else
        answered(&asked->wait, error);
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

ty_status ty_store_session_list(ty_store_session *session, ty_keys *keys, ty_error *error)
{
    ty_keys_release(keys);
    listing asked = {{session, 1, error}, keys};
    ty_store_scan(session->store, 0, on_scanned, &asked);
    TY_TRY(await(&asked.wait));
    if (!keys->count)
        return TY_OK;
    qsort(keys->at, keys->count, sizeof *keys->at, compare_keys);
    size_t distinct = 1;
    for (size_t i = 1; i < keys->count; i++)
        if (strcmp(keys->at[i], keys->at[distinct - 1]) != 0)
            keys->at[distinct++] = keys->at[i];
    keys->count = distinct;
    return TY_OK;
}

void ty_keys_release(ty_keys *keys)
{
    free(keys->at);
    ty_arena_release(&keys->arena);
    *keys = (ty_keys){0};
}

typedef struct reading {
    waiting *wait;
    ty_stored *kept;
    ty_error *damage;
    ty_arena *arena;
} reading;

static ty_bytes keep(ty_bytes bytes, ty_arena *arena)
{
    return (ty_bytes){ty_arena_copy(arena, bytes.bytes, bytes.size_bytes), bytes.size_bytes};
}

static int compare_parts(const void *left, const void *right)
{
    uint32_t one = ((const ty_part *)left)->id, other = ((const ty_part *)right)->id;
    return (one > other) - (one < other);
}

static void on_read(const ty_stored *stored, const ty_error *error, void *data)
{
    const reading *asked = data;
    if (stored) {
        ty_part *parts = ty_arena_zeroed(asked->arena, stored->part_count, sizeof *parts);
        ty_bytes *parcels = ty_arena_zeroed(asked->arena, stored->parcel_count, sizeof *parcels);
        for (size_t i = 0; i < stored->part_count; i++)
            parts[i] = (ty_part){stored->parts[i].id, keep(stored->parts[i].value, asked->arena)};
        qsort(parts, stored->part_count, sizeof *parts, compare_parts);
        for (size_t i = 0; i < stored->parcel_count; i++)
            parcels[i] = keep(stored->parcels[i], asked->arena);
        *asked->kept = *stored;
        asked->kept->parts = parts;
        asked->kept->parcels = parcels;
        asked->kept->ledger = keep(stored->ledger, asked->arena);
    } else if (asked->damage && error->status == TY_DATA_LOSS) {
        *asked->damage = *error;
        error = NULL;
    }
    answered(asked->wait, error);
}

ty_status ty_store_session_read(ty_store_session *session, const char *const *keys, size_t count, ty_stored *stored,
                                ty_error *damage, ty_arena *arena, ty_error *error)
{
    waiting wait = {session, count, error};
    for (size_t i = 0; i < count; i++) {
        reading asked = {&wait, &stored[i], damage ? &damage[i] : NULL, arena};
        ty_store_read(session->store, keys[i], true, on_read, ty_arena_copy(arena, &asked, sizeof asked));
    }
    return await(&wait);
}

typedef struct writing {
    waiting wait;
    const ty_write *writes;
    size_t count;
} writing;

static void on_written(const ty_write_result *results, const ty_error *error, void *data)
{
    writing *asked = data;
    ty_error refusal;
    for (size_t i = 0; !error && i < asked->count; i++) {
        if (results[i] == TY_WRITE_DONE)
            continue;
        ty_fail(&refusal, TY_ABORTED, "it refuses %.200s: %s", asked->writes[i].key, ty_write_result_text(results[i]));
        error = &refusal;
    }
    answered(&asked->wait, error);
}

ty_status ty_store_session_write(ty_store_session *session, const ty_write *writes, size_t count, ty_error *error)
{
    writing asked = {{session, 1, error}, writes, count};
    ty_store_commit(session->store, writes, count, on_written, &asked);
    return await(&asked.wait);
}
