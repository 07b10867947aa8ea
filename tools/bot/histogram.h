/* Percentiles of any number of samples in fixed memory, to within 1%. Zeroed, it is empty. */
#ifndef TY_TOOLS_BOT_HISTOGRAM_H
#define TY_TOOLS_BOT_HISTOGRAM_H

#include <stdint.h>

enum {
    TY_HISTOGRAM_STEP_BITS = 7, /* each doubling is cut into 128 steps */
};

typedef struct ty_histogram {
    uint64_t buckets[(64 - TY_HISTOGRAM_STEP_BITS + 1) << TY_HISTOGRAM_STEP_BITS];
    uint64_t count, max;
} ty_histogram;

void ty_histogram_add(ty_histogram *histogram, uint64_t value);

/* The value that `percent` of the samples do not exceed. 0 if there are none. */
uint64_t ty_histogram_percentile(const ty_histogram *histogram, double percent);

#endif
