/* What any store must do, through its interface alone. */
#include "storage.pb-c.h"
#include "store/store.h"
#include "tests/integration/stores.h"
#include "tools/certificate.h"
#include "wire/body.h"

#include <postgresql/libpq-fe.h>

static ty_loop *loop;
static ty_store *store;
static ty_alarm poll_alarm;
static bool answered;
static const char *url;
static ty_cluster *redis; /* one of these two */
static ty_database *postgres;

static void end_turn(ty_alarm *alarm)
{
    (void)alarm;
    ty_loop_stop(loop);
}

static bool turn(void)
{
    loop->stopped = false;
    ty_alarm_set(&poll_alarm, 1);
    ty_loop_run(loop);
    return true;
}

static void destroy_loop(void *unused)
{
    (void)unused;
    ty_loop_destroy(loop);
}

static void destroy_store(void *one)
{
    ty_store_destroy(one);
}

static ty_store *dial(ty_store_desc desc)
{
    desc.url = url;
    desc.timeout_ms = desc.timeout_ms ? desc.timeout_ms : TY_PATIENCE_MS;
    ty_store *one = ty_store_create(loop, &desc);
    ty_test_defer(destroy_store, one);
    return one;
}

static ty_store *await_ready(ty_store *one)
{
    TY_AWAIT_MSG(turn() && ty_store_is_ready(one), "never ready: %s", ty_store_problem(one));
    return one;
}

static void start_server(bool is_postgres)
{
    if (is_postgres)
        postgres = ty_stores_postgres(NULL);
    else
        redis = ty_stores_redis();
    url = is_postgres ? postgres->url : ty_stores_redis_url(redis);
    loop = ty_loop_create(0);
    ty_test_defer(destroy_loop, NULL);
    ty_alarm_init(&poll_alarm, loop, end_turn);
}

static void open_store(bool is_postgres)
{
    start_server(is_postgres);
    store = await_ready(dial((ty_store_desc){0}));
}

/* Makes two tests of the body that follows, which BOTH lists. */
#define IN_EACH_STORE(name)        \
    static void name(void);        \
    START_TEST(name##_in_redis)    \
    {                              \
        open_store(false);         \
        name();                    \
    }                              \
    START_TEST(name##_in_postgres) \
    {                              \
        open_store(true);          \
        name();                    \
    }                              \
    static void name(void)
#define BOTH(name) &name##_in_redis, &name##_in_postgres

static void await_answer(void)
{
    ck_assert(!answered);
    TY_AWAIT(turn() && answered);
    answered = false;
}

typedef struct outcome {
    size_t count;
    char *letters;
} outcome;

static void on_commit(const ty_write_result *results, const ty_error *error, void *data)
{
    outcome *got = data;
    for (size_t i = 0; i < got->count; i++)
        got->letters[i] = "DSGX!?"[!error ? results[i] : error->status == TY_UNAVAILABLE ? 4 : 5];
    answered = true;
}

/* A letter for each write: Done, Stale, Guard stale, X for damaged, ! for UNAVAILABLE, or ? for OUTCOME_UNKNOWN. */
static const char *commit(const ty_write *writes, size_t count)
{
    outcome got = {count, (char *)ty_test_repeat(" ", count)};
    ty_store_commit(store, writes, count, on_commit, &got);
    await_answer();
    return got.letters;
}

#define COMMIT(...) commit((ty_write[]){__VA_ARGS__}, TY_COUNT(((ty_write[]){__VA_ARGS__})))
#define BYTES(text) ((ty_bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define PART(number, text) .parts = &(ty_part){number, BYTES(text)}, .part_count = 1

/* A ledger with each letter as the reason of an entry. */
static ty_bytes entries(const char *letters)
{
    char *packed = ty_test_keep(ty_heap_zeroed(strlen(letters), 6));
    for (size_t i = 0; letters[i]; i++)
        memcpy(packed + 5 * i, (char[]){0x0A, 3, 0x2A, 1, letters[i]}, 5);
    return (ty_bytes){(const uint8_t *)packed, 5 * strlen(letters)};
}

static const char *letters_of(ty_bytes packed)
{
    Storage__Ledger *ledger = storage__ledger__unpack(NULL, packed.size_bytes, packed.bytes);
    const char *letters = "";
    for (size_t i = 0; i < ledger->n_entries; i++)
        letters = ty_test_format("%s%s", letters, ledger->entries[i]->reason);
    storage__ledger__free_unpacked(ledger, NULL);
    return letters;
}

static void on_read(const ty_stored *stored, const ty_error *error, void *data)
{
    const char **text = data;
    answered = true;
    if (error) {
        *text = ty_status_name(error->status);
        return;
    }
    *text = ty_test_format("%d:%d", (int)stored->version.epoch, (int)stored->version.stamp);
    for (uint32_t id = 0; id < 4; id++) {
        const ty_bytes *part = ty_stored_part(stored, id);
        if (part)
            *text = ty_test_format("%s %u=%.*s", *text, id, (int)part->size_bytes, part->bytes);
    }
    if (stored->ledger.size_bytes)
        *text = ty_test_format("%s [%s]", *text, letters_of(stored->ledger));
    for (size_t i = 0; i < stored->parcel_count; i++)
        *text = ty_test_format("%s <%.*s>", *text, (int)stored->parcels[i].size_bytes, stored->parcels[i].bytes);
    if (stored->inbox_count > stored->parcel_count)
        *text = ty_test_format("%s +%d", *text, (int)(stored->inbox_count - stored->parcel_count));
}

/* As "EPOCH:STAMP 1=PART [LEDGER] <PARCEL> +PARCELS_NOT_READ". */
static const char *show(const char *key)
{
    const char *text;
    ty_store_read(store, key, true, on_read, &text);
    await_answer();
    return text;
}

IN_EACH_STORE(a_write_changes_only_its_parts_and_only_from_the_version_it_expects)
{
    ck_assert_str_eq(show("a"), "0:0");
    ck_assert_str_eq(COMMIT({"a", {0, 0}, {1, 10}, PART(1, "one")}), "D");
    ck_assert_str_eq(COMMIT({"a", {0, 0}, {1, 11}, PART(1, "rival")}), "S");
    ck_assert_str_eq(COMMIT({"a", {1, 10}, {2, 12}, PART(2, "")}), "D");
    ck_assert_str_eq(COMMIT({"a", {1, 10}, {1, 13}, PART(1, "old owner")}), "S");
    ck_assert_str_eq(show("a"), "2:12 1=one 2=");

    ck_assert_str_eq(COMMIT({"a", {2, 12}, {0, 0}}), "D");
    ck_assert_str_eq(show("a"), "0:0");
}

IN_EACH_STORE(a_commit_that_is_sent_again_is_applied_once)
{
    ty_write write = {"a", {0, 0}, {1, UINT64_MAX}, .ledger = entries("x")};
    ck_assert_str_eq(commit(&write, 1), "D");
    ck_assert_str_eq(commit(&write, 1), "D");
    ck_assert_str_eq(show("a"), "1:-1 [x]");
    ck_assert_str_eq(COMMIT({"a", {1, UINT64_MAX - 1}, {1, 5}}), "S");
}

IN_EACH_STORE(a_set_is_written_whole_or_not_at_all_and_spares_the_others)
{
    COMMIT({"taken", {0, 0}, {1, 1}});

    const char *results = COMMIT({"before", {0, 0}, {1, 2}}, {"a", {0, 0}, {1, 3}, .ledger = entries("x")},
                                 {"taken", {0, 0}, {1, 4}, .joins_previous = true}, {"after", {0, 0}, {1, 5}});

    ck_assert_str_eq(results, "DSSD");
    ck_assert_str_eq(show("a"), "0:0");
    ck_assert_str_eq(show("before"), "1:2");
    ck_assert_str_eq(show("after"), "1:5");
}

IN_EACH_STORE(a_record_that_a_rival_erased_does_not_make_its_set_done)
{
    COMMIT({"a", {0, 0}, {1, 1}}, {"b", {0, 0}, {1, 2}}, {"c", {0, 0}, {1, 3}});
    COMMIT({"a", {1, 1}, {0, 0}});

    ck_assert_str_eq(COMMIT({"a", {1, 1}, {0, 0}}, {"b", {1, 2}, {1, 4}, .joins_previous = true}), "SS");
    ck_assert_str_eq(COMMIT({"a", {1, 1}, {0, 0}}, {"b", {1, 2}, {0, 0}, .joins_previous = true}), "SS");
    for (int sent = 0; sent < 2; sent++)
        ck_assert_str_eq(COMMIT({"b", {1, 2}, {0, 0}}, {"c", {1, 3}, {1, 5}, .joins_previous = true}), "DD");
    for (int sent = 0; sent < 2; sent++)
        ck_assert_str_eq(COMMIT({"a", {0, 0}, {0, 0}}, {"c", {1, 5}, {0, 0}, .joins_previous = true}), "DD");
}

IN_EACH_STORE(a_guard_stops_the_old_owner_of_a_zone)
{
    COMMIT({"zone", {0, 0}, {1, 1}});

    const char *results = COMMIT({"a", {0, 0}, {1, 2}, .guard_key = "zone", .guard_epoch = 1}, {"zone", {1, 1}, {2, 3}},
                                 {"b", {0, 0}, {1, 4}, .guard_key = "zone", .guard_epoch = 1});

    ck_assert_str_eq(results, "DDG");
    ck_assert_str_eq(show("b"), "0:0");
}

IN_EACH_STORE(a_ledger_keeps_the_stretch_before_its_latest_carry)
{
    COMMIT({"a", {0, 0}, {1, 1}, .ledger = entries("ab"), .carries = true, .carried = entries("C")});
    COMMIT({"a", {1, 1}, {1, 2}, .ledger = entries("d")});
    ck_assert_str_eq(show("a"), "1:2 [abCd]");
    COMMIT({"a", {1, 2}, {1, 3}, .ledger = entries("e"), .carries = true, .carried = entries("F")});
    ck_assert_str_eq(show("a"), "1:3 [CdeF]");
}

#define POST(...) .postings = (ty_posting[]){__VA_ARGS__}, .posting_count = TY_COUNT(((ty_posting[]){__VA_ARGS__}))
#define WAKING(...) .waking = (&(ty_waking){__VA_ARGS__})

static const char *show_inbox(const char *key, uint32_t most)
{
    const char *text;
    ty_store_read_inbox(store, key, most, on_read, &text);
    await_answer();
    return text;
}

static void on_due(const char *const *keys, size_t count, const ty_error *error, void *data)
{
    const char **text = data;
    *text = error ? "!" : "";
    for (size_t i = 0; i < count; i++)
        *text = ty_test_format("%s%s", *text, keys[i]);
    answered = true;
}

/* The keys, joined. */
static const char *take_due(uint64_t now_ms, uint64_t again_ms, uint32_t most)
{
    const char *text;
    ty_store_take_due(store, now_ms, again_ms, most, on_due, &text);
    await_answer();
    return text;
}

IN_EACH_STORE(parcels_are_posted_and_taken_once_and_only_with_their_write)
{
    ty_write send = {"a", {0, 0}, {1, 1}, POST({"b", BYTES("x")}, {"b", BYTES("y")}, {"b", BYTES("z")})};
    ck_assert_str_eq(commit(&send, 1), "D");
    ck_assert_str_eq(commit(&send, 1), "D");
    ck_assert_str_eq(
        COMMIT({"c", {0, 0}, {1, 2}, POST({"b", BYTES("no")})}, {"a", {0, 0}, {1, 3}, .joins_previous = true}), "SS");
    ck_assert_str_eq(show_inbox("b", 0), "0:0 +3");
    ck_assert_str_eq(show_inbox("b", 2), "0:0 <x> <y> +1");

    ty_write take = {"b", {0, 0}, {1, 4}, PART(1, "x"), WAKING(.taken = 1)};
    ck_assert_str_eq(commit(&take, 1), "D");
    ck_assert_str_eq(commit(&take, 1), "D");
    ck_assert_str_eq(COMMIT({"b", {0, 0}, {1, 5}, WAKING(.taken = 1)}), "S");
    ck_assert_str_eq(show_inbox("b", 9), "1:4 <y> <z>");

    ck_assert_str_eq(COMMIT({"b", {1, 4}, {1, 6}, WAKING(.taken = 2), POST({"b", BYTES("own")})}), "D");
    ck_assert_str_eq(show("b"), "1:6 1=x <own>");
    ck_assert_str_eq(take_due(1, 2, 9), "b");
}

/* As after a failover that has lost the parcel which the owner read. */
IN_EACH_STORE(a_parcel_is_taken_only_if_it_is_still_there)
{
    ck_assert_str_eq(COMMIT({"b", {0, 0}, {1, 1}, WAKING(.taken = 1, .last_starts = BYTES("lo"))}), "S");
    COMMIT({"a", {0, 0}, {1, 2}, POST({"b", BYTES("kept")}, {"b", BYTES("newer")})});
    ck_assert_str_eq(COMMIT({"b", {0, 0}, {1, 3}, WAKING(.taken = 2, .last_starts = BYTES("lo"))}), "S");

    ty_write take = {"b", {0, 0}, {1, 4}, WAKING(.taken = 2, .last_starts = BYTES("ne"))};
    ck_assert_str_eq(commit(&take, 1), "D");
    ck_assert_str_eq(commit(&take, 1), "D");
    ck_assert_str_eq(show("b"), "1:4");
}

IN_EACH_STORE(due_keys_come_earliest_first_and_again_until_they_are_written)
{
    const uint64_t day = 4102444800000; /* past what 32 bits hold */
    COMMIT({"a", {0, 0}, {1, 1}, WAKING(.at_ms = day + 3)}, {"b", {0, 0}, {1, 2}, WAKING(.at_ms = day + 1)},
           {"c", {0, 0}, {1, 3}, WAKING(.at_ms = day + 2)}, {"d", {0, 0}, {1, 4}, WAKING(0)});
    COMMIT({"a", {1, 1}, {1, 5}, PART(1, "keeps its time")});

    ck_assert_str_eq(take_due(day, day + 10, 9), "");
    ck_assert_str_eq(take_due(day + 3, day + 10, 2), "bc");
    ck_assert_str_eq(take_due(day + 3, day + 11, 2), "a");
    ck_assert_str_eq(take_due(day + 9, day + 20, 9), "");

    COMMIT({"b", {1, 2}, {1, 6}, WAKING(0)}, {"c", {1, 3}, {0, 0}});
    ck_assert_str_eq(take_due(2 * day, 3 * day, 9), "a");
}

IN_EACH_STORE(an_inbox_keeps_its_key_due_unless_the_owner_is_full)
{
    COMMIT({"a", {0, 0}, {1, 1}, POST({"b", BYTES("x")}, {"b", BYTES("y")})});
    ck_assert_str_eq(take_due(1, 500, 9), "b");

    COMMIT({"b", {0, 0}, {1, 2}, WAKING(.taken = 1, .at_ms = 100)});
    ck_assert_str_eq(take_due(1, 500, 9), "b");

    COMMIT({"b", {1, 2}, {1, 3}, WAKING(.is_full = true, .at_ms = 100)});
    ck_assert_str_eq(take_due(99, 500, 9), "");
    ck_assert_str_eq(take_due(100, 500, 9), "b");

    COMMIT({"b", {1, 3}, {1, 4}, WAKING(.taken = 1)});
    ck_assert_str_eq(take_due(1000, 2000, 9), "");
}

static size_t scanned;

static void on_scan(const char *const *keys, size_t count, uint64_t cursor, const ty_error *error, void *data)
{
    ck_assert_ptr_null(error);
    for (size_t i = 0; i < count; i++)
        scanned += strncmp(keys[i], "key:", 4) == 0;
    *(uint64_t *)data = cursor;
    answered = true;
}

static void scan_all(void)
{
    uint64_t cursor = 0;
    do {
        ty_store_scan(store, cursor, on_scan, &cursor);
        await_answer();
    } while (cursor);
}

IN_EACH_STORE(an_inbox_outlives_its_record)
{
    COMMIT({"key:b", {0, 0}, {1, 1}, PART(1, "one")}, {"a", {0, 0}, {1, 2}, POST({"key:b", BYTES("x")})});

    ck_assert_str_eq(COMMIT({"key:b", {1, 1}, {0, 0}}), "D");

    ck_assert_str_eq(show("key:b"), "0:0 <x>");
    ck_assert_str_eq(take_due(1, 2, 9), "key:b");
    ck_assert_str_eq(COMMIT({"key:b", {0, 0}, {0, 0}, WAKING(.is_full = true)}), "D");
    ck_assert_str_eq(take_due(3, 4, 9), "");
    ck_assert_str_eq(show("key:b"), "0:0 <x>");
    scan_all();
    ck_assert_uint_ge(scanned, 1);
}

IN_EACH_STORE(thousands_of_writes_and_of_parts_fit_one_commit)
{
    enum {
        WRITES = 3000,
        PARTS = 5000,
    };
    static ty_write writes[WRITES];
    static ty_part parts[PARTS];
    for (uint32_t i = 0; i < PARTS; i++)
        parts[i] = (ty_part){PARTS - 1 - i, BYTES("p")};
    for (size_t i = 0; i < WRITES; i++)
        writes[i] = (ty_write){ty_test_format("key:%zu", i), {0, 0}, {1, 1}, .joins_previous = i % 7 != 0};
    writes[0].parts = parts;
    writes[0].part_count = PARTS;

    ck_assert_uint_eq(strspn(commit(writes, WRITES), "D"), WRITES);

    ck_assert_str_eq(show("key:0"), "1:1 0=p 1=p 2=p 3=p");
    scan_all();
    ck_assert_uint_ge(scanned, WRITES);
}

static void on_ledger(const ty_stored *stored, const ty_error *error, void *data)
{
    const ty_buf *written = data;
    ck_assert(!error && stored->ledger.size_bytes == ty_buf_size(written));
    ck_assert_mem_eq(stored->ledger.bytes, ty_buf_bytes(written), ty_buf_size(written));
    answered = true;
}

IN_EACH_STORE(an_entry_comes_back_as_it_was_with_a_field_of_a_later_build)
{
    ProtobufCMessageUnknownField later = {99, PROTOBUF_C_WIRE_TYPE_VARINT, 1, (uint8_t[]){7}};
    Storage__Entry entry = {{&storage__entry__descriptor, 1, &later},
                            .at_ms = 4102444800123,
                            .item = UINT32_MAX,
                            .amount = -INT64_MAX,
                            .balance = INT64_MAX,
                            .reason = "'); -- \\ \"{é}",
                            .counterpart = "NULL",
                            .carried = true,
                            .unique = UINT64_MAX,
                            .revision = 3};
    ty_buf packed = {0};
    ty_body_pack(&packed, &(Storage__Ledger){{&storage__ledger__descriptor}, 1, (Storage__Entry *[]){&entry}}.base);

    ck_assert_str_eq(COMMIT({"'名", {0, 0}, {1, 1}, .ledger = {ty_buf_bytes(&packed), ty_buf_size(&packed)}}), "D");

    ty_store_read(store, "'名", true, on_ledger, &packed);
    await_answer();
    ty_buf_release(&packed);
}

static outcome *send_commit(ty_store *through, const ty_write *writes, size_t count)
{
    outcome *got = ty_test_keep(ty_heap_copy(&(outcome){count, (char *)ty_test_repeat(" ", count)}, sizeof *got));
    ty_store_commit(through, writes, count, on_commit, got);
    return got;
}

static const char *result_of(const outcome *got)
{
    TY_AWAIT(*got->letters != ' ' || (turn() && *got->letters != ' '));
    answered = false;
    return got->letters;
}

IN_EACH_STORE(calls_that_overlap_take_effect_in_the_order_made)
{
    const char *between = NULL;
    outcome *first = send_commit(store, &(ty_write){"a", {0, 0}, {1, 1}, PART(1, "one")}, 1);
    outcome *second = send_commit(store, &(ty_write){"a", {1, 1}, {1, 2}, PART(1, "two")}, 1);
    ty_store_read(store, "a", false, on_read, &between);
    outcome *third = send_commit(store, &(ty_write){"a", {1, 1}, {1, 3}}, 1);

    ck_assert_str_eq(result_of(third), "S");
    ck_assert(*result_of(first) == 'D' && *result_of(second) == 'D');
    ck_assert_str_eq(between, "1:2 1=two");
}

/* Each rival moves all keys on from the same version as one set, in an order of its own, and posts to two more. */
IN_EACH_STORE(of_rivals_on_many_connections_one_wins_and_none_fails)
{
    enum {
        RIVALS = 4,
        KEYS = 40,
        ROUNDS = 30,
    };
    ty_store *rivals[RIVALS];
    for (size_t i = 0; i < RIVALS; i++)
        rivals[i] = await_ready(dial((ty_store_desc){0}));
    uint64_t stamp = 0;
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        outcome *outcomes[RIVALS];
        for (size_t i = 0; i < RIVALS; i++) {
            ty_write writes[KEYS];
            for (size_t k = 0; k < KEYS; k++)
                writes[i % 2 ? k : KEYS - 1 - k] = (ty_write){ty_test_format("key:%zu", (k + 7 * i) % KEYS),
                                                              {0, stamp},
                                                              {0, round * RIVALS + i},
                                                              .joins_previous = true};
            writes[0].postings = (ty_posting[]){{i % 2 ? "x" : "y", BYTES("")}, {i % 2 ? "y" : "x", BYTES("")}};
            writes[0].posting_count = 2;
            outcomes[i] = send_commit(rivals[i], writes, KEYS);
        }
        size_t done = 0, stale = 0;
        for (size_t i = 0; i < RIVALS; i++) {
            done += strspn(result_of(outcomes[i]), "D");
            stale += strspn(outcomes[i]->letters, "S");
            stamp = *outcomes[i]->letters == 'D' ? round * RIVALS + i : stamp;
        }
        ck_assert(done == KEYS && stale == (RIVALS - 1) * KEYS);
    }
    ck_assert_str_eq(show_inbox("x", 0), "0:0 +30");
}

IN_EACH_STORE(a_store_that_is_away_fails_every_call_and_keeps_what_it_confirmed)
{
    ck_assert_str_eq(COMMIT({"kept", {0, 0}, {1, 1}, PART(1, "one")}), "D");

    if (postgres)
        ty_stores_crash(postgres);
    else
        ty_cluster_signal(redis, "redis", SIGKILL);

    TY_AWAIT(turn() && !ty_store_is_ready(store));
    ck_assert_str_eq(show("a"), "UNAVAILABLE");
    ck_assert_str_eq(show_inbox("a", 1), "UNAVAILABLE");
    ck_assert_str_eq(take_due(1, 2, 1), "!");
    ck_assert_str_eq(COMMIT({"a", {0, 0}, {1, 1}}), "!");
    if (postgres)
        ty_stores_recover(postgres, NULL);
    else
        ty_cluster_add(redis, "redis", NULL);
    await_ready(store);
    ck_assert_str_eq(show("kept"), "1:1 1=one");
    ck_assert_str_eq(show("a"), "0:0");
}

static void signal_server(int signal_number)
{
    if (!postgres) {
        ty_cluster_signal(redis, "redis", signal_number);
        return;
    }
    char *pids = (char *)ty_stores_sql(postgres, "SELECT pid FROM pg_stat_activity WHERE application_name = 'tyr'");
    while (*pids && *pids != '\n')
        kill((pid_t)strtol(pids, &pids, 10), signal_number), pids++;
}

IN_EACH_STORE(a_commit_to_a_frozen_store_ends_in_doubt_and_is_applied_once)
{
    ty_store *hasty = await_ready(dial((ty_store_desc){.timeout_ms = 300}));
    ty_write write = {"a", {0, 0}, {1, 1}, .ledger = entries("x"), POST({"a", BYTES("y")})};
    signal_server(SIGSTOP);

    ck_assert_str_eq(result_of(send_commit(hasty, &write, 1)), "?");

    signal_server(SIGCONT);
    ck_assert_str_eq(commit(&write, 1), "D");
    ck_assert_str_eq(show("a"), "1:1 [x] <y>");
}

/* What only PostgreSQL has to get right. */

static void finish_connection(void *connection)
{
    PQfinish(connection);
}

static void run_sql(PGconn *connection, const char *sql)
{
    PGresult *result = PQexec(connection, sql);
    ck_assert_msg(PQresultStatus(result) != PGRES_FATAL_ERROR, "%s", PQerrorMessage(connection));
    PQclear(result);
}

static void await_blocked(const char *count)
{
    TY_AWAIT(turn() && strcmp(ty_stores_sql(postgres, "SELECT count(*) FROM pg_locks WHERE NOT granted"), count) == 0);
}

/* A lock on the ledger stops a commit between its checks and its end. */
START_TEST(a_guard_holds_against_a_takeover_at_the_same_moment)
{
    open_store(true);
    ty_store *rival = await_ready(dial((ty_store_desc){0}));
    PGconn *brake = PQconnectdb(url);
    ty_test_defer(finish_connection, brake);
    COMMIT({"zone", {0, 0}, {1, 1}});

    run_sql(brake, "BEGIN; LOCK tyr.ledger");
    outcome *save = send_commit(store, &(ty_write){"a", {0, 0}, {1, 2}, .ledger = entries("x"), "zone", 1}, 1);
    await_blocked("1\n");
    outcome *takeover = send_commit(rival, &(ty_write){"zone", {1, 1}, {2, 3}}, 1);
    await_blocked("2\n");
    run_sql(brake, "COMMIT");
    ck_assert(*result_of(save) == 'D' && *result_of(takeover) == 'D');

    run_sql(brake, "BEGIN; LOCK tyr.ledger");
    takeover = send_commit(rival, &(ty_write){"zone", {2, 3}, {3, 4}, .ledger = entries("x")}, 1);
    await_blocked("1\n");
    save = send_commit(store, &(ty_write){"a", {1, 2}, {1, 5}, .guard_key = "zone", .guard_epoch = 2}, 1);
    await_blocked("2\n");
    run_sql(brake, "COMMIT");
    ck_assert(*result_of(save) == 'G' && *result_of(takeover) == 'D');
}

START_TEST(what_postgres_refuses_is_not_written_and_spares_the_rest)
{
    open_store(true);
    ck_assert_str_eq(COMMIT({"\xff", {0, 0}, {1, 1}}, {ty_test_repeat("k", 3000), {0, 0}, {1, 1}},
                            {"b", {0, 0}, {1, 1}, .ledger = BYTES("x")}, {"c", {0, 0}, {1, 1}},
                            {"c", {0, 0}, {1, 1}, .joins_previous = true}, {"d", {0, 0}, {1, 1}}),
                     "XXXXXD");
    ck_assert_str_eq(COMMIT({"\xff", {0, 0}, {1, 1}}), "X");
    ck_assert_str_eq(show("\xff"), "0:0");

    /* This fails only as the transaction commits, after the function has answered. */
    ty_stores_sql(postgres, "ALTER TABLE tyr.parts ADD UNIQUE (value) DEFERRABLE INITIALLY DEFERRED");
    ck_assert_str_eq(COMMIT({"e", {0, 0}, {1, 1}, PART(1, "same")}, {"f", {0, 0}, {1, 1}, PART(1, "same")}), "!!");
    ck_assert_str_eq(show("e"), "0:0");

    ty_stores_sql(postgres, "UPDATE tyr.records SET format = 2");
    ck_assert_str_eq(show("d"), "DATA_LOSS");
    ck_assert_str_eq(COMMIT({"d", {1, 1}, {1, 2}, .guard_key = "none"}), "S");
    ck_assert_str_eq(ty_stores_sql(postgres, "SELECT key FROM tyr.records"), "d\n");
}

START_TEST(many_connections_make_the_schema_once_and_refuse_a_newer_one)
{
    enum {
        STORES = 12,
    };
    start_server(true);
    ty_store *reader = dial((ty_store_desc){.only_reads = true}), *stores[STORES];
    TY_AWAIT(turn() && ty_store_problem(reader));
    TY_ASSERT_CONTAINS(ty_store_problem(reader), "has version 0");

    for (size_t i = 0; i < STORES; i++)
        stores[i] = dial((ty_store_desc){0});
    for (size_t i = 0; i < STORES; i++)
        await_ready(stores[i]);

    const char *log = ty_test_read(ty_test_format("%s.log", postgres->dir));
    ck_assert_uint_eq(ty_test_count(log, "ERROR:  "), ty_test_count(log, "ERROR:  its schema has version 0"));
    ck_assert_str_eq(ty_stores_sql(postgres, "SELECT version FROM tyr.migrations"), "1\n");
    ty_stores_sql(postgres, "INSERT INTO tyr.migrations VALUES (1000)");
    ty_store *late = dial((ty_store_desc){0});
    TY_AWAIT(turn() && ty_store_problem(late));
    TY_ASSERT_CONTAINS(ty_store_problem(late), "has version 1000");
}

START_TEST(postgres_is_heard_to_the_end_of_a_large_tls_record)
{
    start_server(true);
    ck_assert_int_eq(ty_certificate_ensure(ty_test_path("."), (char *[]){NULL}, &(ty_error){0}), TY_OK);
    const char *script = ty_test_keep(realpath("tests/integration/tls_pooler.py", NULL));
    const char *port = ty_test_format("%u", ty_process_reserve_port()), *log = ty_test_path("pooler.log");
    ty_process_start(&(ty_process_desc){TY_LIST("/usr/bin/python3", script, port, ty_test_format("%u", postgres->port),
                                                TY_DEVELOPMENT_CERTIFICATE, TY_DEVELOPMENT_KEY),
                                        NULL, log, log});
    url = ty_test_format("postgres://tyr@127.0.0.1:%s/postgres?sslmode=require", port);
    store = await_ready(dial((ty_store_desc){0}));
    const char *text = ty_test_repeat("x", 6000);
    ty_bytes value = {(const uint8_t *)text, strlen(text)};

    COMMIT({"a", {0, 0}, {1, 1}, .parts = (ty_part[]){{1, value}, {2, value}, {3, value}}, .part_count = 3});

    ck_assert(strcmp(show("a"), ty_test_format("1:1 1=%s 2=%s 3=%s", text, text, text)) == 0);
}

TY_SUITE("store", BOTH(a_write_changes_only_its_parts_and_only_from_the_version_it_expects),
         BOTH(a_commit_that_is_sent_again_is_applied_once),
         BOTH(a_set_is_written_whole_or_not_at_all_and_spares_the_others), BOTH(a_guard_stops_the_old_owner_of_a_zone),
         BOTH(a_record_that_a_rival_erased_does_not_make_its_set_done),
         BOTH(a_ledger_keeps_the_stretch_before_its_latest_carry),
         BOTH(parcels_are_posted_and_taken_once_and_only_with_their_write),
         BOTH(a_parcel_is_taken_only_if_it_is_still_there),
         BOTH(due_keys_come_earliest_first_and_again_until_they_are_written),
         BOTH(an_inbox_keeps_its_key_due_unless_the_owner_is_full), BOTH(an_inbox_outlives_its_record),
         BOTH(thousands_of_writes_and_of_parts_fit_one_commit),
         BOTH(an_entry_comes_back_as_it_was_with_a_field_of_a_later_build),
         BOTH(calls_that_overlap_take_effect_in_the_order_made),
         BOTH(of_rivals_on_many_connections_one_wins_and_none_fails),
         BOTH(a_store_that_is_away_fails_every_call_and_keeps_what_it_confirmed),
         BOTH(a_commit_to_a_frozen_store_ends_in_doubt_and_is_applied_once),
         &a_guard_holds_against_a_takeover_at_the_same_moment,
         &what_postgres_refuses_is_not_written_and_spares_the_rest, &postgres_is_heard_to_the_end_of_a_large_tls_record,
         &many_connections_make_the_schema_once_and_refuse_a_newer_one);
