#include "runtime/daily.h"
#include "tests/suite.h"

#include <time.h>

static uint64_t utc_ms(const char *text)
{
    struct tm parts = {0};
    ck_assert_ptr_nonnull(strptime(text, "%Y-%m-%d %H:%M", &parts));
    return (uint64_t)timegm(&parts) * 1000;
}

#define ASSERT_NEXT(zone, hour, minute, after, next) \
    ck_assert_uint_eq(ty_daily_next_ms(zone, (hour)*60 + (minute), utc_ms(after)), utc_ms(next))

START_TEST(the_next_time_is_local_and_strictly_later)
{
    ASSERT_NEXT("UTC", 0, 0, "2024-02-28 00:00", "2024-02-29 00:00");
    ASSERT_NEXT("Asia/Kathmandu", 5, 0, "2024-06-01 23:14", "2024-06-01 23:15");
    ASSERT_NEXT("Pacific/Kiritimati", 0, 0, "2024-06-01 10:00", "2024-06-02 10:00");
    ASSERT_NEXT("Pacific/Pago_Pago", 23, 59, "2024-06-01 00:00", "2024-06-01 10:59");
    ASSERT_NEXT("Europe/Berlin", 12, 0, "2090-07-01 00:00", "2090-07-01 10:00");
}

START_TEST(a_skipped_time_comes_later_and_a_repeated_one_once)
{
    ASSERT_NEXT("Europe/Berlin", 2, 30, "2024-03-30 01:30", "2024-03-31 01:30");
    ASSERT_NEXT("Europe/Berlin", 2, 30, "2024-03-31 01:30", "2024-04-01 00:30");
    ASSERT_NEXT("Europe/Berlin", 2, 30, "2024-10-26 00:30", "2024-10-27 00:30");
    ASSERT_NEXT("Europe/Berlin", 2, 30, "2024-10-27 00:30", "2024-10-28 01:30");
    ASSERT_NEXT("Europe/Dublin", 1, 30, "2024-10-26 12:00", "2024-10-27 00:30");
    ASSERT_NEXT("America/Santiago", 0, 0, "2024-09-07 04:00", "2024-09-08 04:00");
}

START_TEST(a_year_has_one_for_each_day)
{
    static const char *const zones[] = {"America/New_York", "Australia/Lord_Howe", "America/Havana",
                                        "Africa/Casablanca"};
    for (size_t zone = 0; zone < sizeof zones / sizeof *zones; zone++) {
        for (uint32_t minute = 0; minute < 24 * 60; minute += 30) {
            uint64_t at_ms = ty_daily_next_ms(zones[zone], minute, utc_ms("2023-01-01 00:00")), first_ms = at_ms;
            for (int day = 0; day < 365; day++)
                at_ms = ty_daily_next_ms(zones[zone], minute, at_ms);
            ck_assert_uint_eq(at_ms - first_ms, 365 * 86400000ULL);
        }
    }
}

START_TEST(only_names_from_tzdata_are_time_zones)
{
    static const char *const others[] = {"",     "Mars/Olympus", "/etc/localtime",  "Europe/../UTC",
                                         "ABC3", "+02:00",       "America/Indiana", "Europe/"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        ck_assert_msg(!ty_daily_next_ms(others[i], 0, 1), "%s", others[i]);
}

TY_SUITE("daily", &the_next_time_is_local_and_strictly_later, &a_skipped_time_comes_later_and_a_repeated_one_once,
         &a_year_has_one_for_each_day, &only_names_from_tzdata_are_time_zones);
