#include "runtime/daily.h"

#include "base/memory.h"

#include <glib.h>
#include <pthread.h>
#include <uthash.h>

enum {
    DAY_S = 86400,
};

typedef struct known_zone {
    GTimeZone *rules;
    UT_hash_handle hh;
    char name[];
} known_zone;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static known_zone *known;

/* GLib would also take any path, and any rule that is spelled out. */
static bool is_a_name(const char *name)
{
    return strcmp(name, "UTC") == 0 ||
           (g_ascii_isalpha(*name) && strchr(name, '/') && !strpbrk(name, ".,") && !strstr(name, "//"));
}

static GTimeZone *find(const char *name)
{
    known_zone *found;
    HASH_FIND_STR(known, name, found);
    if (found)
        return found->rules;
    GTimeZone *rules = is_a_name(name) ? g_time_zone_new_identifier(name) : NULL;
    if (!rules)
        return NULL;
    size_t size = strlen(name);
    found = ty_heap_zeroed(1, sizeof *found + size + 1);
    found->rules = rules;
    memcpy(found->name, name, size + 1);
    HASH_ADD_KEYPTR(hh, known, found->name, size, found);
    return rules;
}

static int64_t offset_s(GTimeZone *rules, int64_t at_s)
{
    return g_time_zone_get_offset(rules, g_time_zone_find_interval(rules, G_TIME_TYPE_UNIVERSAL, at_s));
}

/* Near a change of the clocks, the offset from before it holds unless only the one after it fits. */
static int64_t to_universal(GTimeZone *rules, int64_t local_s)
{
    int64_t before = offset_s(rules, local_s - DAY_S), after = offset_s(rules, local_s + DAY_S);
    bool only_after_fits = offset_s(rules, local_s - before) != before && offset_s(rules, local_s - after) == after;
    return local_s - (only_after_fits ? after : before);
}

uint64_t ty_daily_next_ms(const char *time_zone, uint32_t minute_of_day, uint64_t after_ms)
{
    int64_t after_s = (int64_t)(after_ms / 1000), next_s = 0;
    pthread_mutex_lock(&lock);
    GTimeZone *rules = find(time_zone);
    /* From two days back: the local date may be behind, and a skipped time may fall on the next one. */
    for (int64_t day = after_s / DAY_S - 2; rules && next_s <= after_s; day++)
        next_s = to_universal(rules, day * DAY_S + (int64_t)minute_of_day * 60);
    pthread_mutex_unlock(&lock);
    return (uint64_t)next_s * 1000;
}
