/* Stands in for the clocks, libsodium's randomness, loops and alarms. All that happens is an alarm of some loop. */
#include "tests/sim/sim.h"

#include "net/queues.h"

#include <isa-l/crc64.h>
#include <sodium.h>

static const uint64_t wall_offset_ms = 1893456000000;

typedef struct thread {
    ty_loop loop;
    sim_host *host;
    ty_alarm mail, turn_end;
} thread;

/* It takes the place of the alarm's `event`. */
typedef struct __attribute__((may_alias)) setting {
    thread *thread;
    size_t slot; /* 0 unless it is set */
} setting;

typedef struct due {
    uint64_t at_ms, order;
    ty_alarm *alarm;
} due;

static uint64_t now_ms = 1000, orders, chance, trace;
static bool is_logging;
static struct event_base *idle_base; /* it never runs */

/* A binary heap, from slot 1 on. */
static due heap[4096];
static size_t heap_count;

uint64_t ty_clock_ms(void)
{
    return now_ms;
}

uint64_t ty_clock_ns(void)
{
    return now_ms * 1000000;
}

uint64_t ty_clock_wall_ms(void)
{
    return now_ms + wall_offset_ms;
}

void trace_add(const void *bytes, size_t size_bytes)
{
    trace = crc64_ecma_refl(trace, bytes, size_bytes);
}

uint64_t trace_hash(void)
{
    return trace;
}

/* Chance, by SplitMix64. */

void chance_seed(uint64_t seed)
{
    chance = seed;
}

static uint32_t draw(void)
{
    uint64_t mixed = chance += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
    return (uint32_t)(mixed >> 32);
}

uint32_t chance_below(uint32_t bound)
{
    return (uint32_t)((uint64_t)draw() * bound >> 32);
}

bool chance_one_in(uint32_t times)
{
    return times && !chance_below(times);
}

static void draw_bytes(void *const bytes, const size_t size_bytes)
{
    for (size_t i = 0; i < size_bytes; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)draw();
}

/* Alarms. Those of one millisecond ring in the order set. */

static setting *setting_of(const ty_alarm *alarm)
{
    return (setting *)(void *)&alarm->event;
}

static bool is_before(const due *one, const due *other)
{
    return one->at_ms != other->at_ms ? one->at_ms < other->at_ms : one->order < other->order;
}

static void put(size_t slot, due placed)
{
    heap[slot] = placed;
    setting_of(placed.alarm)->slot = slot;
}

static void sift(size_t slot, due placed)
{
    for (; slot > 1 && is_before(&placed, &heap[slot / 2]); slot /= 2)
        put(slot, heap[slot / 2]);
    for (size_t child; (child = 2 * slot) <= heap_count; slot = child) {
        child += child < heap_count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &placed))
            break;
        put(slot, heap[child]);
    }
    put(slot, placed);
}

void ty_alarm_init(ty_alarm *alarm, ty_loop *loop, void (*ring)(ty_alarm *alarm))
{
    alarm->ring = ring;
    *setting_of(alarm) = (setting){TY_OWNER(loop, thread, loop)};
}

bool ty_alarm_is_set(const ty_alarm *alarm)
{
    return setting_of(alarm)->slot;
}

void ty_alarm_cancel(ty_alarm *alarm)
{
    size_t slot = setting_of(alarm)->slot;
    setting_of(alarm)->slot = 0;
    if (slot && slot <= --heap_count)
        sift(slot, heap[heap_count + 1]);
}

void ty_alarm_set(ty_alarm *alarm, uint64_t after_ms)
{
    TY_ASSERT(heap_count + 1 < TY_COUNT(heap));
    size_t slot = setting_of(alarm)->slot;
    sift(slot ? slot : ++heap_count, (due){now_ms + after_ms, ++orders, alarm});
}

/* Loops. As in a real one, a turn is all that was ready when it began, and then the chores. */

static void end_turn(ty_alarm *alarm)
{
    ty_loop *loop = &TY_OWNER(alarm, thread, turn_end)->loop;
    ty_loop_run_chores(loop);
    if (!TAILQ_EMPTY(&loop->chores))
        ty_alarm_set(alarm, 0);
}

static void deliver_mail(ty_alarm *alarm)
{
    ty_loop_deliver_mail(&TY_OWNER(alarm, thread, mail)->loop);
}

void ty_loop_wake(ty_loop *loop)
{
    ty_alarm_set(&TY_OWNER(loop, thread, loop)->mail, chance_one_in(4));
}

sim_host *host_create(const char *name, unsigned place)
{
    sim_host *created = TY_NEW(sim_host);
    snprintf(created->name, sizeof created->name, "%s", name);
    created->place = place;
    return created;
}

ty_loop *host_add_loop(sim_host *owner, unsigned index)
{
    thread *added = TY_NEW(thread);
    ty_loop *loop = &added->loop;
    added->host = owner;
    loop->base = idle_base;
    loop->index = index;
    ty_loop_init_queues(loop);
    ty_alarm_init(&added->mail, loop, deliver_mail);
    ty_alarm_init(&added->turn_end, loop, end_turn);
    ty_alarm_set(&added->turn_end, 0);
    return loop;
}

sim_host *host_of(const ty_loop *loop)
{
    return TY_OWNER(loop, thread, loop)->host;
}

void events_step(void)
{
    ty_alarm *alarm = heap[1].alarm;
    thread *own = setting_of(alarm)->thread;
    const sim_host *at = own->host;
    own->loop.now_ms = now_ms = heap[1].at_ms;
    if (at->frozen_until_ms > now_ms && !at->is_dead) {
        ty_alarm_set(alarm, at->frozen_until_ms - now_ms);
        return;
    }
    ty_alarm_cancel(alarm);
    if (at->is_dead)
        return;
    trace = trace * 31 + (now_ms << 8 | at->place);
    if (is_logging)
        ty_log_configure(at->name, TY_LOG_DEBUG);
    if (alarm != &own->turn_end && !ty_alarm_is_set(&own->turn_end))
        ty_alarm_set(&own->turn_end, 0);
    alarm->ring(alarm);
}

static const char *name_chance(void)
{
    return "simulated";
}

void events_start(bool logs)
{
    static randombytes_implementation seeded = {.implementation_name = name_chance, .random = draw, .buf = draw_bytes};
    TY_ASSERT(randombytes_set_implementation(&seeded) == 0 && sodium_init() >= 0);
    is_logging = logs;
    ty_log_configure("sim", TY_LOG_ERROR + 1);
    idle_base = event_base_new();
    ty_block_cache(true);
}
