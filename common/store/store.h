/* The store: records of numbered parts, each with a ledger and an inbox, and one index of when each wants waking. One
 * connection belongs to one loop. Callbacks run once, and never inside the call that asked for them.
 *
 * There is one way to write: compare and set. A write names the version that it expects and the one that it leaves, and
 * taking an entity over is a write that raises the epoch. A stamp is random, so a write that finds its own stamp has
 * been applied before, which makes it safe to send again. */
#ifndef TY_STORE_STORE_H
#define TY_STORE_STORE_H

#include "base/error.h"
#include "net/loop.h"

enum {
    TY_STORE_FORMAT = 1,
};

/* The start of the keys of the login modules' records. Every other key is an entity's: KIND:ID. */
#define TY_LOGIN_RECORDS "login:"

typedef struct ty_store ty_store;

/* Zeroed, it is the version of a record that does not exist. */
typedef struct ty_version {
    uint64_t epoch, stamp;
} ty_version;

typedef struct ty_bytes {
    const uint8_t *bytes;
    size_t size_bytes;
} ty_bytes;

typedef struct ty_part {
    uint32_t id;
    ty_bytes value;
} ty_part;

typedef struct ty_stored {
    ty_version version;
    const ty_part *parts;
    size_t part_count;
    ty_bytes ledger; /* a storage.Ledger, if it was asked for */

    /* An inbox belongs to a key, whether or not that has a record. */
    const ty_bytes *parcels; /* those that were asked for, oldest first */
    size_t parcel_count;
    uint64_t inbox_count; /* all that it holds */
    uint64_t due_ms;      /* in an audit: when the key is due, with 1 for at once and 0 for never */
} ty_stored;

typedef struct ty_posting {
    const char *to;
    ty_bytes parcel; /* a storage.Parcel */
} ty_posting;

/* What a write says about its own key's inbox and its place in the index. The key is due at once if parcels are left in
 * the inbox, unless it `is_full`; otherwise at `at_ms`. A key that has no record, and gets none, may be full too. */
typedef struct ty_waking {
    uint32_t taken; /* how many of the oldest parcels to remove */
    bool is_full;   /* its owner has no room for more, so waking it for them is of no use */
    uint64_t at_ms; /* on the wall clock, below 2^53. 0: never */

    /* Optional: how the last of the `taken` parcels starts; if it does not, the write is stale. A store that has failed
     * over may have lost a parcel since it was read, and given its items back to the sender. */
    ty_bytes last_starts;
} ty_waking;

typedef struct ty_write {
    const char *key;
    ty_version expected, next; /* a zeroed `next` erases the record and its ledger, and ends `at_ms`; the inbox stays */
    const ty_part *parts;      /* others stay as they are */
    size_t part_count;
    ty_bytes ledger; /* a storage.Ledger to append */

    /* Optional: another record, which must be at this epoch. A role is written only by its zone's owner. */
    const char *guard_key;
    uint64_t guard_epoch;

    /* With `carries`: the balances after `ledger`. Entries from before the previous carry may then be forgotten. */
    ty_bytes carried;
    bool carries;

    bool joins_previous; /* writes that are joined form a set, which is applied whole or not at all */

    /* Each is appended to the inbox of its key, which is then due at once. They come after this write's `waking`. */
    const ty_posting *postings;
    size_t posting_count;
    const ty_waking *waking; /* NULL: both stay as they are */
} ty_write;

typedef enum ty_write_result {
    TY_WRITE_DONE,
    TY_WRITE_STALE,       /* a record of its set is not at the expected version */
    TY_WRITE_GUARD_STALE, /* nor will any other write under that guard succeed */
    TY_WRITE_DAMAGED,     /* something that is not a record is in the way, or the store cannot hold it */
    TY_WRITE_ABANDONED,   /* never from a store: an entity of its set ended before the set was written */
} ty_write_result;

typedef struct ty_store_desc {
    const char *url;
    uint32_t timeout_ms;
    bool overfills; /* once it has found the store full, it writes all the same, so that what is in memory gets saved */
    bool reports;   /* logs outages, and settings that lose data: one connection of a service does */
    bool only_reads; /* it leaves PostgreSQL's schema as it is, and a standby will do */
} ty_store_desc;

/* The error reads on from the name of a setting, and never quotes the URL, which may hold a password. */
ty_status ty_store_check_url(const char *url, ty_error *error);

/* For these two, the URL has been checked. Its scheme chooses between "Redis" and "PostgreSQL". */
const char *ty_store_kind(const char *url);
ty_store *ty_store_create(ty_loop *loop, const ty_store_desc *desc);

/* Every call that is under way ends first, with an error. */
void ty_store_destroy(ty_store *store);
bool ty_store_is_ready(const ty_store *store);

/* Why the last attempt to connect has failed. NULL while it is ready, and before the first has ended. */
const char *ty_store_problem(const ty_store *store);

/* From a commit that was refused for want of room, until there is some. */
bool ty_store_is_full(const ty_store *store);

/* The same epoch, and a new stamp. */
ty_version ty_version_after(ty_version version);

const char *ty_write_result_text(ty_write_result result);

/* The part, or NULL. */
const ty_bytes *ty_stored_part(const ty_stored *stored, uint32_t id);

/* In each callback, either the result or `error` is set, and both are borrowed. TY_UNAVAILABLE means that nothing was
 * written, TY_OUTCOME_UNKNOWN that some may have been, and TY_DATA_LOSS that a record is damaged or of a newer format.
 */
typedef void (*ty_read_fn)(const ty_stored *stored, const ty_error *error, void *data);
typedef void (*ty_commit_fn)(const ty_write_result *results, const ty_error *error, void *data);
typedef void (*ty_scan_fn)(const char *const *keys, size_t count, uint64_t cursor, const ty_error *error, void *data);
typedef void (*ty_due_fn)(const char *const *keys, size_t count, const ty_error *error, void *data);
typedef void (*ty_count_fn)(uint64_t count, const ty_error *error, void *data);

/* A record that does not exist has a zeroed version. An audit also gets the ledger and the whole inbox, all as they
 * were at one instant. */
void ty_store_read(ty_store *store, const char *key, bool audits, ty_read_fn done, void *data);

/* The record's version, no parts, and up to `most` parcels, at one instant. */
void ty_store_read_inbox(ty_store *store, const char *key, uint32_t most, ty_read_fn done, void *data);

/* Up to `most` of the keys that are due at `now_ms`, earliest first. Each becomes due again at `again_ms`, so that
 * callers share them out, and one that is then not written is not forgotten. It works while the store is full. */
void ty_store_take_due(ty_store *store, uint64_t now_ms, uint64_t again_ms, uint32_t most, ty_due_fn done, void *data);

/* Applies each set on its own; `count` is at least 1. What is done is on disk. `writes` is borrowed only for the call,
 * and `done` may be NULL. */
void ty_store_commit(ty_store *store, const ty_write *writes, size_t count, ty_commit_fn done, void *data);

/* Lists some of the keys that have a record or an inbox. Begin with cursor 0, and go on until it comes back as 0. A key
 * may be listed twice. */
void ty_store_scan(ty_store *store, uint64_t cursor, ty_scan_fn done, void *data);

/* How many services run on this store: the connections that have `reports` set. */
void ty_store_count_users(ty_store *store, ty_count_fn done, void *data);

#endif
