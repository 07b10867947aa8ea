#include "base/clock.h"

#include <time.h>

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t ty_clock_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t ty_clock_ms(void)
{
    return ty_clock_ns() / 1000000;
}

uint64_t ty_clock_wall_ms(void)
{
    return read_ns(CLOCK_REALTIME) / 1000000;
}
