#include "store/postgres_batch.h"

#include "base/memory.h"
#include "storage.pb-c.h"
#include "wire/body.h"
#include "wire/text.h"

#include <endian.h>
#include <uthash.h>

#define LATEST_MS (UINT64_C(1) << 43) /* in 2248; a timestamp is computed through a double */

enum {
    /* The answer then fits the server's buffer, so it never waits for Tyr to read before it commits. */
    BATCH_WRITES = 1000,
    BATCH_BYTES = 4 << 20,
    LONGEST_KEY_BYTES = 2000,

    /* PostgreSQL's numbers for types. */
    BYTEA = 17,
    BIGINT = 20,
    TEXT = 25,
};

/* clang-format off */
typedef enum column {
    W_KEY, W_SET, W_EPOCH, W_STAMP, W_NEXT_EPOCH, W_NEXT_STAMP, W_GUARD, W_GUARD_EPOCH, W_CARRIES, W_TAKEN, W_FULL, W_AT_MS,
    W_LAST,
    P_WRITE, P_KEY, P_PART, P_VALUE,
    E_WRITE, E_KEY, E_OPENS, E_AT_MS, E_ITEM, E_AMOUNT, E_BALANCE, E_UNIQUE, E_REVISION, E_CARRIED, E_REASON, E_COUNTERPART, E_MORE,
    M_WRITE, M_TO, M_PARCEL,
    COLUMNS
} column;
/* clang-format on */

/* The others are BIGINT. */
static const uint32_t types[COLUMNS] = {
    [W_KEY] = TEXT,    [W_GUARD] = TEXT,       [W_LAST] = BYTEA, [P_KEY] = TEXT, [P_VALUE] = BYTEA,  [E_KEY] = TEXT,
    [E_REASON] = TEXT, [E_COUNTERPART] = TEXT, [E_MORE] = BYTEA, [M_TO] = TEXT,  [M_PARCEL] = BYTEA,
};

/* How a binary array starts. Each element follows behind its size. */
typedef struct array_head {
    uint32_t dimensions, has_nulls, type, count, first_index;
} array_head;

typedef struct touched {
    bool written, changes_epoch;
    UT_hash_handle hh;
} touched;

struct ty_batch {
    ty_buf arrays[COLUMNS];
    uint32_t counts[COLUMNS];
    size_t size_bytes;
    touched *keys;
    ty_arena arena;
};

ty_batch *ty_batch_create(void)
{
    ty_batch *batch = TY_NEW(ty_batch);
    for (size_t i = 0; i < COLUMNS; i++)
        ty_buf_extend(&batch->arrays[i], sizeof(array_head));
    return batch;
}

void ty_batch_destroy(ty_batch *batch)
{
    for (size_t i = 0; i < COLUMNS; i++)
        ty_buf_release(&batch->arrays[i]);
    HASH_CLEAR(hh, batch->keys);
    ty_arena_release(&batch->arena);
    free(batch);
}

void ty_batch_parameters(ty_batch *batch, ty_parameters *parameters)
{
    ty_parameters_number(parameters, TY_STORE_FORMAT);
    for (size_t i = 0; i < COLUMNS; i++) {
        array_head head = {htobe32(1), 0, htobe32(types[i] ? types[i] : BIGINT), htobe32(batch->counts[i]), htobe32(1)};
        memcpy(ty_buf_bytes(&batch->arrays[i]), &head, sizeof head);
        ty_parameters_bytes(parameters, ty_buf_bytes(&batch->arrays[i]), ty_buf_size(&batch->arrays[i]));
    }
}

/* Which keys it has. */

static touched *find(const ty_batch *batch, const char *key)
{
    touched *found;
    HASH_FIND(hh, batch->keys, key, strlen(key), found);
    return found;
}

static touched *touch(ty_batch *batch, const char *key)
{
    touched *found = find(batch, key);
    if (!found) {
        found = ty_arena_zeroed(&batch->arena, 1, sizeof *found);
        const char *kept = ty_arena_copy(&batch->arena, key, strlen(key));
        HASH_ADD_KEYPTR(hh, batch->keys, kept, strlen(kept), found);
    }
    return found;
}

bool ty_batch_touches(const ty_batch *batch, const char *key)
{
    return find(batch, key) != NULL;
}

bool ty_batch_has_room(const ty_batch *batch, const ty_write *set, size_t count)
{
    for (const ty_write *write = set; write < set + count; write++) {
        const touched *own = find(batch, write->key), *guard = write->guard_key ? find(batch, write->guard_key) : NULL;
        if ((own && own->written) || (guard && guard->changes_epoch))
            return false;
    }
    return batch->counts[W_KEY] < BATCH_WRITES && batch->size_bytes < BATCH_BYTES;
}

/* What the tables can hold. */

static bool is_text(const char *text)
{
    return ty_text_is_valid(text, strlen(text));
}

bool ty_batch_key_is_sound(const char *key)
{
    return *key && strlen(key) <= LONGEST_KEY_BYTES && is_text(key);
}

typedef struct ledgers {
    const Storage__Ledger *appended, *carried;
} ledgers;

static const Storage__Ledger *unpack_ledger(ty_bytes packed, ty_arena *arena)
{
    static const Storage__Ledger none = STORAGE__LEDGER__INIT;
    if (!packed.size_bytes)
        return &none;
    const Storage__Ledger *ledger =
        ty_body_unpack(&storage__ledger__descriptor, packed.bytes, packed.size_bytes, arena);
    for (size_t i = 0; ledger && i < ledger->n_entries; i++) {
        const Storage__Entry *entry = ledger->entries[i];
        if (entry->at_ms >= LATEST_MS || !is_text(entry->reason) || !is_text(entry->counterpart))
            return NULL;
    }
    return ledger;
}

static bool carries(const ty_write *write)
{
    return write->carries && write->ledger.size_bytes;
}

static bool is_sound(const ty_write *write, ledgers *unpacked, ty_arena *arena)
{
    for (size_t i = 0; i < write->posting_count; i++)
        if (!ty_batch_key_is_sound(write->postings[i].to))
            return false;
    unpacked->appended = unpack_ledger(write->ledger, arena);
    unpacked->carried = unpack_ledger(carries(write) ? write->carried : (ty_bytes){0}, arena);
    return unpacked->appended && unpacked->carried && ty_batch_key_is_sound(write->key) &&
           (!write->guard_key || ty_batch_key_is_sound(write->guard_key));
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool repeats_a_key(const ty_write *set, size_t count, ty_arena *arena)
{
    const char **keys = ty_arena_alloc(arena, count * sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = set[i].key;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (strcmp(keys[i - 1], keys[i]) == 0)
            return true;
    return false;
}

/* Adding. */

static void put_bytes(ty_batch *batch, column to, const void *bytes, size_t size_bytes)
{
    ty_buf_append(&batch->arrays[to], &(uint32_t){htobe32((uint32_t)size_bytes)}, sizeof(uint32_t));
    ty_buf_append(&batch->arrays[to], bytes, size_bytes);
    batch->counts[to]++;
    batch->size_bytes += size_bytes;
}

static void put_text(ty_batch *batch, column to, const char *text)
{
    put_bytes(batch, to, text, strlen(text));
}

static void put(ty_batch *batch, column to, uint64_t number)
{
    put_bytes(batch, to, &(uint64_t){htobe64(number)}, sizeof number);
}

static void add_entries(ty_batch *batch, const char *key, const Storage__Ledger *ledger, bool opens_a_stretch)
{
    ty_buf more = {0};
    for (size_t i = 0; i < ledger->n_entries; i++) {
        Storage__Entry rest = *ledger->entries[i];
        put(batch, E_WRITE, batch->counts[W_KEY]);
        put_text(batch, E_KEY, key);
        put(batch, E_OPENS, opens_a_stretch);
        put(batch, E_AT_MS, rest.at_ms);
        put(batch, E_ITEM, rest.item);
        put(batch, E_AMOUNT, (uint64_t)rest.amount);
        put(batch, E_BALANCE, rest.balance);
        put(batch, E_UNIQUE, rest.unique);
        put(batch, E_REVISION, rest.revision);
        put(batch, E_CARRIED, rest.carried != 0);
        put_text(batch, E_REASON, rest.reason);
        put_text(batch, E_COUNTERPART, rest.counterpart);
        rest.at_ms = rest.balance = rest.unique = rest.revision = 0;
        rest.amount = rest.item = 0;
        rest.carried = false;
        rest.reason = rest.counterpart = "";
        ty_buf_truncate(&more, 0);
        ty_body_pack(&more, &rest.base);
        put_bytes(batch, E_MORE, ty_buf_bytes(&more), ty_buf_size(&more));
    }
    ty_buf_release(&more);
}

static void add_head(ty_batch *batch, const ty_write *write, size_t set)
{
    bool stays = write->next.stamp != 0;
    const ty_waking *waking = write->waking ? write->waking : &(const ty_waking){0};
    put_text(batch, W_KEY, write->key);
    put(batch, W_SET, set);
    put(batch, W_EPOCH, write->expected.stamp ? write->expected.epoch : 0);
    put(batch, W_STAMP, write->expected.stamp);
    put(batch, W_NEXT_EPOCH, stays ? write->next.epoch : 0);
    put(batch, W_NEXT_STAMP, write->next.stamp);
    put_text(batch, W_GUARD, write->guard_key ? write->guard_key : "");
    put(batch, W_GUARD_EPOCH, write->guard_epoch);
    put(batch, W_CARRIES, carries(write));
    put(batch, W_TAKEN, write->waking || !stays ? waking->taken : UINT64_MAX);
    put(batch, W_FULL, (stays || !write->expected.stamp) && waking->is_full);
    put(batch, W_AT_MS, stays ? waking->at_ms : 0);
    put_bytes(batch, W_LAST, waking->last_starts.bytes, waking->taken ? waking->last_starts.size_bytes : 0);
    touched *own = touch(batch, write->key);
    own->written = true;
    own->changes_epoch = !stays || !write->expected.stamp || write->next.epoch != write->expected.epoch;
}

/* The lists name a write by its number from 1, which is the count so far. */
static void add_write(ty_batch *batch, const ty_write *write, const ledgers *unpacked, size_t set)
{
    add_head(batch, write, set);
    for (size_t i = 0; i < write->part_count; i++) {
        put(batch, P_WRITE, batch->counts[W_KEY]);
        put_text(batch, P_KEY, write->key);
        put(batch, P_PART, write->parts[i].id);
        put_bytes(batch, P_VALUE, write->parts[i].value.bytes, write->parts[i].value.size_bytes);
    }
    add_entries(batch, write->key, unpacked->appended, false);
    add_entries(batch, write->key, unpacked->carried, true);
    for (const ty_posting *posting = write->postings; posting && posting < write->postings + write->posting_count;
         posting++) {
        put(batch, M_WRITE, batch->counts[W_KEY]);
        put_text(batch, M_TO, posting->to);
        put_bytes(batch, M_PARCEL, posting->parcel.bytes, posting->parcel.size_bytes);
        touch(batch, posting->to);
    }
}

bool ty_batch_add(ty_batch *batch, const ty_write *set, size_t count, size_t *place)
{
    ty_arena scratch = {0};
    ledgers *unpacked = ty_arena_alloc(&scratch, count * sizeof *unpacked);
    bool sound = !repeats_a_key(set, count, &scratch);
    for (size_t i = 0; sound && i < count; i++)
        sound = is_sound(&set[i], &unpacked[i], &scratch);
    *place = batch->counts[W_KEY];
    for (size_t i = 0; sound && i < count; i++)
        add_write(batch, &set[i], &unpacked[i], *place);
    ty_arena_release(&scratch);
    return sound;
}
