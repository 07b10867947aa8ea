#include "tools/ledger/walk.h"

#include "base/memory.h"

#include <uthash.h>

enum {
    READS_IN_FLIGHT = 16, /* few, since Redis serves the players between them */
    CONNECT_CHECK_MS = 2,
};

typedef struct walker walker;

/* Kept to the end, because a scan may list a key twice. */
typedef struct entity {
    walker *walker;
    UT_hash_handle hh;
    char key[];
} entity;

struct walker {
    const ty_walk_desc *desc;
    ty_loop *loop;
    ty_store *store;
    ty_alarm connect_check;
    uint64_t give_up_ms;
    entity *listed, *unread;
    unsigned in_flight;
    uint64_t cursor;
    bool scanned_all;
    ty_error *error;
};

static void go_on(walker *walk);

static void list(walker *walk, const char *key)
{
    entity *found;
    size_t size = strlen(key);
    HASH_FIND(hh, walk->listed, key, size, found);
    if (found || strncmp(key, TY_LOGIN_RECORDS, strlen(TY_LOGIN_RECORDS)) == 0)
        return;
    found = ty_heap_zeroed(1, sizeof *found + size + 1);
    found->walker = walk;
    memcpy(found->key, key, size + 1);
    HASH_ADD_KEYPTR(hh, walk->listed, found->key, size, found);
    if (!walk->unread)
        walk->unread = found;
}

static void on_read(const ty_stored *stored, const ty_error *error, void *data)
{
    const entity *read = data;
    walker *walk = read->walker;
    walk->in_flight--;
    if (stored ? stored->version.stamp || stored->inbox_count : error->status == TY_DATA_LOSS)
        walk->desc->visit(read->key, stored, error, walk->desc->data);
    else if (error)
        *walk->error = *error;
    else if (walk->desc->only)
        ty_fail(walk->error, TY_NOT_FOUND, "the store has no %s", read->key);
    go_on(walk);
}

static void on_scanned(const char *const *keys, size_t count, uint64_t cursor, const ty_error *error, void *data)
{
    walker *walk = data;
    walk->in_flight--;
    if (error)
        *walk->error = *error;
    for (size_t i = 0; i < count; i++)
        list(walk, keys[i]);
    walk->cursor = cursor;
    walk->scanned_all = !cursor;
    go_on(walk);
}

static void go_on(walker *walk)
{
    bool failed = walk->error->status != TY_OK;
    for (; !failed && walk->unread && walk->in_flight < READS_IN_FLIGHT; walk->unread = walk->unread->hh.next) {
        walk->in_flight++;
        ty_store_read(walk->store, walk->unread->key, true, on_read, walk->unread);
    }
    if (walk->in_flight)
        return;
    if (failed || walk->scanned_all) {
        ty_loop_stop(walk->loop);
        return;
    }
    walk->in_flight++;
    ty_store_scan(walk->store, walk->cursor, on_scanned, walk);
}

static void check_connection(ty_alarm *alarm)
{
    walker *walk = TY_OWNER(alarm, walker, connect_check);
    if (!ty_store_is_ready(walk->store) && ty_clock_ms() < walk->give_up_ms) {
        ty_alarm_set(alarm, CONNECT_CHECK_MS);
        return;
    }
    if (!ty_store_is_ready(walk->store))
        ty_fail(walk->error, TY_UNAVAILABLE, "the store does not answer: %s",
                ty_store_problem(walk->store) ? ty_store_problem(walk->store) : "it is silent");
    go_on(walk);
}

ty_status ty_walk(const ty_walk_desc *desc, ty_error *error)
{
    walker walk = {.desc = desc,
                   .loop = ty_loop_create(0),
                   .give_up_ms = ty_clock_ms() + desc->store.timeout_ms,
                   .scanned_all = desc->only != NULL,
                   .error = error};
    error->status = TY_OK;
    ty_store_desc reader = desc->store;
    reader.only_reads = true;
    walk.store = ty_store_create(walk.loop, &reader);
    if (desc->only)
        list(&walk, desc->only);
    ty_alarm_init(&walk.connect_check, walk.loop, check_connection);
    ty_alarm_set(&walk.connect_check, 0);
    ty_loop_run(walk.loop);

    ty_store_destroy(walk.store);
    ty_loop_destroy(walk.loop);
    entity *first = walk.listed;
    HASH_CLEAR(hh, walk.listed);
    for (entity *next; first; first = next) {
        next = first->hh.next;
        free(first);
    }
    return error->status;
}
