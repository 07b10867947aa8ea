/* Each schedule has its own weather, and a few faults. */
#include "tests/sim/sim.h"

#include "cluster/members.h"

enum {
    MOST_FAULTS = 4,
    WRITES_IN_PLAY = 40,
    SHORT_MS = 150, /* less than any timeout */
    LONG_MS = 700,  /* mostly more than a lease */
};

typedef struct fault {
    ty_alarm strike;
    uint32_t writes_left; /* 0 unless it waits for a write */
    unsigned world;
} fault;

static fault faults[MOST_FAULTS];
static ty_redis *directory;
static uint64_t last_ends_ms;

static uint64_t draw_end(const char *what, const char *whom)
{
    uint32_t duration_ms = chance_one_in(2) ? chance_below(SHORT_MS) : LONG_MS / 2 + chance_below(LONG_MS / 2);
    TY_INFO("%s %s, for %u ms", what, whom, duration_ms);
    last_ends_ms = TY_MAX(last_ends_ms, ty_clock_ms() + duration_ms);
    return ty_clock_ms() + duration_ms;
}

static uint32_t draw_absence_ms(const char *what, unsigned place)
{
    return draw_end(what, process_host(place)->name) - ty_clock_ms();
}

static void freeze(sim_host *frozen)
{
    frozen->frozen_until_ms = draw_end("freezes", frozen->name);
}

/* In both directions, or in one. */
static void cut(const sim_host *one, unsigned first, unsigned count, const char *from_whom)
{
    uint64_t until_ms = draw_end(from_whom, one->name);
    uint32_t spared = chance_below(4);
    for (unsigned other = first; other < first + count; other++) {
        if (spared != 0)
            network_cut(one->place, other, until_ms);
        if (spared != 1)
            network_cut(other, one->place, until_ms);
    }
}

static void strike_process(unsigned place)
{
    sim_host *struck = process_host(place);
    switch (struck->is_dead ? UINT32_MAX : chance_below(11)) {
    case 0:
    case 1:
        process_kill(place, draw_absence_ms("kills", place));
        break;
    case 2:
        process_unplug(place, draw_absence_ms("unplugs", place));
        break;
    case 3:
        process_drain(place, draw_absence_ms("drains", place));
        break;
    case 4:
    case 5:
        freeze(struck);
        break;
    case 6:
        cut(struck, SERVER_PLACE, 1, "cuts Redis off from");
        break;
    case 7:
        if (place < GATEWAYS)
            cut(struck, GATEWAYS, WORLDS, "cuts the worlds off from");
        else
            cut(struck, 0, 1 + chance_below(GATEWAYS), "cuts gateways off from");
        break;
    case 8:
        network_break(struck, 2);
        break;
    case 9:
    case 10:
        TY_INFO("ends the lease of %s, which lives", struck->name);
        ty_members_evict(directory, process_id(place));
        break;
    default:
        break;
    }
}

static void strike(ty_alarm *alarm)
{
    const fault *due = TY_OWNER(alarm, fault, strike);
    sim_host *player = player_host(chance_below(PLAYERS));
    switch (chance_below(12)) {
    case 0:
        network_break(server_host(), 1);
        freeze(server_host());
        break;
    case 1:
        network_break(player, 1);
        cut(player, 0, GATEWAYS, "cuts the gateways off from");
        break;
    case 2:
    case 3:
        strike_process(chance_below(GATEWAYS));
        break;
    default:
        strike_process(due->world);
    }
}

void faults_note_write(const sim_host *writer)
{
    for (fault *each = faults; each < faults + MOST_FAULTS; each++) {
        if (each->writes_left && !--each->writes_left) {
            each->world = writer->place;
            ty_alarm_set(&each->strike, chance_one_in(2) ? 0 : chance_below(4));
        }
    }
}

void faults_start(void)
{
    sim_host *director = host_create("faults", MOST_HOSTS - 1);
    director->is_spared = true;
    ty_loop *loop = host_add_loop(director, 0);
    directory = ty_redis_create(loop, &(ty_redis_desc){.timeout_ms = UINT32_MAX});
    for (fault *each = faults; each < faults + MOST_FAULTS; each++)
        ty_alarm_init(&each->strike, loop, strike);
}

void faults_plan(uint32_t within_ms)
{
    static const uint32_t chances[] = {0, 0, 400, 60};
    weather today = {.delay_ms = 1U << chance_below(4)};
    today.stall_chance = chances[chance_below(TY_COUNT(chances))];
    today.break_chance = chances[chance_below(TY_COUNT(chances))];
    network_set_weather(today);
    for (fault *each = faults + chance_below(MOST_FAULTS); each < faults + MOST_FAULTS; each++) {
        each->world = GATEWAYS + chance_below(WORLDS);
        if (chance_one_in(2))
            each->writes_left = 1 + chance_below(WRITES_IN_PLAY);
        else
            ty_alarm_set(&each->strike, chance_below(within_ms));
    }
}

void faults_end(void)
{
    network_set_weather((weather){.delay_ms = 1});
}

bool faults_have_passed(void)
{
    return ty_clock_ms() > last_ends_ms;
}
