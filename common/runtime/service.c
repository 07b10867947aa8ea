#include "runtime/service.h"

#include "admin/audit.h"
#include "base/arguments.h"
#include "base/install.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/fault.h"
#include "runtime/quarantine.h"
#include "runtime/service_commands.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    PROBE_WHILE_UNREADY_MS = 5,
    PROBE_MS = 250,
    STUCK_LOOKS = 40,
    FAREWELL_MS = 5,
    FAREWELL_LOOKS = 100,
};

TY_METRIC(is_ready, "tyr_ready", "", "1 while /readyz answers 200.");
TY_METRIC(waiting_mail, "tyr_mailbox_messages", "", "Messages between threads that wait to be delivered.");
TY_HISTOGRAM(loop_lag, "tyr_loop_lag_seconds", "", "How late a thread's loop ran a timer.");

/* A process is one service. Signals and calls between its threads carry nothing but a loop, and find it here. */
static ty_service *running;

static void call_each_thread(ty_service *service, void (*call)(ty_loop *loop))
{
    for (unsigned i = 0; call && i < service->self.threads; i++)
        ty_loop_call(service->loops[i], call);
}

ty_redis *ty_service_redis(const ty_service *service, ty_loop *loop, void (*ready)(void *data), void *data)
{
    const Settings__Cluster *cluster = service->values->cluster;
    return ty_redis_create(
        loop,
        &(ty_redis_desc){
            .url = cluster->redis, .timeout_ms = cluster->timeout_ms, .quiet = true, .ready = ready, .data = data});
}

/* Readiness. */

static const char *unready_thread(ty_service *service)
{
    const char *problem = NULL;
    for (unsigned i = 0; !problem && i < service->self.threads; i++)
        problem = atomic_load(&service->threads[i].unready);
    return problem;
}

const char *ty_service_unready(ty_service *service)
{
    if (service->self.state == LINK__MEMBER__STATE__DRAINING)
        return "draining";
    if (service->self.state == LINK__MEMBER__STATE__CUT_OFF)
        return "no gateway reaches it";
    if (service->has_other_store)
        return "the cluster has another kind of store";
    const char *problem = unready_thread(service);
    return problem || ty_members_is_serving(service->members) ? problem : "not listed in Redis";
}

static const char *unready(void *service)
{
    return ty_service_unready(service);
}

static const char *unhealthy(void *data)
{
    ty_service *service = data;
    for (unsigned i = 0; i < service->self.threads; i++)
        if (atomic_load(&service->threads[i].missed_looks) > STUCK_LOOKS)
            return "a thread has not turned for ten seconds";
    return NULL;
}

/* It counts its own looks instead of the time, so a process that was stopped as a whole is not stuck. */
static void watch(ty_alarm *alarm)
{
    ty_service *service = TY_OWNER(alarm, ty_service, watch);
    size_t backlog = 0;
    for (unsigned i = 0; i < service->self.threads; i++) {
        atomic_fetch_add(&service->threads[i].missed_looks, 1);
        backlog += ty_loop_backlog(service->loops[i]);
    }
    ty_metric_set(&waiting_mail, (int64_t)backlog);
    ty_metric_set(&is_ready, !ty_service_unready(service));
    ty_log_tick();
    ty_alarm_set(alarm, PROBE_MS);
}

static void serve_if_ready(ty_loop *loop)
{
    if (running->self.state != LINK__MEMBER__STATE__STARTING || !running->has_list || unready_thread(running) ||
        running->has_other_store || loop->stopped)
        return;
    running->self.state = LINK__MEMBER__STATE__SERVING;
    ty_members_publish(running->members);
    TY_INFO("ready, with %u thread%s", running->self.threads, running->self.threads == 1 ? "" : "s");
}

static void probe(ty_alarm *alarm)
{
    ty_service_thread *thread = TY_OWNER(alarm, ty_service_thread, probe);
    const ty_service *service = thread->service;
    const char *problem = service->desc->unready(thread->loop);
    if (!problem && thread->loop->index == 0 && !ty_admin_is_listening(service->api.admin))
        problem = "Redis is away";
    if (atomic_exchange(&thread->unready, problem) && !problem)
        ty_loop_call(thread->service->loops[0], serve_if_ready);
    uint64_t now_ms = ty_clock_ms(), wait_ms = problem ? PROBE_WHILE_UNREADY_MS : PROBE_MS;
    if (thread->probe_due_ms && !problem)
        ty_metric_observe(&loop_lag, (now_ms - TY_MIN(now_ms, thread->probe_due_ms)) * 1000000, 1);
    if (service->desc->measure)
        service->desc->measure(thread->loop);
    atomic_store(&thread->missed_looks, 0);
    thread->probe_due_ms = now_ms + wait_ms;
    ty_alarm_set(alarm, wait_ms);
}

/* Ending. */

static void stop(ty_service *service, int exit_status)
{
    service->exit_status = TY_MAX(service->exit_status, exit_status);
    ty_loop_stop(service->loops[0]);
}

/* The admin request that drained it still gets its answer, and its entry in the audit trail. */
static void say_farewell(ty_alarm *alarm)
{
    ty_service *service = TY_OWNER(alarm, ty_service, farewell);
    bool is_idle = !service->api.open && ty_admin_port_is_idle(service->http) && ty_audit_is_idle();
    if (is_idle || ++service->farewell_looks == FAREWELL_LOOKS)
        stop(service, EXIT_SUCCESS);
    else
        ty_alarm_set(alarm, FAREWELL_MS);
}

static void on_left(void *service)
{
    ty_alarm_cancel(&((ty_service *)service)->drain_deadline);
    say_farewell(&((ty_service *)service)->farewell);
}

static void leave(ty_loop *loop)
{
    (void)loop;
    ty_members_leave(running->members, on_left);
}

void ty_service_drained(ty_service *service)
{
    if (atomic_fetch_sub(&service->undrained, 1) == 1)
        ty_loop_call(service->loops[0], leave);
}

static void give_up_draining(ty_alarm *alarm)
{
    TY_ERROR("could not hand over its work within cluster.drain_ms; what was not confirmed may be unsaved");
    stop(TY_OWNER(alarm, ty_service, drain_deadline), EXIT_FAILURE);
}

void ty_service_drain(ty_service *service)
{
    if (service->self.state == LINK__MEMBER__STATE__DRAINING)
        return;
    TY_INFO("draining");
    service->self.state = LINK__MEMBER__STATE__DRAINING;
    ty_members_publish(service->members);
    ty_alarm_set(&service->drain_deadline, service->values->cluster->drain_ms);
    call_each_thread(service, service->desc->drain);
}

static void on_signal(evutil_socket_t number, short what, void *service)
{
    (void)number;
    (void)what;
    ty_service_drain(service);
}

/* The list of members. */

typedef struct ty_foreign_opcode {
    uint32_t opcode;
    const char *name, *process;
    struct ty_foreign_opcode *next;
} foreign_opcode;

static void note_foreign_opcodes(ty_service *service, Link__Member *const *members, size_t count)
{
    ty_arena *arena = &service->foreign_arena;
    ty_arena_release(arena);
    service->foreign_opcodes = NULL;
    for (size_t i = 0; service->self.link_port && i < count; i++) {
        const Link__Member *other = members[i];
        for (size_t k = 0; strcmp(service->self.service, other->service) != 0 && k < other->n_opcodes; k++) {
            foreign_opcode noted = {other->opcodes[k]->opcode, ty_arena_format(arena, "%s", other->opcodes[k]->name),
                                    ty_arena_format(arena, "%s", other->name), service->foreign_opcodes};
            service->foreign_opcodes = ty_arena_copy(arena, &noted, sizeof noted);
        }
    }
}

ty_status ty_service_check_opcodes(const ty_service *service, Link__Opcode *const *own, size_t count, ty_error *error)
{
    for (const foreign_opcode *other = service->foreign_opcodes; other; other = other->next)
        for (size_t i = 0; i < count; i++)
            if (own[i]->opcode == other->opcode)
                return ty_fail(error, TY_ALREADY_EXISTS, "opcode %u belongs to both %s here and %s in %s",
                               other->opcode, own[i]->name, other->name, other->process);
    return TY_OK;
}

/* Only kinds are compared, as one store may have another URL on each machine. It waits instead of ending, since the
 * others may be dead and about to be delisted. */
static void compare_stores(ty_service *service, Link__Member *const *members, size_t count)
{
    const Link__Member *self = &service->self, *other = NULL;
    for (size_t i = 0; *self->store && self->state == LINK__MEMBER__STATE__STARTING && i < count; i++)
        if (members[i]->state != self->state && *members[i]->store && strcmp(members[i]->store, self->store) != 0)
            other = members[i];
    if (other && !service->has_other_store)
        TY_ERROR("cluster.store is a %s here, and a %s in %s, so it takes no work", self->store, other->store,
                 other->name);
    service->has_other_store = other != NULL;
}

static void on_members(Link__Member *const *members, size_t count, void *data)
{
    ty_service *service = data;
    ty_error error;
    note_foreign_opcodes(service, members, count);
    if (!service->has_list &&
        ty_service_check_opcodes(service, service->self.opcodes, service->self.n_opcodes, &error) != TY_OK) {
        TY_ERROR("%s", error.message);
        service->exit_status = EXIT_USAGE;
        ty_members_leave(service->members, on_left);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (members[i]->id == service->self.id)
            snprintf(service->listed_address.text, sizeof service->listed_address.text, "%s", members[i]->address);
    service->has_list = true;
    compare_stores(service, members, count);
    ty_admin_learn_members(service->api.admin, members, count);
    if (service->desc->members_changed)
        service->desc->members_changed(service, members, count);
    serve_if_ready(service->loops[0]);
}

static void on_relisted(void *service)
{
    call_each_thread(service, ((ty_service *)service)->desc->relisted);
}

static void on_reconnected(void *service)
{
    ty_admin_reconnect(((ty_service *)service)->api.admin);
    call_each_thread(service, ((ty_service *)service)->desc->reconnected);
}

/* Starting. */

static void choose_identity(ty_service *service)
{
    const Settings__Process *process = service->values->process;
    Link__Member *self = &service->self;
    char host_name[40] = "";
    gethostname(host_name, sizeof host_name - 1);
    randombytes_buf(&self->id, sizeof self->id);
    self->id |= 1;
    self->name = *process->name
                     ? process->name
                     : ty_heap_format("%s-%s-%u", self->service, host_name, ty_admin_port_number(service->http));
    ty_address host;
    bool listens_everywhere = ty_address_parse(process->host, 0, &host) && ty_address_is_wildcard(&host);
    self->address = *process->advertise ? process->advertise : listens_everywhere ? NULL : process->host;
    ty_log_configure(self->name, (ty_log_level)service->values->log->level);
}

static void on_admin_request(ty_admin_request *request, void *service)
{
    ty_admin_api_serve(&((ty_service *)service)->api, request);
}

/* It would write to stderr, past the log's format and limits. After an error it ends the process. */
static void log_for_libevent(int severity, const char *text)
{
    TY_WARN("libevent: %s", text);
    if (severity == EVENT_LOG_ERR)
        ty_log_flush();
}

static ty_status start_log(const Settings__Log *log, ty_error *error)
{
    return ty_log_start(&(ty_log_desc){.json = log->json,
                                       .console = log->console,
                                       .folder = log->folder,
                                       .file_bytes = log->file_bytes,
                                       .old_files = log->old_files,
                                       .queue_bytes = log->queue_bytes,
                                       .lines_per_second = log->lines_per_second},
                        error);
}

static ty_status start(ty_service *service, ty_error *error)
{
    const Settings__Settings *values = service->values;
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});

    for (unsigned i = 0; i < service->self.threads; i++) {
        ty_service_thread *thread = &service->threads[i];
        thread->service = service;
        thread->loop = service->loops[i] = ty_loop_create(i);
        atomic_init(&thread->unready, "starting");
        ty_alarm_init(&thread->probe, thread->loop, probe);
        ty_alarm_set(&thread->probe, 0);
    }
    ty_loop *main_loop = service->loops[0];
    atomic_init(&service->undrained, service->self.threads);
    ty_alarm_init(&service->drain_deadline, main_loop, give_up_draining);
    for (size_t i = 0; i < TY_COUNT(service->signals); i++) {
        evsignal_assign(&service->signals[i], main_loop->base, i ? SIGINT : SIGTERM, on_signal, service);
        evsignal_add(&service->signals[i], NULL);
    }
    ty_alarm_init(&service->farewell, main_loop, say_farewell);
    ty_alarm_init(&service->watch, main_loop, watch);
    ty_alarm_set(&service->watch, PROBE_MS);
    service->http = ty_admin_port_create(main_loop,
                                         &(ty_admin_port_desc){values->process->host, service->admin_port, unhealthy,
                                                               unready, on_admin_request, service},
                                         error);
    if (!service->http)
        return error->status;
    choose_identity(service);
    TY_TRY(start_log(values->log, error));
    ty_service_commands_start(service);
    service->links = (ty_link_config){.self = service->self.id,
                                      .silence_ms = values->cluster->lease_ms,
                                      .queue_bytes = values->limits->link_queue_bytes,
                                      .loops = service->loops,
                                      .loop_count = service->self.threads};
    TY_TRY(ty_secret_load(values->cluster->secret_file, &service->links.secret, error));
    TY_TRY(service->desc->start(service, error));
    service->members = ty_members_create(main_loop, &(ty_members_desc){.url = values->cluster->redis,
                                                                       .timeout_ms = values->cluster->timeout_ms,
                                                                       .lease_ms = values->cluster->lease_ms,
                                                                       .self = &service->self,
                                                                       .changed = on_members,
                                                                       .faults = ty_quarantine_learn,
                                                                       .relisted = on_relisted,
                                                                       .reconnected = on_reconnected,
                                                                       .data = service});
    return TY_OK;
}

static void *run_loop(void *loop)
{
    ty_fault_enter_thread();
    ty_fault_watch_thread(((ty_loop *)loop)->index);
    ty_loop_run(loop);
    ty_fault_leave_thread();
    return NULL;
}

static int run(ty_service *service)
{
    for (unsigned i = 1; i < service->self.threads; i++)
        TY_ASSERT(pthread_create(&service->loops[i]->thread, NULL, run_loop, service->loops[i]) == 0);
    run_loop(service->loops[0]);
    call_each_thread(service, ty_loop_stop);
    for (unsigned i = 1; i < service->self.threads; i++)
        pthread_join(service->loops[i]->thread, NULL);
    TY_INFO("stopped");
    ty_log_flush();
    return service->exit_status;
}

static ty_status configure(ty_service *service, const char *path, ty_error *error)
{
    service->config_path = path ? path : ty_install_default_config();
    service->settings = ty_settings_create(service->config_path, environ, error);
    if (!service->settings)
        return error->status;
    service->values = ty_settings_values(service->settings);
    return service->desc->configure(service, error);
}

static int usage(const char *name)
{
    printf("usage: tyr-%s [--config FILE] [--check]\n\n"
           "  --config FILE  the settings; by default ./tyr.yaml, or else the demo's\n"
           "  --check        validate the settings and the modules, and exit\n"
           "  --opcodes      the same, and print the opcodes of the modules\n"
           "  --version      print the version, and exit\n\n"
           "A variable such as TYR_LOG__LEVEL overrides the file. SIGTERM drains the process.\n",
           name);
    return EXIT_SUCCESS;
}

static int list_opcodes(const Link__Member *self)
{
    for (size_t i = 0; i < self->n_opcodes; i++)
        printf("%5u  %s\n", self->opcodes[i]->opcode, self->opcodes[i]->name);
    return fflush(stdout) != 0;
}

int ty_service_main(ty_service *service, const ty_service_desc *desc, int argc, char **argv)
{
    static const struct option options[] = {
        {"config", required_argument, NULL, 'c'}, {"check", no_argument, NULL, 'k'},
        {"opcodes", no_argument, NULL, 'o'},      {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},         {0}};
    const char *path = NULL;
    bool only_check = false, lists_opcodes = false;
    ty_error misuse = {0};
    for (int option; misuse.status == TY_OK && (option = ty_argument_next(argc, argv, options)) != -1;) {
        if (option == 'c')
            path = optarg;
        else if (option == 'k')
            only_check = true;
        else if (option == 'o')
            lists_opcodes = true;
        else if (option == 'v')
            return printf("tyr-%s " TY_VERSION "\n", desc->name) < 0;
        else if (option == 'h')
            return usage(desc->name);
        else
            ty_argument_refuse(option, argv, &misuse);
    }
    if (misuse.status != TY_OK || ty_argument_refuse_rest(argc, argv, &misuse) != TY_OK) {
        fprintf(stderr, "tyr-%s: %s\n", desc->name, misuse.message);
        return EXIT_USAGE;
    }

    running = service;
    service->desc = desc;
    link__member__init(&service->self);
    service->self.service = (char *)desc->name;
    signal(SIGPIPE, SIG_IGN);
    event_set_log_callback(log_for_libevent);
    TY_ASSERT(sodium_init() >= 0);
    ty_fault_install();
    ty_error error;
    bool valid = configure(service, path, &error) == TY_OK;
    if (valid && lists_opcodes)
        return list_opcodes(&service->self);
    if (valid && only_check)
        return printf("tyr-%s: the settings are valid\n", desc->name) < 0;
    if (valid && start(service, &error) == TY_OK)
        return run(service);
    if (service->api.admin && *service->values->log->folder)
        TY_ERROR("cannot start: %s", error.message);
    ty_log_flush();
    fprintf(stderr, "tyr-%s: %s\n", desc->name, error.message);
    return error.status == TY_UNAVAILABLE ? EXIT_FAILURE : EXIT_USAGE;
}
