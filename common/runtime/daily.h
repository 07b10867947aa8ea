/* Local times in named time zones, from the system's tzdata. Any thread may ask. */
#ifndef TY_RUNTIME_DAILY_H
#define TY_RUNTIME_DAILY_H

#include <stdint.h>

/* The first moment after `after_ms` at which it is that minute of a day, as tyr/schedule.h defines it. 0 if there is no
 * such time zone. The first use of a zone reads its file, which is then kept for as long as the process runs. */
uint64_t ty_daily_next_ms(const char *time_zone, uint32_t minute_of_day, uint64_t after_ms);

#endif
