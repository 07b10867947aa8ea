#include "store/driver.h"

#include "base/log.h"
#include "base/memory.h"
#include "storage.pb-c.h"
#include "store/postgres_batch.h"
#include "store/postgres_url.h"
#include "wire/body.h"

#include <inttypes.h>

/* The advisory lock that each process shares while it runs. The first number is "tyr", as in schema.sql. */
#define LOCK_CLASS "7633266"
#define IN_USE "2"

enum {
    SCAN_KEYS = 1000,
    REPEATED = 4,
};

/* Every statement finds its rows by key, and a plan that was made for empty tables is kept as they grow. A lock that
 * does not come ends in an answer before the connection is given up. */
#define SESSION                                                                                                 \
    "SELECT set_config(name, value, false) FROM (VALUES ('enable_seqscan', 'off'), ('enable_hashjoin', 'off')," \
    " ('enable_mergejoin', 'off'), ('enable_material', 'off'), ('jit', 'off'),"                                 \
    " ('plan_cache_mode', 'force_generic_plan'), ('default_transaction_isolation', 'read committed'),"          \
    " ('tcp_keepalives_idle', '10'), ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),"          \
    " ('lock_timeout', '%u'), ('tyr.only_reads', '%d')) AS wanted (name, value)"

static const char schema[] =
#include "common/store/schema.sql.h"
    ;

static const char read_statement[] =
#include "common/store/read.sql.h"
    ;

enum {
    READ,
    COMMIT,
    TAKE_DUE,
    SCAN,
    COUNT_USERS,
    RISKS,
};

static const char *const statements[] = {
    [READ] = read_statement,
    [COMMIT] =
        ("SELECT tyr.commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19,"
         " $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34)"),
    /* It passes over what a commit has locked, so it is part of no deadlock. */
    [TAKE_DUE] =
        ("WITH due AS MATERIALIZED (SELECT key, due_ms FROM tyr.records WHERE due_ms <= $1::bigint"
         " ORDER BY due_ms, key LIMIT $3::bigint FOR NO KEY UPDATE SKIP LOCKED),"
         " put_off AS (UPDATE tyr.records SET due_ms = $2::bigint WHERE key = ANY (ARRAY(SELECT key FROM due)))"
         " SELECT key FROM due ORDER BY due_ms, key"),
    [SCAN] = "SELECT key, id FROM tyr.records WHERE id > $1::bigint ORDER BY id LIMIT $2::bigint",
    [COUNT_USERS] =
        ("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = " LOCK_CLASS " AND objid = " IN_USE
         " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"),
    [RISKS] = ("SELECT name, risk FROM (VALUES ('fsync', 'a power cut can destroy the database'),"
               " ('full_page_writes', 'a power cut can damage pages on most file systems'),"
               " ('synchronous_commit', 'a crash loses confirmed commits')) AS risks (name, risk)"
               " WHERE current_setting(name) = 'off'"),
    NULL,
};

typedef struct postgres_store {
    ty_store base;
    ty_loop *loop;
    ty_postgres *postgres;
    bool reports;
    char *session;
    const char *greeting[4];
    struct group *open; /* it gathers commits for as long as another is with the server */
    unsigned groups_in_flight;
    ty_chore send;
} postgres_store;

static ty_postgres *postgres_of(const ty_store *store)
{
    return ((const postgres_store *)store)->postgres;
}

/* Writing. A statement costs a sync, so the commits of many callers go as one. */

typedef struct committing {
    ty_commit_fn done;
    void *data;
    size_t sets_left;
    bool may_have_written;
    ty_error error;
    ty_write_result results[];
} committing;

typedef struct sent_set {
    committing *commit;
    size_t first, count; /* among its commit's writes */
    size_t place;        /* in the batch */
    bool sound;
} sent_set;

typedef struct group {
    postgres_store *store;
    ty_batch *batch;
    ty_buf sets;
} group;

static void settle_set(const sent_set *set, const PGresult *result, const ty_error *error)
{
    committing *commit = set->commit;
    commit->may_have_written |= result || error->status != TY_UNAVAILABLE;
    if (error)
        commit->error = *error;
    int digit = TY_WRITE_DAMAGED;
    if (result && set->sound && set->place < (size_t)PQgetlength(result, 0, 0))
        digit = PQgetvalue(result, 0, 0)[set->place] - '0';
    for (size_t i = set->first; i < set->first + set->count; i++)
        commit->results[i] = digit == REPEATED ? TY_WRITE_DONE : (ty_write_result)digit;
    if (--commit->sets_left)
        return;
    bool whole = commit->error.status == TY_OK;
    commit->error.status = commit->may_have_written ? TY_OUTCOME_UNKNOWN : TY_UNAVAILABLE;
    commit->done(whole ? commit->results : NULL, whole ? NULL : &commit->error, commit->data);
    free(commit);
}

static void on_committed(const PGresult *result, const ty_error *error, void *data)
{
    group *sent = data;
    sent->store->groups_in_flight--;
    ty_chore_this_turn(sent->store->loop, &sent->store->send);
    for (size_t at = 0; at < ty_buf_size(&sent->sets); at += sizeof(sent_set))
        settle_set(memcpy(&(sent_set){0}, ty_buf_bytes(&sent->sets) + at, sizeof(sent_set)), result, error);
    ty_buf_release(&sent->sets);
    free(sent);
}

static void send_open_group(postgres_store *store)
{
    group *open = store->open;
    store->open = NULL;
    store->groups_in_flight++;
    ty_parameters parameters = {0};
    ty_batch_parameters(open->batch, &parameters);
    ty_postgres_run(store->postgres, COMMIT, &parameters, on_committed, open);
    ty_batch_destroy(open->batch);
}

static void send_if_idle(ty_chore *chore)
{
    postgres_store *store = TY_OWNER(chore, postgres_store, send);
    if (store->open && !store->groups_in_flight)
        send_open_group(store);
}

static void start_commit(ty_store *base, const ty_write *writes, size_t count, ty_commit_fn done, void *data)
{
    postgres_store *store = (postgres_store *)base;
    committing *commit = ty_heap_zeroed(1, sizeof *commit + count * sizeof *commit->results);
    commit->done = done;
    commit->data = data;
    for (size_t at = 0; at < count;) {
        sent_set set = {commit, at};
        do
            set.count++;
        while (++at < count && writes[at].joins_previous);
        if (store->open && !ty_batch_has_room(store->open->batch, writes + set.first, set.count))
            send_open_group(store);
        if (!store->open)
            store->open = ty_heap_copy(&(group){store, ty_batch_create()}, sizeof(group));
        set.sound = ty_batch_add(store->open->batch, writes + set.first, set.count, &set.place);
        ty_buf_append(&store->open->sets, &set, sizeof set);
        commit->sets_left++;
    }
    ty_chore_this_turn(store->loop, &store->send);
}

/* Reading. The columns and the kinds of row are those of read.sql. */

/* clang-format off */
enum { RECORD_ROW, PART_ROW, PARCEL_ROW, ENTRY_ROW };
enum { KIND, FORMAT, EPOCH, STAMP, PARCELS, DUE_MS };
enum { ID = 1, AT_MS, ITEM, AMOUNT, BALANCE, UNIQUE, REVISION, CARRIED, REASON, COUNTERPART, BYTES };
/* clang-format on */

typedef struct reading {
    ty_read_fn done;
    void *data;
    char key[];
} reading;

static ty_bytes bytes_of(const PGresult *result, int row)
{
    return (ty_bytes){(const uint8_t *)PQgetvalue(result, row, BYTES), (size_t)PQgetlength(result, row, BYTES)};
}

static bool append_entry(const PGresult *result, int row, ty_buf *ledger, ty_arena *arena)
{
    ty_bytes more = bytes_of(result, row);
    Storage__Entry *entry = more.size_bytes
                                ? ty_body_unpack(&storage__entry__descriptor, more.bytes, more.size_bytes, arena)
                                : &(Storage__Entry)STORAGE__ENTRY__INIT;
    if (!entry)
        return false;
    entry->at_ms = ty_result_number(result, row, AT_MS);
    entry->item = (uint32_t)ty_result_number(result, row, ITEM);
    entry->amount = (int64_t)ty_result_number(result, row, AMOUNT);
    entry->balance = ty_result_number(result, row, BALANCE);
    entry->unique = ty_result_number(result, row, UNIQUE);
    entry->revision = ty_result_number(result, row, REVISION);
    entry->carried = ty_result_number(result, row, CARRIED) != 0;
    entry->reason = PQgetvalue(result, row, REASON);
    entry->counterpart = PQgetvalue(result, row, COUNTERPART);
    Storage__Ledger one = STORAGE__LEDGER__INIT;
    one.n_entries = 1;
    one.entries = &entry;
    ty_body_pack(ledger, &one.base);
    return true;
}

static ty_status parse_rows(const PGresult *result, ty_stored *stored, ty_buf *ledger, ty_arena *arena, ty_error *error)
{
    int rows = PQntuples(result);
    ty_part *parts = ty_arena_alloc(arena, (size_t)rows * sizeof *parts);
    ty_bytes *parcels = ty_arena_alloc(arena, (size_t)rows * sizeof *parcels);
    *stored = (ty_stored){.parts = parts, .parcels = parcels};
    for (int row = 0; row < rows; row++) {
        uint64_t kind = ty_result_number(result, row, KIND);
        if (kind == RECORD_ROW && ty_result_number(result, row, FORMAT) > TY_STORE_FORMAT)
            return ty_fail(error, TY_DATA_LOSS, "it has format %" PRIu64 ", and this build reads up to %d",
                           ty_result_number(result, row, FORMAT), TY_STORE_FORMAT);
        if (kind == RECORD_ROW) {
            stored->version = (ty_version){ty_result_number(result, row, EPOCH), ty_result_number(result, row, STAMP)};
            stored->inbox_count = ty_result_number(result, row, PARCELS);
            stored->due_ms = ty_result_number(result, row, DUE_MS);
        } else if (kind == PART_ROW) {
            parts[stored->part_count++] = (ty_part){(uint32_t)ty_result_number(result, row, ID), bytes_of(result, row)};
        } else if (kind == PARCEL_ROW) {
            parcels[stored->parcel_count++] = bytes_of(result, row);
        } else if (!append_entry(result, row, ledger, arena)) {
            return ty_fail(error, TY_DATA_LOSS, "an entry of its ledger does not decode");
        }
    }
    stored->ledger = (ty_bytes){ty_buf_bytes(ledger), ty_buf_size(ledger)};
    return stored->part_count && !stored->version.stamp ? ty_fail(error, TY_DATA_LOSS, "it has no version") : TY_OK;
}

static void on_read(const PGresult *result, const ty_error *failure, void *data)
{
    reading *asked = data;
    ty_arena arena = {0};
    ty_buf ledger = {0};
    ty_stored stored;
    ty_error error;
    if (!result)
        ty_fail(&error, TY_UNAVAILABLE, "%s", failure->message);
    else if (parse_rows(result, &stored, &ledger, &arena, &error) != TY_OK)
        ty_fail(&error, error.status, "the record %s cannot be read: %s", asked->key, error.message);
    else
        error.status = TY_OK;
    asked->done(error.status == TY_OK ? &stored : NULL, error.status == TY_OK ? NULL : &error, asked->data);
    ty_buf_release(&ledger);
    ty_arena_release(&arena);
    free(asked);
}

static void start_reading(ty_store *base, ty_reading how, const char *key, uint32_t most, ty_read_fn done, void *data)
{
    postgres_store *store = (postgres_store *)base;
    if (store->open && ty_batch_touches(store->open->batch, key))
        send_open_group(store); /* a read sees the commits that were asked for before it */
    size_t key_bytes = strlen(key);
    reading *asked = ty_heap_zeroed(1, sizeof *asked + key_bytes + 1);
    asked->done = done;
    asked->data = data;
    memcpy(asked->key, key, key_bytes + 1);
    ty_parameters parameters = {0};
    ty_parameters_bytes(&parameters, key, ty_batch_key_is_sound(key) ? key_bytes : 0);
    ty_parameters_number(&parameters, how != TY_READ_INBOX);
    ty_parameters_number(&parameters, how == TY_READ_AUDIT ? INT64_MAX : most);
    ty_parameters_number(&parameters, how == TY_READ_AUDIT);
    ty_postgres_run(store->postgres, READ, &parameters, on_read, asked);
}

/* Lists of keys, and counts. */

typedef struct asking {
    ty_due_fn due;
    ty_scan_fn scanned;
    ty_count_fn counted;
    void *data;
} asking;

static void on_keys(const PGresult *result, const ty_error *error, void *data)
{
    asking asked = *(asking *)data;
    free(data);
    int count = result ? PQntuples(result) : 0;
    const char **keys = result ? ty_heap_zeroed((size_t)count, sizeof *keys) : NULL;
    for (int row = 0; row < count; row++)
        keys[row] = PQgetvalue(result, row, 0);
    if (asked.due)
        asked.due(keys, (size_t)count, error, asked.data);
    else
        asked.scanned(keys, (size_t)count, count == SCAN_KEYS ? ty_result_number(result, count - 1, 1) : 0, error,
                      asked.data);
    free(keys);
}

static void take_due(ty_store *store, uint64_t now_ms, uint64_t again_ms, uint32_t most, ty_due_fn done, void *data)
{
    ty_parameters parameters = {0};
    ty_parameters_number(&parameters, now_ms);
    ty_parameters_number(&parameters, again_ms);
    ty_parameters_number(&parameters, most);
    ty_postgres_run(postgres_of(store), TAKE_DUE, &parameters, on_keys,
                    ty_heap_copy(&(asking){.due = done, .data = data}, sizeof(asking)));
}

static void scan(ty_store *store, uint64_t cursor, ty_scan_fn done, void *data)
{
    ty_parameters parameters = {0};
    ty_parameters_number(&parameters, cursor);
    ty_parameters_number(&parameters, SCAN_KEYS);
    ty_postgres_run(postgres_of(store), SCAN, &parameters, on_keys,
                    ty_heap_copy(&(asking){.scanned = done, .data = data}, sizeof(asking)));
}

static void on_counted(const PGresult *result, const ty_error *error, void *data)
{
    asking asked = *(asking *)data;
    free(data);
    asked.counted(result ? ty_result_number(result, 0, 0) : 0, error, asked.data);
}

static void count_users(ty_store *store, ty_count_fn done, void *data)
{
    ty_postgres_run(postgres_of(store), COUNT_USERS, &(ty_parameters){0}, on_counted,
                    ty_heap_copy(&(asking){.counted = done, .data = data}, sizeof(asking)));
}

/* The connection. */

static void on_risks(const PGresult *result, const ty_error *error, void *data)
{
    (void)data;
    if (!result)
        TY_WARN("cannot check whether PostgreSQL keeps its data: %s", error->message);
    for (int row = 0; result && row < PQntuples(result); row++)
        TY_WARN("PostgreSQL is set to lose data: with `%s = off`, %s. Set it to `on`", PQgetvalue(result, row, 0),
                PQgetvalue(result, row, 1));
}

static void on_ready(void *data)
{
    const postgres_store *store = data;
    if (store->reports)
        ty_postgres_run(store->postgres, RISKS, &(ty_parameters){0}, on_risks, NULL);
}

static ty_store *create(ty_loop *loop, const ty_store_desc *desc)
{
    postgres_store *store = TY_NEW(postgres_store);
    store->loop = loop;
    store->reports = desc->reports;
    store->send.run = send_if_idle;
    store->session = ty_heap_format(SESSION, TY_MAX(desc->timeout_ms / 2, 1), desc->only_reads);
    store->greeting[0] = store->session;
    store->greeting[1] = schema;
    if (desc->reports)
        store->greeting[2] = "SELECT pg_advisory_lock_shared(" LOCK_CLASS ", " IN_USE ")";
    store->postgres = ty_postgres_create(loop, &(ty_postgres_desc){.url = desc->url,
                                                                   .timeout_ms = desc->timeout_ms,
                                                                   .quiet = !desc->reports,
                                                                   .accepts_standby = desc->only_reads,
                                                                   .greeting = store->greeting,
                                                                   .statements = statements,
                                                                   .ready = on_ready,
                                                                   .data = store});
    return &store->base;
}

static void destroy(ty_store *base)
{
    postgres_store *store = (postgres_store *)base;
    if (store->open)
        send_open_group(store);
    ty_postgres_destroy(store->postgres);
    ty_chore_cancel(&store->send);
    free(store->session);
    free(store);
}

static bool is_ready(const ty_store *store)
{
    return ty_postgres_is_ready(postgres_of(store));
}

static const char *problem(const ty_store *store)
{
    return ty_postgres_problem(postgres_of(store));
}

static ty_status check_url(const char *text, ty_error *error)
{
    ty_postgres_url url;
    ty_status status = ty_postgres_url_parse(text, &url, error);
    ty_postgres_url_release(&url);
    return status;
}

const ty_store_driver ty_postgres_driver = {.check_url = check_url,
                                            .create = create,
                                            .destroy = destroy,
                                            .is_ready = is_ready,
                                            .problem = problem,
                                            .read = start_reading,
                                            .take_due = take_due,
                                            .commit = start_commit,
                                            .scan = scan,
                                            .count_users = count_users};
