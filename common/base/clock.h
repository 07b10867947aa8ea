#ifndef TY_BASE_CLOCK_H
#define TY_BASE_CLOCK_H

#include <stdint.h>

/* For durations: never goes back, and starts anywhere. */
uint64_t ty_clock_ns(void);
uint64_t ty_clock_ms(void);

/* For records and people: since 1970, and may jump. */
uint64_t ty_clock_wall_ms(void);

#endif
