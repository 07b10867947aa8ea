/* What each kind of store provides. store.h has the contracts, and tests/integration/store_test.c checks them. */
#ifndef TY_STORE_DRIVER_H
#define TY_STORE_DRIVER_H

#include "store/store.h"

typedef enum ty_reading {
    TY_READ_RECORD,
    TY_READ_AUDIT,
    TY_READ_INBOX,
} ty_reading;

typedef struct ty_store_driver {
    ty_status (*check_url)(const char *url, ty_error *error);
    ty_store *(*create)(ty_loop *loop, const ty_store_desc *desc);
    void (*destroy)(ty_store *store);
    bool (*is_ready)(const ty_store *store);
    const char *(*problem)(const ty_store *store);
    void (*read)(ty_store *store, ty_reading how, const char *key, uint32_t most, ty_read_fn done, void *data);
    void (*take_due)(ty_store *store, uint64_t now_ms, uint64_t again_ms, uint32_t most, ty_due_fn done, void *data);
    void (*commit)(ty_store *store, const ty_write *writes, size_t count, ty_commit_fn done, void *data);
    void (*scan)(ty_store *store, uint64_t cursor, ty_scan_fn done, void *data);
    void (*count_users)(ty_store *store, ty_count_fn done, void *data);
} ty_store_driver;

/* The first member of a driver's own struct. */
struct ty_store {
    const ty_store_driver *driver;
    bool full;
};

extern const ty_store_driver ty_redis_driver, ty_postgres_driver;

#endif
