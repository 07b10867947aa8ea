#include "tests/harness/harness.h"

#include "base/log.h"
#include "base/memory.h"
#include "login-svc/login.h"
#include "runtime/spawn.h"
#include "world-svc/world.h"

#include <unistd.h>

static const uint64_t default_start_ms = 1893456000000, patience_ms = 600000;

enum {
    WAKING_MS = 10,
};

service *services;

/* A job runs at once, so that no time passes for it. */
bool ty_workers_submit(ty_workers *workers, ty_job *job)
{
    (void)workers;
    job->run(job->data);
    ty_loop_post(job->loop, &job->done);
    return true;
}

static bool is_busy(ty_loop *loop)
{
    return ty_loop_backlog(loop) || !TAILQ_EMPTY(&loop->chores) || !TAILQ_EMPTY(&loop->next_chores);
}

static void turn(ty_loop *loop)
{
    loop->stopped = false;
    ty_loop_call(loop, ty_loop_stop);
    ty_loop_run(loop);
}

void inside_settle(void)
{
    for (bool busy = true; busy;) {
        busy = false;
        for (service *each = services; each; each = each->next) {
            if (is_busy(each->actor->loop)) {
                turn(each->actor->loop);
                busy = true;
            }
        }
        busy = busy || clock_ring_one();
    }
}

/* Alarms are not libevent's here, so any event beside the mailbox's is a request to a real server. */
static bool serve_the_outside(void)
{
    bool waits = false;
    for (service *each = services; each; each = each->next) {
        ty_loop *loop = each->actor->loop;
        if (event_base_get_num_events(loop->base, EVENT_BASE_COUNT_ADDED) > 1) {
            turn(loop);
            waits = true;
        }
    }
    if (waits)
        usleep(1000);
    return waits;
}

static uint64_t step(uint64_t most_ms)
{
    uint64_t quiet_ms = serve_the_outside() ? 1 : clock_quiet_ms(), passed_ms = TY_MIN(quiet_ms, most_ms);
    clock_advance(passed_ms);
    inside_settle();
    return passed_ms;
}

void inside_await(const bool *flag, const char *what)
{
    inside_settle();
    for (uint64_t left_ms = patience_ms; !*flag; left_ms -= step(left_ms))
        if (!left_ms)
            test_abort("%s never came", what);
}

void ty_test_run(uint64_t duration_ms)
{
    test_require_inside("ty_test_run");
    while (duration_ms)
        duration_ms -= step(duration_ms);
}

void ty_test_jump(uint64_t duration_ms)
{
    test_require_inside("ty_test_jump");
    clock_advance(duration_ms);
    inside_settle();
    ty_test_run(WAKING_MS);
}

static service *add_service(const ty_backend_desc *desc, const char *config, char *const *environment, uint64_t id)
{
    service *added = ty_arena_zeroed(&test_memory, 1, sizeof *added);
    ty_backend *backend = &added->backend;
    ty_service *own = &backend->service;
    ty_error error;
    backend->desc = desc;
    own->settings = ty_settings_create(config, environment, &error);
    if (!own->settings || ty_game_load(&backend->game, desc, own->settings, NULL, &error) != TY_OK)
        test_abort("%s", error.message);
    own->values = ty_settings_values(own->settings);
    own->self = (Link__Member){.id = id, .threads = 1};
    own->self.name = ty_arena_format(&test_memory, "%s-1", backend->game.registry.service);
    own->loops[0] = ty_loop_create(0);
    added->actor = ty_actor_create(backend, own->loops[0]);
    added->actor->calls.channel = ty_owners_post_channel(id, 0);
    added->actor->calls.subscribed = true;
    gateway_link(added);
    if (ty_spawn_at_start(backend, &error) != TY_OK)
        test_abort("%s", error.message);
    return added;
}

/* In a cluster, the later of two such services would not start. */
static void require_own_opcodes(const service *one, const service *other)
{
    const ty_registry *ours = one->actor->registry, *theirs = other->actor->registry;
    for (size_t i = 0; i < ours->opcode_count; i++)
        for (size_t k = 0; k < theirs->opcode_count; k++)
            if (ours->opcodes[i]->opcode == theirs->opcodes[k]->opcode)
                test_abort("opcode %u belongs to both %s in %s and %s in %s", ours->opcodes[i]->opcode,
                           ours->opcodes[i]->name, ours->service, theirs->opcodes[k]->name, theirs->service);
}

static void start(const ty_test_desc *desc)
{
    clock_start(desc->now_ms ? desc->now_ms : default_start_ms);
    ty_log_configure("test", TY_LOG_WARNING);
    char **environment = test_environment(desc);
    services = add_service(&world_service, desc->config, environment, 1);
    service *last = services->next = add_service(&login_service, desc->config, environment, 2);
    const Settings__Settings *values = services->backend.service.values;
    for (size_t i = 0; i < values->n_services; i++, last = last->next) {
        setenv("TYR_PROCESS__SERVICE", values->services[i]->name, true);
        last->next = add_service(&login_service, desc->config, test_environment(desc), 3 + i);
    }
    unsetenv("TYR_PROCESS__SERVICE");
    for (const service *one = services; one; one = one->next)
        for (const service *other = one->next; other; other = other->next)
            require_own_opcodes(one, other);
    inside_settle();
}

static bool await_push(uint64_t *waited_ms)
{
    (void)waited_ms;
    return false;
}

static void kill_service(const char *process)
{
    const service *killed = services;
    while (killed && strcmp(killed->backend.service.self.name, process) != 0)
        killed = killed->next;
    if (!killed)
        test_abort("there is no process %s", process);
    ty_residents *all = &killed->actor->residents;
    while (!TAILQ_EMPTY(&all->present) || !TAILQ_EMPTY(&all->leaving))
        ty_resident_end(TAILQ_FIRST(TAILQ_EMPTY(&all->present) ? &all->leaving : &all->present), NULL);
    inside_settle();
}

const game_ops inside_ops = {start, gateway_join, gateway_enter, gateway_leave, gateway_send, await_push, kill_service};
