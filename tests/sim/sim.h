/* Gateways, worlds and clients in one thread of one process, where one seed decides all that happens. The definitions
 * in this folder come first in the link, and so stand in for Tyr's own of the same names.
 *
 *   events.c     the clock, chance, loops and alarms
 *   network.c    connections, and the sockets and ports on them
 *   redis.c      a connection to Redis
 *   server.c     Redis itself, which runs Tyr's scripts on commands.lua
 *   processes.c  the start and the end of a service
 *   players.c    what clients do, and what they must be told
 *   audit.c      what the store must hold
 *   faults.c     what goes wrong
 *   copies.c     how every schedule starts from the same cluster
 */
#ifndef TY_SIM_H
#define TY_SIM_H

#include "base/log.h"
#include "base/memory.h"
#include "cluster/redis.h"
#include "deeds.pb-c.h"
#include "net/socket.h"
#include "settings/settings.h"
#include "store/store.h"

enum {
    GATEWAYS = 2,
    WORLDS = 2,
    PROCESSES = GATEWAYS + WORLDS,
    PLAYERS = 3,
    MOST_HOSTS = PROCESSES + PLAYERS + 2,
    PORT_STEP = 100, /* each place has the ports of the settings, plus so many for each place before it */
    START_ZONE = 1,
    INSTANCED_ZONE = 4,
};

/* events.c */

/* One run of a process. A successor has the same place, and first come those of the gateways and the worlds. */
typedef struct sim_host {
    char name[16];
    unsigned place;
    bool is_dead;
    bool is_spared; /* by the weather */
    uint64_t frozen_until_ms;
} sim_host;

sim_host *host_create(const char *name, unsigned place);
ty_loop *host_add_loop(sim_host *owner, unsigned index);
sim_host *host_of(const ty_loop *loop);

void chance_seed(uint64_t seed);
uint32_t chance_below(uint32_t bound);

/* False if `times` is 0. */
bool chance_one_in(uint32_t times);

/* With `logs`, every host says what it does. */
void events_start(bool logs);

/* Moves the clock to the next alarm, and rings it. */
void events_step(void);

/* A hash of the time and host of every event, and of every byte that was sent. */
void trace_add(const void *bytes, size_t size_bytes);
uint64_t trace_hash(void);

/* network.c */

/* One end of a connection. As on TCP, bytes arrive in order, or else the connection breaks. */
typedef struct end {
    ty_loop *loop;
    struct end *peer;
    int fd;
    STAILQ_HEAD(, packet) inbox;
    ty_alarm arrival;
    bool is_closed, is_broken;
    int cause;                                                                 /* of its end, as an errno value */
    void (*received)(struct end *at, const uint8_t *bytes, size_t size_bytes); /* 0 bytes: the end. NULL: they wait */
    void *data;
    struct ty_port *port; /* that has yet to accept it */
    ty_carrier carrier;
    ty_buf unread;
    bool has_ended;
} end;

/* A chance is one in so many packets, or never if it is 0. */
typedef struct weather {
    uint32_t delay_ms;
    uint32_t stall_chance, break_chance;
} weather;

void network_set_weather(weather now);

/* Returns the first host's end. */
end *network_connect(ty_loop *from, ty_loop *to);
void end_send(end *from, const void *bytes, size_t size_bytes);
void end_close(end *closed);

/* Breaks one in `chance` of the host's connections. What is on its way may or may not arrive. */
void network_break(const sim_host *whose, uint32_t chance);

/* Until then, nothing gets from the one place to the other. */
void network_cut(unsigned from, unsigned to, uint64_t until_ms);

/* The client that is about to be polled runs on `loop`, and has `poll` rung when there is more to read. */
void network_serve_client(ty_loop *loop, ty_alarm *poll);

/* What a kernel does when a process has ended. */
void network_close_all(const sim_host *whose);

/* server.c. Arguments and replies are encoded much as Redis does. A request ends with one byte: SERVER_PING,
 * SERVER_SUBSCRIBE or the number of a script. */

enum {
    SERVER_PLACE = PROCESSES,
    SERVER_PING = 0,
    SERVER_SUBSCRIBE,
    SERVER_FIRST_SCRIPT,
};

void server_start(void);
sim_host *server_host(void);
end *server_connect(ty_loop *from);
unsigned server_number_script(const char *source);

/* Before the schedules, which collect none. */
void server_collect_garbage(void);

/* Of a record in the store, and valid until that is written. Empty if it has no such part. */
ty_bytes server_part(const char *key, uint32_t id);
bool server_has_inbox(const char *key);

/* redis.c */

/* Reads one value, and moves `*at` past it. */
redisReply *redis_parse(const uint8_t **at, ty_arena *arena);

/* processes.c */
void processes_start(ty_settings *file);
sim_host *process_host(unsigned place);
uint64_t process_id(unsigned place);
bool processes_are_serving(void);

/* After each, a successor starts in `restart_ms`. The second leaves its peers with no word. */
void process_kill(unsigned place, uint32_t restart_ms);
void process_unplug(unsigned place, uint32_t restart_ms);
void process_drain(unsigned place, uint32_t restart_ms);

/* players.c. Users and roles are numbered from 1. */

void players_start(const Settings__Settings *settings);
sim_host *player_host(unsigned index);

/* Each then acts some ten times, with pauses of up to `pause_ms`. */
void players_play(uint32_t pause_ms);
bool players_have_played(void);

/* Each then asks until a durable deed is confirmed. */
void players_wind_up(void);
bool players_are_at_rest(void);

/* audit.c */

typedef enum fate {
    FATE_OPEN, /* it may have been applied, once */
    FATE_STORED,
    FATE_REFUSED,
} fate;

typedef struct entry {
    Deeds__Deed deed;
    uint64_t role;
    bool is_durable;
    fate fate;
} entry;

/* Gives the deed its tag. */
entry *audit_add(uint64_t role, const Deeds__Deed *deed, bool is_durable);
entry *audit_find(uint64_t tag);

/* It must be in the store from now on. `why` says what has promised that. */
void audit_require(entry *promised, const char *why);

/* The store has given a record this version or, with NULL, erased it. */
void audit_write(const char *key, const char *version, const ty_loop *writer);

bool audit_awaits_parcels(void);
void audit_books(void);

/* faults.c */
void faults_start(void);
void faults_plan(uint32_t within_ms);

/* Many faults are timed by writes, which are the moments that matter. */
void faults_note_write(const sim_host *writer);

/* Calms the weather. Faults that are planned may still strike. */
void faults_end(void);
bool faults_have_passed(void);

/* copies.c. Returns the trace's hash, and leaves all as it was. */
uint64_t copy_run(void (*run)(uint32_t seed), uint32_t seed);

/* main.c. The first says how to replay the schedule that is running; a signal's handler may call it. */
void sim_advise(void);
_Noreturn void sim_fail(const char *format, ...) TY_PRINTF(1, 2);

#endif
