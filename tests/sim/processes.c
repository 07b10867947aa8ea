/* Stands in for the part of runtime/service.c that takes a process to be one service. There is no admin port. */
#include "tests/sim/sim.h"

#include "gateway-svc/gateway.h"
#include "gateway-svc/packets.h"
#include "runtime/backend.h"

#include <stdio.h>

enum {
    PROBE_MS = 5,
};

/* The gateway's `main`, and the world's description, whose header cannot stand beside the gateway's. */
int gateway_main(int argc, char **argv);
extern const ty_backend_desc world_service;

typedef struct process {
    ty_service *service;
    uint32_t restart_ms;
    ty_alarm restart;
} process;

static ty_settings *settings;
static process processes[PROCESSES];

/* Each is configured once, and every process starts as a copy. */
static ty_service *configured, *gateway_model, *world_model;

int ty_service_main(ty_service *service, const ty_service_desc *desc, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    service->desc = desc;
    service->settings = settings;
    service->values = ty_settings_values(settings);
    link__member__init(&service->self);
    service->self.service = (char *)desc->name;
    ty_error error;
    if (desc->configure(service, &error) != TY_OK)
        sim_fail("%s", error.message);
    configured = service;
    return 0;
}

static void call_each_thread(ty_service *service, void (*call)(ty_loop *loop))
{
    for (unsigned i = 0; call && i < service->self.threads; i++)
        ty_loop_call(service->loops[i], call);
}

static void on_members(Link__Member *const *members, size_t count, void *data)
{
    ty_service *service = data;
    service->has_list = true;
    service->desc->members_changed(service, members, count);
}

static void on_relisted(void *service)
{
    call_each_thread(service, ((ty_service *)service)->desc->relisted);
}

static void on_reconnected(void *service)
{
    call_each_thread(service, ((ty_service *)service)->desc->reconnected);
}

static void ignore_faults(const ty_fault_list *faults)
{
    (void)faults;
}

static void serve_if_ready(ty_alarm *alarm)
{
    ty_service *service = TY_OWNER(alarm, ty_service, watch);
    bool is_ready = service->has_list;
    for (unsigned i = 0; i < service->self.threads; i++)
        is_ready = is_ready && !service->desc->unready(service->loops[i]);
    if (!is_ready) {
        ty_alarm_set(alarm, PROBE_MS);
    } else if (service->self.state == LINK__MEMBER__STATE__STARTING) {
        service->self.state = LINK__MEMBER__STATE__SERVING;
        ty_members_publish(service->members);
    }
}

/* The packet log's state is the process's, and it stays off. */
void packets_init(gateway *own)
{
    (void)own;
}

/* Ending. */

sim_host *process_host(unsigned place)
{
    return host_of(processes[place].service->loops[0]);
}

uint64_t process_id(unsigned place)
{
    return processes[place].service->self.id;
}

void process_unplug(unsigned place, uint32_t restart_ms)
{
    process_host(place)->is_dead = true;
    ty_alarm_set(&processes[place].restart, restart_ms);
}

void process_kill(unsigned place, uint32_t restart_ms)
{
    process_unplug(place, restart_ms);
    network_close_all(process_host(place));
}

static void end_after_drain(void *service)
{
    unsigned place = host_of(((ty_service *)service)->loops[0])->place;
    TY_INFO("ends");
    process_kill(place, processes[place].restart_ms);
}

static void give_up_draining(ty_alarm *alarm)
{
    end_after_drain(TY_OWNER(alarm, ty_service, drain_deadline));
}

static void leave(ty_loop *loop)
{
    ty_members_leave(processes[host_of(loop)->place].service->members, end_after_drain);
}

void ty_service_drained(ty_service *service)
{
    if (--service->undrained == 0)
        ty_loop_call(service->loops[0], leave);
}

static void take_signal(ty_loop *loop)
{
    ty_service_drain(processes[host_of(loop)->place].service);
}

void process_drain(unsigned place, uint32_t restart_ms)
{
    processes[place].restart_ms = restart_ms;
    ty_loop_call(processes[place].service->loops[0], take_signal);
}

/* Starting. One world has two threads. */

static void start(ty_alarm *restart)
{
    process *own = TY_OWNER(restart, process, restart);
    unsigned place = own - processes;
    bool is_gateway = place < GATEWAYS;
    ty_service *service = own->service =
        is_gateway ? ty_heap_copy(gateway_model, sizeof(gateway)) : ty_heap_copy(world_model, sizeof(ty_backend));
    Link__Member *self = &service->self;
    char name[16];
    snprintf(name, sizeof name, "%s-%u", self->service, place % GATEWAYS + 1);
    sim_host *at = host_create(name, place);
    TY_INFO("%s starts", name);
    self->name = at->name;
    self->address = "127.0.0.1";
    self->threads = place == PROCESSES - 1 ? 2 : 1;
    service->undrained = self->threads;
    randombytes_buf(&self->id, sizeof self->id);
    for (unsigned i = 0; i < self->threads; i++)
        service->loops[i] = host_add_loop(at, i);
    ty_alarm_init(&service->drain_deadline, service->loops[0], give_up_draining);
    ty_alarm_init(&service->watch, service->loops[0], serve_if_ready);
    ty_alarm_set(&service->watch, PROBE_MS);

    const Settings__Cluster *cluster = service->values->cluster;
    service->links = (ty_link_config){.self = self->id,
                                      .silence_ms = cluster->lease_ms,
                                      .queue_bytes = service->values->limits->link_queue_bytes,
                                      .loops = service->loops,
                                      .loop_count = self->threads};
    ty_error error;
    if (service->desc->start(service, &error) != TY_OK)
        sim_fail("%s", error.message);
    service->members = ty_members_create(service->loops[0], &(ty_members_desc){.url = cluster->redis,
                                                                               .timeout_ms = cluster->timeout_ms,
                                                                               .lease_ms = cluster->lease_ms,
                                                                               .self = self,
                                                                               .changed = on_members,
                                                                               .faults = ignore_faults,
                                                                               .relisted = on_relisted,
                                                                               .reconnected = on_reconnected,
                                                                               .data = service});
}

void processes_start(ty_settings *file)
{
    settings = file;
    gateway_main(0, NULL);
    gateway_model = configured;
    ty_backend_main(&world_service, 0, NULL);
    world_model = configured;
    ty_loop *supervisor = host_add_loop(host_create("supervisor", 0), 0);
    for (process *each = processes; each < processes + PROCESSES; each++) {
        ty_alarm_init(&each->restart, supervisor, start);
        start(&each->restart);
    }
}

bool processes_are_serving(void)
{
    for (const process *each = processes; each < processes + PROCESSES; each++)
        if (!ty_members_is_serving(each->service->members))
            return false;
    return true;
}
