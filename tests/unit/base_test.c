#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/slots.h"
#include "tests/suite.h"

#include <pthread.h>

START_TEST(a_buffer_gives_bytes_back_in_order_and_stays_small)
{
    ty_buf buf = {0};
    unsigned seed = 1;
    uint8_t written = 0, read = 0;
    for (int turn = 0; turn < 5000; turn++) {
        for (int count = rand_r(&seed) % 300; count > 0 && ty_buf_size(&buf) < 1000; count--)
            *ty_buf_extend(&buf, 1) = written++;
        size_t taken = (size_t)rand_r(&seed) % (ty_buf_size(&buf) + 1);
        bool in_order = true;
        for (size_t i = 0; i < taken; i++)
            in_order &= ty_buf_bytes(&buf)[i] == read++;
        ck_assert(in_order);
        ty_buf_consume(&buf, taken);
    }
    ck_assert_uint_le(buf.capacity, 2048);
    ty_buf_release(&buf);
}

START_TEST(arena_memory_is_aligned_and_does_not_overlap)
{
    ty_arena arena = {0};
    uint8_t *pieces[200];
    for (size_t i = 0; i < TY_COUNT(pieces); i++) {
        pieces[i] = memset(ty_arena_alloc(&arena, i * i + 1), (int)i, i * i + 1);
        ck_assert_uint_eq((uintptr_t)pieces[i] % _Alignof(max_align_t), 0);
    }
    for (size_t i = 0; i < TY_COUNT(pieces); i++)
        ck_assert(pieces[i][0] == i && pieces[i][i * i] == i);
    ty_arena_release(&arena);
}

#if TY_POISONS
START_TEST(the_sanitizer_sees_the_end_of_an_arena_piece_and_of_a_buffer)
{
    ty_arena arena = {0};
    ty_buf buf = {0};
    for (size_t size = 1; size < 100; size++) {
        char *piece = ty_arena_alloc(&arena, size);
        ty_arena_alloc(&arena, 1);
        ck_assert_ptr_eq(__asan_region_is_poisoned(piece, size + 1), piece + size);
        uint8_t *added = ty_buf_extend(&buf, size);
        ck_assert_ptr_eq(__asan_region_is_poisoned(added, size + 1), added + size);
    }
    ty_arena_release(&arena);
    ty_buf_release(&buf);
}
#define SANITIZER_TESTS &the_sanitizer_sees_the_end_of_an_arena_piece_and_of_a_buffer,
#else
#define SANITIZER_TESTS
#endif

START_TEST(a_stale_or_foreign_handle_finds_nothing)
{
    ty_slots table = {.tag = 1}, other = {.tag = 2};
    int first, second;
    uint64_t old = ty_slots_add(&table, &first), foreign = ty_slots_add(&other, &first);
    ck_assert_ptr_null(ty_slots_find(&table, foreign));
    ty_slots_remove(&table, old);
    uint64_t new = ty_slots_add(&table, &second);
    ck_assert_uint_eq(ty_handle_index(new), ty_handle_index(old));
    ck_assert_ptr_null(ty_slots_find(&table, old));
    ck_assert_ptr_null(ty_slots_find(&table, 0));
    ck_assert_ptr_eq(ty_slots_find(&table, new), &second);
    ty_slots_release(&table);
    ty_slots_release(&other);
}

START_TEST(a_long_error_is_cut_between_characters)
{
    char text[1201] = "";
    for (size_t i = 0; i < 400; i++)
        memcpy(text + 3 * i, "世", 4);
    ty_error error;
    ty_fail(&error, TY_NOT_FOUND, "%s", text);
    ck_assert_uint_eq(strlen(error.message), 510);
    ty_fail(&error, TY_ABORTED, "outer: %.3s", error.message);
    ck_assert_str_eq(error.message, "outer: 世");
}

TY_METRIC(things, "tyr_things_total", "kind=\"red\"", "Things.");

static void *count_things(void *unused)
{
    for (int i = 0; i < 10000; i++)
        ty_metric_add(&things, 1);
    return unused;
}

START_TEST(a_metric_sums_all_threads)
{
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, count_things, NULL), 0);
    count_things(NULL);
    pthread_join(other, NULL);
    ty_buf report = {0};
    ty_metrics_report(&report);
    ck_assert_ptr_nonnull(strstr((char *)ty_buf_bytes(&report),
                                 "# TYPE tyr_things_total counter\ntyr_things_total{kind=\"red\"} 20000\n"));
    ty_buf_release(&report);
}

TY_HISTOGRAM(waits, "tyr_wait_seconds", "kind=\"red\"", "Waits.");

START_TEST(a_histogram_counts_each_duration_up_to_every_higher_bound)
{
    ty_metric_observe(&waits, 1000000, 1);
    ty_metric_observe(&waits, 1000001, 2);
    ty_metric_observe(&waits, 60000000000, 1);

    ty_buf report = {0};
    ty_metrics_report(&report);
    const char *text = (char *)ty_buf_bytes(&report);
    ck_assert_ptr_nonnull(strstr(text, "# TYPE tyr_wait_seconds histogram\n"));
    ck_assert_ptr_nonnull(strstr(text, "tyr_wait_seconds_bucket{kind=\"red\",le=\"0.0005\"} 0\n"
                                       "tyr_wait_seconds_bucket{kind=\"red\",le=\"0.001\"} 1\n"
                                       "tyr_wait_seconds_bucket{kind=\"red\",le=\"0.0025\"} 3\n"));
    ck_assert_ptr_nonnull(strstr(text, "le=\"10\"} 3\ntyr_wait_seconds_bucket{kind=\"red\",le=\"+Inf\"} 4\n"
                                       "tyr_wait_seconds_sum{kind=\"red\"} 60.003000002\n"
                                       "tyr_wait_seconds_count{kind=\"red\"} 4\n"));
    ty_buf_release(&report);
}

TY_SUITE("base", SANITIZER_TESTS &a_buffer_gives_bytes_back_in_order_and_stays_small,
         &arena_memory_is_aligned_and_does_not_overlap, &a_stale_or_foreign_handle_finds_nothing,
         &a_long_error_is_cut_between_characters, &a_metric_sums_all_threads,
         &a_histogram_counts_each_duration_up_to_every_higher_bound);
