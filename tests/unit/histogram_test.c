#include "tests/suite.h"
#include "tools/bot/histogram.h"

static ty_histogram histogram;

START_TEST(percentiles_are_within_one_percent)
{
    histogram = (ty_histogram){0};
    for (uint64_t value = 1; value <= 100000; value++)
        ty_histogram_add(&histogram, value);
    for (int percent = 1; percent <= 100; percent++) {
        ck_assert_uint_ge(ty_histogram_percentile(&histogram, percent), percent * 1000ULL);
        ck_assert_uint_le(ty_histogram_percentile(&histogram, percent), percent * 1010ULL);
    }
}

START_TEST(the_extremes_are_exact)
{
    histogram = (ty_histogram){0};
    ck_assert_uint_eq(ty_histogram_percentile(&histogram, 50), 0);
    ty_histogram_add(&histogram, 3);
    ty_histogram_add(&histogram, UINT64_MAX);
    ck_assert_uint_eq(ty_histogram_percentile(&histogram, 50), 3);
    ck_assert_uint_eq(ty_histogram_percentile(&histogram, 100), UINT64_MAX);
}

TY_SUITE("histogram", &percentiles_are_within_one_percent, &the_extremes_are_exact);
