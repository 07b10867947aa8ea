/* Stands in for the store. It never fails, and keeps every ledger whole. */
#include "tests/harness/harness.h"

#include "base/memory.h"
#include "storage.pb-c.h"
#include "store/driver.h"

typedef struct record {
    ty_stored stored;
    ty_buf parts, parcels, ledger;
    UT_hash_handle hh;
    char key[];
} record;

typedef struct memory_store {
    ty_store store;
    ty_loop *loop;
} memory_store;

static record *records;

static record *record_at(const char *key)
{
    record *found;
    HASH_FIND_STR(records, key, found);
    if (!found) {
        found = ty_heap_zeroed(1, sizeof *found + strlen(key) + 1);
        memcpy(found->key, key, strlen(key));
        HASH_ADD_STR(records, key, found);
    }
    return found;
}

static ty_bytes keep(const void *bytes, size_t size_bytes)
{
    return (ty_bytes){ty_arena_copy(&test_memory, bytes, size_bytes), size_bytes};
}

ty_stored memory_store_look(const char *key)
{
    const record *found = record_at(key);
    ty_stored copy = found->stored;
    copy.parts = (const void *)keep(ty_buf_bytes(&found->parts), ty_buf_size(&found->parts)).bytes;
    copy.part_count = ty_buf_size(&found->parts) / sizeof(ty_part);
    copy.parcels = (const void *)keep(ty_buf_bytes(&found->parcels), ty_buf_size(&found->parcels)).bytes;
    copy.inbox_count = copy.parcel_count = ty_buf_size(&found->parcels) / sizeof(ty_bytes);
    copy.ledger = keep(ty_buf_bytes(&found->ledger), ty_buf_size(&found->ledger));
    return copy;
}

static void set_part(record *into, const ty_part *part)
{
    ty_part *kept = (void *)ty_buf_bytes(&into->parts),
            added = {part->id, keep(part->value.bytes, part->value.size_bytes)};
    for (size_t i = 0; i < ty_buf_size(&into->parts) / sizeof added; i++) {
        if (kept[i].id == part->id) {
            kept[i] = added;
            return;
        }
    }
    ty_buf_append(&into->parts, &added, sizeof added);
}

void memory_store_put(const char *key, const ProtobufCMessage *value)
{
    uint8_t *bytes = ty_arena_alloc(&test_memory, protobuf_c_message_get_packed_size(value));
    set_part(record_at(key), &(ty_part){STORAGE__PART__VALUE, {bytes, protobuf_c_message_pack(value, bytes)}});
    record_at(key)->stored.version = ty_version_after((ty_version){0});
}

/* Answers come in a later turn. */

typedef struct answer {
    ty_mail mail;
    ty_read_fn read;
    ty_commit_fn committed;
    ty_due_fn due;
    void *data;
    ty_stored stored;
    ty_buf list; /* of results or keys */
} answer;

static void deliver(ty_mail *mail)
{
    answer *given = TY_OWNER(mail, answer, mail);
    const void *list = ty_buf_bytes(&given->list);
    if (given->read)
        given->read(&given->stored, NULL, given->data);
    else if (given->committed)
        given->committed(list, NULL, given->data);
    else
        given->due(list, ty_buf_size(&given->list) / sizeof(char *), NULL, given->data);
    ty_buf_release(&given->list);
    free(given);
}

static void answer_later(ty_store *store, answer *given)
{
    given->mail.deliver = deliver;
    ty_loop_post(TY_OWNER(store, memory_store, store)->loop, ty_heap_copy(given, sizeof *given));
}

static void read_record(ty_store *store, ty_reading how, const char *key, uint32_t most, ty_read_fn done, void *data)
{
    answer given = {.read = done, .data = data, .stored = memory_store_look(key)};
    if (how != TY_READ_AUDIT)
        given.stored.parcel_count = TY_MIN(given.stored.parcel_count, most);
    answer_later(store, &given);
}

static void take_due(ty_store *store, uint64_t now_ms, uint64_t again_ms, uint32_t most, ty_due_fn done, void *data)
{
    answer given = {.due = done, .data = data};
    for (record *each = records; each && most; each = each->hh.next) {
        if (!each->stored.due_ms || each->stored.due_ms > now_ms)
            continue;
        ty_buf_append(&given.list, &(const char *){each->key}, sizeof(char *));
        each->stored.due_ms = again_ms;
        most--;
    }
    answer_later(store, &given);
}

static ty_write_result check(const ty_write *write)
{
    if (record_at(write->key)->stored.version.stamp != write->expected.stamp)
        return TY_WRITE_STALE;
    bool is_guarded = !write->guard_key || record_at(write->guard_key)->stored.version.epoch == write->guard_epoch;
    return is_guarded ? TY_WRITE_DONE : TY_WRITE_GUARD_STALE;
}

static void apply(const ty_write *write)
{
    record *written = record_at(write->key);
    const ty_waking *waking =
        write->next.stamp || (!write->expected.stamp && write->waking) ? write->waking : &(ty_waking){0};
    written->stored.version = write->next;
    for (size_t i = 0; i < write->part_count; i++)
        set_part(written, &write->parts[i]);
    ty_buf_append(&written->ledger, write->ledger.bytes, write->ledger.size_bytes);
    if (!write->next.stamp) {
        ty_buf_release(&written->parts);
        ty_buf_release(&written->ledger);
    }
    if (waking) {
        ty_buf_consume(&written->parcels, waking->taken * sizeof(ty_bytes));
        written->stored.due_ms = ty_buf_size(&written->parcels) && !waking->is_full ? 1 : waking->at_ms;
    }
    for (size_t i = 0; i < write->posting_count; i++) {
        record *to = record_at(write->postings[i].to);
        ty_bytes parcel = keep(write->postings[i].parcel.bytes, write->postings[i].parcel.size_bytes);
        ty_buf_append(&to->parcels, &parcel, sizeof parcel);
        to->stored.due_ms = 1;
    }
}

static void commit(ty_store *store, const ty_write *writes, size_t count, ty_commit_fn done, void *data)
{
    answer given = {.committed = done, .data = data};
    for (size_t first = 0, end = 0; first < count;) {
        ty_write_result result = TY_WRITE_DONE;
        do {
            ty_write_result its = check(&writes[end++]);
            result = TY_MAX(result, its);
        } while (end < count && writes[end].joins_previous);
        for (; first < end; first++) {
            if (result == TY_WRITE_DONE)
                apply(&writes[first]);
            ty_buf_append(&given.list, &result, sizeof result);
        }
    }
    answer_later(store, &given);
}

static bool is_ready(const ty_store *store)
{
    (void)store;
    return true;
}

/* Services neither scan a store nor destroy one. */
ty_store *ty_store_create(ty_loop *loop, const ty_store_desc *desc)
{
    (void)desc;
    static const ty_store_driver driver = {
        .is_ready = is_ready, .read = read_record, .take_due = take_due, .commit = commit};
    return ty_arena_copy(&test_memory, &(memory_store){{&driver}, loop}, sizeof(memory_store));
}
