/* Stored records: the fields of one in Redis, through the driver, into an entity. An input is their names and values,
 * each a piece. */
#include "tests/fuzz/fuzz.h"

#include "body_sample.pb-c.h"
#include "runtime/saved.h"
#include "storage.pb-c.h"
#include "store/driver.h"
#include "tests/fuzz/stand_ins.h"
#include "wire/body.h"
#include "wire/outcomes.h"
#include "wire/packed.h"
#include "wire/replay.h"

enum {
    MODULE = STORAGE__PART__FIRST_MODULE,
    MOST_FIELDS = 32,
};

static void *unpack(const ty_stored *stored, uint32_t id, const ProtobufCMessageDescriptor *type)
{
    const ty_bytes *part = ty_stored_part(stored, id);
    return part ? ty_body_unpack(type, part->bytes, part->size_bytes, &fuzz_memory) : NULL;
}

/* These two parts hold runs of packed messages, which a world hands on as they are. */

static void use_requests(const Storage__Requests *requests)
{
    ty_outcomes outcomes = {.highest = requests->highest};
    ty_buf_append(&outcomes.others, requests->others.data, requests->others.len);
    ty_message reply, request = {.number = requests->highest};
    if (ty_outcomes_find(&outcomes, &request, &reply) == TY_OUTCOME_FOUND)
        TY_ASSERT(reply.number == request.number &&
                  memmem(requests->others.data, requests->others.len, reply.body, reply.size_bytes));
    ty_outcomes_admit(&outcomes, requests->highest + (uint32_t)requests->session);
    ty_outcomes_release(&outcomes);
}

static void use_stream(const Storage__Stream *stream)
{
    ty_replay replay = {.first = stream->first, .sent = stream->first};
    size_t offset = 0;
    for (ty_message message; ty_packed_next(stream->messages.data, stream->messages.len, &offset, &message);)
        ty_replay_append(&replay, &message, 300);
    ty_replay_acknowledge(&replay, (uint32_t)stream->id);
    ty_buf copied = {0};
    ty_replay_copy(&replay, replay.first, &copied);
    fuzz_input kept = fuzz_keep(&copied);
    TY_ASSERT(kept.size_bytes <= offset);
    TY_ASSERT(!kept.size_bytes ||
              memcmp(kept.bytes, stream->messages.data + offset - kept.size_bytes, kept.size_bytes) == 0);
    ty_replay_release(&replay);
}

/* What has loaded is trusted from then on. */
static void check_loaded(const ty_saved *saved)
{
    const ty_stack *stacks = saved->holdings.stacks;
    for (uint32_t i = 0; i < saved->holdings.count; i++)
        TY_ASSERT(stacks[i].item > (i ? stacks[i - 1].item : 0) && stacks[i].count >= 1 &&
                  stacks[i].count <= INT64_MAX);
    const ty_packed_state *state = &saved->states[0];
    TY_ASSERT(state->version <= 2);
    TY_ASSERT(ty_body_unpack(&body_sample__all__descriptor, state->bytes, state->size_bytes, &fuzz_memory));
    TY_ASSERT(ty_saved_peek_own(saved, TY_OWN_UNIQUES, &fuzz_memory));
    TY_ASSERT(ty_saved_peek_own(saved, TY_OWN_TIMERS, &fuzz_memory));
    const Storage__Parcels *held = ty_saved_peek_own(saved, TY_OWN_PARCELS, &fuzz_memory);
    for (size_t i = 0; i < held->n_parcels; i++)
        TY_ASSERT(held->parcels[i]->n_items == held->parcels[i]->n_counts);
}

static void on_read(const ty_stored *stored, const ty_error *failure, void *data)
{
    if (failure) {
        fuzz_check_error(failure);
        return;
    }
    TY_ASSERT(stored->version.stamp || !stored->part_count);
    ty_error error;
    if (ty_saved_load(data, stored, &error) == TY_OK)
        check_loaded(data);
    else
        fuzz_check_error(&error);
    const Storage__Requests *requests = unpack(stored, STORAGE__PART__REQUESTS, &storage__requests__descriptor);
    if (requests)
        use_requests(requests);
    const Storage__Stream *stream = unpack(stored, STORAGE__PART__STREAM, &storage__stream__descriptor);
    if (stream)
        use_stream(stream);
}

static void run_records(fuzz_input input)
{
    static ty_store *store;
    if (!store)
        store = ty_redis_driver.create(ty_loop_create(0), &(ty_store_desc){0});
    redisReply strings[2 * MOST_FIELDS], *list[TY_COUNT(strings)], fields = {REDIS_REPLY_ARRAY, .element = list};
    for (size_t i = 0; i < TY_COUNT(strings) && (input.size_bytes || i % 2); i++) {
        fuzz_input piece = fuzz_piece(&input);
        strings[i] = (redisReply){REDIS_REPLY_STRING, .len = piece.size_bytes,
                                  .str = ty_arena_copy(&fuzz_memory, piece.bytes, piece.size_bytes)};
        list[fields.elements++] = &strings[i];
    }
    redisReply reply = {REDIS_REPLY_ARRAY, .elements = 1, .element = (redisReply *[]){&fields}};
    ty_entry state = {&(ty_module){.name = "all", .id = MODULE},
                      .state = TY_STATE(.saved = &body_sample__all__descriptor, .version = 2)};
    ty_kind kind = {.name = "role", .states = {&state, 1}};
    ty_saved saved;
    ty_saved_init(&saved, NULL, &kind, 1);
    fuzz_redis_reply = &reply;
    /* Twice, as when another process has changed the record before it could be taken. */
    for (int i = 0; i < 2; i++)
        ty_redis_driver.read(store, TY_READ_RECORD, saved.key, 0, on_read, &saved);
    fuzz_redis_reply = NULL;
    ty_saved_release(&saved);
}

static void put_part(uint32_t id, const ProtobufCMessageDescriptor *type, const char *json)
{
    const char *name = ty_arena_format(&fuzz_memory, "%u", id);
    fuzz_put_piece((fuzz_input){(const uint8_t *)name, strlen(name)});
    fuzz_put_piece(fuzz_packed(type, json));
}

static void sow_with_version(void)
{
    fuzz_put_piece(FUZZ_LITERAL("version"));
    fuzz_put_piece(FUZZ_LITERAL("1:2:3"));
    fuzz_sow();
}

/* In base64: the replies "hi" to number 9, and "" to number 7. */
#define TWO_MESSAGES "\"AgAAAAkAAAAAAAAAAAEgAGhpAAAAAAcAAAAAAAAAAAEgAA==\""

static void sow_records(void)
{
    put_part(STORAGE__PART__ITEMS, &storage__items__descriptor, "{\"items\": [1, 2], \"counts\": [1000, 1]}");
    put_part(MODULE, &body_sample__all__descriptor, "{\"text\": \"a\", \"child\": {\"numbers\": [1]}}");
    put_part(STORAGE__PART__FIRST_VERSION + MODULE, &storage__version__descriptor, "{\"version\": 1}");
    sow_with_version();
    put_part(STORAGE__PART__UNIQUES, &storage__uniques__descriptor, "{\"uniques\": [{\"id\": 1, \"item\": 2}]}");
    put_part(STORAGE__PART__PARCELS, &storage__parcels__descriptor,
             "{\"parcels\": [{\"fromKind\": \"role\", \"items\": [1], \"counts\": [2], \"note\": {}}]}");
    put_part(STORAGE__PART__TIMERS, &storage__timers__descriptor, "{\"timers\": [{\"name\": \"a\", \"atMs\": 1}]}");
    sow_with_version();
    put_part(STORAGE__PART__REQUESTS, &storage__requests__descriptor,
             "{\"session\": 300, \"highest\": 9, \"others\": " TWO_MESSAGES "}");
    put_part(STORAGE__PART__STREAM, &storage__stream__descriptor,
             "{\"id\": 1, \"first\": 4294967295, \"messages\": " TWO_MESSAGES "}");
    sow_with_version();
}

FUZZ_TARGET(records);
