#include "store/driver.h"

#include <sodium.h>
#include <string.h>

static const ty_store_driver *driver_for(const char *url)
{
    if (strncmp(url, "postgres://", strlen("postgres://")) == 0 ||
        strncmp(url, "postgresql://", strlen("postgresql://")) == 0)
        return &ty_postgres_driver;
    return strncmp(url, "redis", strlen("redis")) == 0 ? &ty_redis_driver : NULL;
}

ty_status ty_store_check_url(const char *url, ty_error *error)
{
    const ty_store_driver *driver = driver_for(url);
    if (!driver)
        return ty_fail(error, TY_INVALID_ARGUMENT, "must start with redis://, redis+sentinel:// or postgres://");
    return driver->check_url(url, error);
}

const char *ty_store_kind(const char *url)
{
    return driver_for(url) == &ty_postgres_driver ? "PostgreSQL" : "Redis";
}

ty_store *ty_store_create(ty_loop *loop, const ty_store_desc *desc)
{
    const ty_store_driver *driver = driver_for(desc->url);
    TY_ASSERT(driver);
    ty_store *store = driver->create(loop, desc);
    store->driver = driver;
    return store;
}

void ty_store_destroy(ty_store *store)
{
    store->driver->destroy(store);
}

bool ty_store_is_ready(const ty_store *store)
{
    return store->driver->is_ready(store);
}

const char *ty_store_problem(const ty_store *store)
{
    return store->driver->problem(store);
}

bool ty_store_is_full(const ty_store *store)
{
    return store->full;
}

void ty_store_read(ty_store *store, const char *key, bool audits, ty_read_fn done, void *data)
{
    store->driver->read(store, audits ? TY_READ_AUDIT : TY_READ_RECORD, key, 0, done, data);
}

void ty_store_read_inbox(ty_store *store, const char *key, uint32_t most, ty_read_fn done, void *data)
{
    store->driver->read(store, TY_READ_INBOX, key, most, done, data);
}

void ty_store_take_due(ty_store *store, uint64_t now_ms, uint64_t again_ms, uint32_t most, ty_due_fn done, void *data)
{
    store->driver->take_due(store, now_ms, again_ms, most, done, data);
}

static void ignore_results(const ty_write_result *results, const ty_error *error, void *data)
{
    (void)results;
    (void)error;
    (void)data;
}

void ty_store_commit(ty_store *store, const ty_write *writes, size_t count, ty_commit_fn done, void *data)
{
    TY_ASSERT(count > 0);
    store->driver->commit(store, writes, count, done ? done : ignore_results, data);
}

void ty_store_scan(ty_store *store, uint64_t cursor, ty_scan_fn done, void *data)
{
    store->driver->scan(store, cursor, done, data);
}

void ty_store_count_users(ty_store *store, ty_count_fn done, void *data)
{
    store->driver->count_users(store, done, data);
}

ty_version ty_version_after(ty_version version)
{
    /* Each thread counts on from a random start, which spares a system call for every entity of a commit. */
    static _Thread_local uint64_t stamp;
    if (!stamp)
        randombytes_buf(&stamp, sizeof stamp);
    stamp += stamp == UINT64_MAX ? 2 : 1;
    return (ty_version){version.epoch, stamp};
}

const ty_bytes *ty_stored_part(const ty_stored *stored, uint32_t id)
{
    for (size_t i = 0; i < stored->part_count; i++)
        if (stored->parts[i].id == id)
            return &stored->parts[i].value;
    return NULL;
}

const char *ty_write_result_text(ty_write_result result)
{
    switch (result) {
    case TY_WRITE_DONE:
        return "it is written";
    case TY_WRITE_STALE:
        return "another owner has written it";
    case TY_WRITE_GUARD_STALE:
        return "another owner has its zone";
    case TY_WRITE_ABANDONED:
        return "an entity that it changed together with has ended unsaved";
    default:
        return "its key holds something that is not a record, or the store cannot hold it";
    }
}
