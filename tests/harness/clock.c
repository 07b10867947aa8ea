/* Stands in for the clocks and the alarms. */
#include "tests/harness/harness.h"

#include "base/memory.h"

typedef struct setting {
    ty_alarm *alarm;
    uint64_t due_ms;
    UT_hash_handle hh;
} setting;

static uint64_t steady_ms = 1000, wall_ms;
static setting *settings; /* in the order set */

uint64_t ty_clock_ms(void)
{
    return steady_ms;
}

uint64_t ty_clock_ns(void)
{
    return steady_ms * 1000000;
}

uint64_t ty_clock_wall_ms(void)
{
    return wall_ms;
}

void clock_start(uint64_t start_ms)
{
    wall_ms = start_ms;
}

void clock_advance(uint64_t duration_ms)
{
    steady_ms += duration_ms;
    wall_ms += duration_ms;
    for (service *each = services; each; each = each->next)
        each->actor->loop->now_ms = 0;
}

static setting *find(const ty_alarm *alarm)
{
    setting *found;
    HASH_FIND_PTR(settings, &alarm, found);
    return found;
}

bool ty_alarm_is_set(const ty_alarm *alarm)
{
    return find(alarm) != NULL;
}

void ty_alarm_cancel(ty_alarm *alarm)
{
    setting *found = find(alarm);
    if (found)
        HASH_DEL(settings, found);
    free(found);
}

void ty_alarm_set(ty_alarm *alarm, uint64_t after_ms)
{
    ty_alarm_cancel(alarm);
    setting *added = ty_heap_copy(&(setting){alarm, steady_ms + after_ms}, sizeof *added);
    HASH_ADD_PTR(settings, alarm, added);
}

static const setting *earliest(void)
{
    const setting *found = settings;
    for (const setting *each = settings; each; each = each->hh.next)
        found = each->due_ms < found->due_ms ? each : found;
    return found;
}

uint64_t clock_quiet_ms(void)
{
    const setting *next = earliest();
    return !next ? UINT64_MAX : next->due_ms > steady_ms ? next->due_ms - steady_ms : 0;
}

bool clock_ring_one(void)
{
    if (clock_quiet_ms())
        return false;
    ty_alarm *due = earliest()->alarm;
    ty_alarm_cancel(due);
    due->ring(due);
    return true;
}
