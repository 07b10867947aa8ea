#include "runtime/service_commands.h"

#include "admin/audit.h"
#include "base/log.h"
#include "base/metrics.h"
#include "wire/body.h"

#include <time.h>

TY_METRIC(start_time, "tyr_process_start_time_seconds", "", "When the process started, in seconds since 1970.");

static uint64_t started_ms;

void ty_service_commands_start(ty_service *service)
{
    const Settings__Admin *settings = service->values->admin;
    started_ms = ty_clock_ms();
    ty_metric_set(&start_time, (int64_t)(ty_clock_wall_ms() / 1000));
    service->api.tokens_file = settings->tokens_file;
    service->api.admin = ty_admin_create(&(ty_admin_desc){.service = service,
                                                          .self = &service->self,
                                                          .loops = service->loops,
                                                          .connect = ty_service_redis,
                                                          .request_ms = settings->request_ms});
    ty_audit_start(service->api.admin, service->loops[0], service->self.name, settings->audit_entries);
}

static ty_status report_status(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    Admin__Status *status = reply;
    const Link__Member *self = &call->service->self;
    const char *problem = ty_service_unready(call->service);
    status->service = self->service;
    status->state = problem ? (char *)problem : "ready";
    status->version = TY_VERSION;
    status->threads = self->threads;
    status->uptime_s = (ty_clock_ms() - started_ms) / 1000;
    status->connections = (uint64_t)ty_metrics_sum("tyr_gateway_connections");
    status->sessions = (uint64_t)ty_metrics_sum("tyr_gateway_sessions");
    status->queued = (uint64_t)ty_metrics_sum("tyr_gateway_queued_players");
    status->roles = (uint64_t)ty_metrics_sum("tyr_world_roles");
    status->zones = (uint64_t)ty_metrics_sum("tyr_world_zones");
    status->requests = (uint64_t)ty_metrics_sum("tyr_requests_total");
    status->refusals = (uint64_t)ty_metrics_sum("tyr_refusals_total");
    const char *host = call->service->listed_address.text;
    if (*host)
        status->admin = ty_arena_format(&call->arena, strchr(host, ':') ? "[%s]:%u" : "%s:%u", host,
                                        ty_admin_port_number(call->service->http));
    return TY_OK;
}

TY_ADMIN_COMMAND(report_status, .name = "status", .summary = "show how each process is", .scope = TY_ADMIN_EACH,
                 .reply = &admin__status__descriptor);

static ty_status report_thread(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    Admin__Threads *all = reply;
    if (!all->threads)
        all->threads = ty_arena_zeroed(&call->arena, call->service->self.threads, sizeof(Admin__Threads__Thread *));
    Admin__Threads__Thread *own = ty_body_create(&admin__threads__thread__descriptor, &call->arena);
    const char *problem = call->service->desc->unready(call->loop);
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    own->thread = ty_arena_format(&call->arena, "%u", call->loop->index);
    own->state = problem ? (char *)problem : "ready";
    own->cpu_ms = (uint64_t)used.tv_sec * 1000 + (uint64_t)used.tv_nsec / 1000000;
    all->threads[all->n_threads++] = own;
    return TY_OK;
}

TY_ADMIN_COMMAND(report_thread, .name = "threads", .summary = "show how much CPU each thread has used",
                 .scope = TY_ADMIN_EACH, .each_thread = true, .reply = &admin__threads__descriptor);

static ty_status show_log_level(ty_admin_call *call, const void *request, void *reply)
{
    (void)call;
    (void)request;
    Admin__LogLevel *now = reply;
    now->level = (Admin__LogLevel__Level)(ADMIN__LOG_LEVEL__LEVEL__DEBUG + atomic_load(&ty_log_least));
    now->user = atomic_load(&ty_log_followed);
    return TY_OK;
}

TY_ADMIN_COMMAND(show_log_level, .name = "log-levels", .summary = "show what each process logs", .scope = TY_ADMIN_EACH,
                 .reply = &admin__log_level__descriptor);

static ty_status set_log_level(ty_admin_call *call, const void *request, void *reply)
{
    const Admin__LogLevel *wanted = request;
    if ((unsigned)wanted->level > ADMIN__LOG_LEVEL__LEVEL__ERROR)
        return ty_fail(&call->error, TY_INVALID_ARGUMENT, "level must be DEBUG, INFO, WARNING or ERROR");
    ty_log_set_level(wanted->level ? (ty_log_level)(wanted->level - ADMIN__LOG_LEVEL__LEVEL__DEBUG)
                                   : (ty_log_level)call->service->values->log->level,
                     wanted->user);
    return show_log_level(call, NULL, reply);
}

TY_ADMIN_COMMAND(set_log_level, .name = "log-level",
                 .summary = "set the level, and follow one user; with neither, reset", .scope = TY_ADMIN_EACH,
                 .changes = true, .request = &admin__log_level__descriptor, .reply = &admin__log_level__descriptor);

static ty_status drain(ty_admin_call *call, const void *request, void *reply)
{
    ty_service_drain(call->service);
    return report_status(call, request, reply);
}

TY_ADMIN_COMMAND(drain, .name = "drain", .summary = "have a process hand over its work and end",
                 .scope = TY_ADMIN_NAMED, .changes = true, .reply = &admin__status__descriptor);
