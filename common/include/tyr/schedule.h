/* Stored timers. They follow the wall clock, are saved with ty_self, and load it if need be. Setting and cancelling one
 * are changes like ty_edit: undone by a durable refusal. One more than `limits.stored_timers` is RESOURCE_EXHAUSTED. */
#ifndef TYR_SCHEDULE_H
#define TYR_SCHEDULE_H

#include <tyr/context.h>

/* A module lists the addresses of these under `.schedules`. An entity has at most one timer for each of them and `key`.
 */
typedef struct ty_schedule {
    const char *name; /* names it in the store, within its module, so it never changes */

    /* Runs once, as a durable step, and never before its time. A refusal undoes what it did, and is logged; the timer
     * has fired all the same. */
    ty_status (*fire)(ty_ctx *ctx, uint64_t key);
    uint64_t reserved[4];
} ty_schedule;

/* The wall clock, in milliseconds since 1970. It may jump. */
TY_API uint64_t ty_now_ms(const ty_ctx *ctx);

/* Sets the timer, or moves it. A time that has passed is now. OUT_OF_RANGE past the year 9999. */
TY_API ty_status ty_schedule_at(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key, uint64_t at_ms);

typedef struct ty_daily {
    const char *time_zone; /* "UTC", or a name from tzdata with a slash, such as "Europe/Berlin" */
    uint8_t hour, minute;
    uint64_t reserved[2];
} ty_daily;

/* The same, for once on each local day. A time that clocks pass twice is the first; one that they skip comes as much
 * later as they jump. Days that were missed fire once together. Setting it again to the same time changes nothing, so
 * `load` may do that. INVALID_ARGUMENT for an unknown time zone, or a time past 23:59. */
TY_API ty_status ty_schedule_daily(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key, const ty_daily *when);

/* Does nothing unless it is set. */
TY_API void ty_schedule_cancel(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key);

/* When it fires next, or 0 unless it is set. */
TY_API uint64_t ty_schedule_next_ms(ty_ctx *ctx, const ty_schedule *schedule, uint64_t key);

#endif
