/* What any store must do, through its interface alone. */
#include "store/store.h"
#include "tests/integration/cluster.h"

static ty_loop *loop;
static ty_store *store;
static ty_alarm poll_alarm;
static bool answered;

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

static void close_store(void *unused)
{
    (void)unused;
    ty_store_destroy(store);
    ty_loop_destroy(loop);
}

static ty_cluster *open_store(void)
{
    ty_cluster *cluster = TY_CLUSTER(.by_hand = true);
    ty_cluster_add(cluster, "redis", NULL);
    loop = ty_loop_create(0);
    ty_alarm_init(&poll_alarm, loop, end_turn);
    const char *url = ty_test_format("redis://127.0.0.1:%u", ty_cluster_port(cluster, "redis", "redis"));
    store = ty_store_create(loop, &(ty_store_desc){.url = url, .timeout_ms = TY_PATIENCE_MS});
    ty_test_defer(close_store, NULL);
    TY_AWAIT(turn() && ty_store_is_ready(store));
    return cluster;
}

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
        got->letters[i] = "DSGX!"[error ? 4 : results[i]];
    answered = true;
}

/* A letter for each write: Done, Stale, Guard stale, X for damaged, or ! if the commit failed. */
static const char *commit(const ty_write *writes, size_t count)
{
    outcome got = {count, (char *)ty_test_repeat("?", count)};
    ty_store_commit(store, writes, count, on_commit, &got);
    await_answer();
    return got.letters;
}

#define COMMIT(...) commit((ty_write[]){__VA_ARGS__}, TY_COUNT(((ty_write[]){__VA_ARGS__})))
#define BYTES(text) ((ty_bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define PART(number, text) .parts = &(ty_part){number, BYTES(text)}, .part_count = 1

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
        *text = ty_test_format("%s [%.*s]", *text, (int)stored->ledger.size_bytes, stored->ledger.bytes);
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

START_TEST(a_write_changes_only_its_parts_and_only_from_the_version_it_expects)
{
    open_store();
    ck_assert_str_eq(show("a"), "0:0");
    ck_assert_str_eq(COMMIT({"a", {0, 0}, {1, 10}, PART(1, "one")}), "D");
    ck_assert_str_eq(COMMIT({"a", {0, 0}, {1, 11}, PART(1, "rival")}), "S");
    ck_assert_str_eq(COMMIT({"a", {1, 10}, {2, 12}, PART(2, "")}), "D");
    ck_assert_str_eq(COMMIT({"a", {1, 10}, {1, 13}, PART(1, "old owner")}), "S");
    ck_assert_str_eq(show("a"), "2:12 1=one 2=");

    ck_assert_str_eq(COMMIT({"a", {2, 12}, {0, 0}}), "D");
    ck_assert_str_eq(show("a"), "0:0");
}

START_TEST(a_commit_that_is_sent_again_is_applied_once)
{
    open_store();
    ty_write write = {"a", {0, 0}, {1, UINT64_MAX}, .ledger = BYTES("x")};
    ck_assert_str_eq(commit(&write, 1), "D");
    ck_assert_str_eq(commit(&write, 1), "D");
    ck_assert_str_eq(show("a"), "1:-1 [x]");
    ck_assert_str_eq(COMMIT({"a", {1, UINT64_MAX - 1}, {1, 5}}), "S");
}

START_TEST(a_set_is_written_whole_or_not_at_all_and_spares_the_others)
{
    open_store();
    COMMIT({"taken", {0, 0}, {1, 1}});

    const char *results = COMMIT({"before", {0, 0}, {1, 2}}, {"a", {0, 0}, {1, 3}, .ledger = BYTES("x")},
                                 {"taken", {0, 0}, {1, 4}, .joins_previous = true}, {"after", {0, 0}, {1, 5}});

    ck_assert_str_eq(results, "DSSD");
    ck_assert_str_eq(show("a"), "0:0");
    ck_assert_str_eq(show("before"), "1:2");
    ck_assert_str_eq(show("after"), "1:5");
}

START_TEST(a_guard_stops_the_old_owner_of_a_zone)
{
    open_store();
    COMMIT({"zone", {0, 0}, {1, 1}});

    const char *results = COMMIT({"a", {0, 0}, {1, 2}, .guard_key = "zone", .guard_epoch = 1}, {"zone", {1, 1}, {2, 3}},
                                 {"b", {0, 0}, {1, 4}, .guard_key = "zone", .guard_epoch = 1});

    ck_assert_str_eq(results, "DDG");
    ck_assert_str_eq(show("b"), "0:0");
}

START_TEST(a_ledger_keeps_the_stretch_before_its_latest_carry)
{
    open_store();
    COMMIT({"a", {0, 0}, {1, 1}, .ledger = BYTES("ab"), .carries = true, .carried = BYTES("C")});
    COMMIT({"a", {1, 1}, {1, 2}, .ledger = BYTES("d")});
    ck_assert_str_eq(show("a"), "1:2 [abCd]");
    COMMIT({"a", {1, 2}, {1, 3}, .ledger = BYTES("e"), .carries = true, .carried = BYTES("F")});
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

START_TEST(parcels_are_posted_and_taken_once_and_only_with_their_write)
{
    open_store();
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

START_TEST(due_keys_come_earliest_first_and_again_until_they_are_written)
{
    const uint64_t day = 4102444800000; /* past what 32 bits hold */
    open_store();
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

START_TEST(an_inbox_keeps_its_key_due_unless_the_owner_is_full)
{
    open_store();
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

START_TEST(an_inbox_outlives_its_record)
{
    open_store();
    COMMIT({"key:b", {0, 0}, {1, 1}, PART(1, "one")}, {"a", {0, 0}, {1, 2}, POST({"key:b", BYTES("x")})});

    ck_assert_str_eq(COMMIT({"key:b", {1, 1}, {0, 0}}), "D");

    ck_assert_str_eq(show("key:b"), "0:0 <x>");
    ck_assert_str_eq(take_due(1, 2, 9), "key:b");
    scan_all();
    ck_assert_uint_ge(scanned, 1);
}

START_TEST(thousands_of_writes_and_of_parts_fit_one_commit)
{
    enum {
        WRITES = 3000,
        PARTS = 5000,
    };
    static ty_write writes[WRITES];
    static ty_part parts[PARTS];
    open_store();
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

START_TEST(a_store_that_is_away_fails_every_call)
{
    ty_cluster_signal(open_store(), "redis", SIGKILL);
    TY_AWAIT(turn() && !ty_store_is_ready(store));
    ck_assert_str_eq(show("a"), "UNAVAILABLE");
    ck_assert_str_eq(show_inbox("a", 1), "UNAVAILABLE");
    ck_assert_str_eq(take_due(1, 2, 1), "!");
    ck_assert_str_eq(COMMIT({"a", {0, 0}, {1, 1}}), "!");
}

TY_SUITE("store", &a_write_changes_only_its_parts_and_only_from_the_version_it_expects,
         &a_commit_that_is_sent_again_is_applied_once, &a_set_is_written_whole_or_not_at_all_and_spares_the_others,
         &a_guard_stops_the_old_owner_of_a_zone, &a_ledger_keeps_the_stretch_before_its_latest_carry,
         &parcels_are_posted_and_taken_once_and_only_with_their_write,
         &due_keys_come_earliest_first_and_again_until_they_are_written,
         &an_inbox_keeps_its_key_due_unless_the_owner_is_full, &an_inbox_outlives_its_record,
         &thousands_of_writes_and_of_parts_fit_one_commit, &a_store_that_is_away_fails_every_call);
