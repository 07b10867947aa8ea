#include "tools/bot/histogram.h"

#include "base/memory.h"

enum {
    STEPS = 1 << TY_HISTOGRAM_STEP_BITS,
};

void ty_histogram_add(ty_histogram *histogram, uint64_t value)
{
    unsigned shift = 63U - (unsigned)__builtin_clzll(value | STEPS) - TY_HISTOGRAM_STEP_BITS;
    histogram->buckets[(uint64_t)shift * STEPS + (value >> shift)]++;
    histogram->count++;
    histogram->max = TY_MAX(histogram->max, value);
}

static uint64_t highest_in(size_t bucket)
{
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - shift * STEPS + 1) << shift) - 1;
}

uint64_t ty_histogram_percentile(const ty_histogram *histogram, double percent)
{
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < TY_COUNT(histogram->buckets); bucket++) {
        seen += histogram->buckets[bucket];
        if (seen && (double)seen * 100 >= percent * (double)histogram->count)
            return TY_MIN(highest_in(bucket), histogram->max);
    }
    return histogram->max;
}
