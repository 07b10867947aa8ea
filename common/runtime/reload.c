/* The admin command `reload`. The game is read anew on a worker, beside the one that runs, so a mistake in it disturbs
 * nothing. Then all entities leave as in a drain, the games are swapped while every thread stands still, and gateways
 * ask for their roles again. No memory of a module crosses over, so its structs may change in any way. */
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "runtime/handover.h"
#include "runtime/spawn.h"

#include <inttypes.h>
#include <unistd.h>

TY_METRIC(reloads, "tyr_reloads_total", "", "Times that the modules and tables were replaced.");
TY_REFUSALS(failed_reloads, "reload");

typedef struct ty_reload {
    ty_backend *backend;
    ty_admin_call *call;
    ty_job job;
    ty_game game; /* the one that is not running */
    ty_status status;
    uint64_t paused_ms;
    pthread_barrier_t barrier;
    atomic_uint standing;
} ty_reload;

static void load(void *data)
{
    ty_reload *reload = data;
    const ty_backend *backend = reload->backend;
    ty_error *error = &reload->call->error;
    ty_settings *file = ty_settings_create(backend->service.config_path, environ, error);
    reload->status = file ? ty_game_load(&reload->game, backend->desc, file, &backend->game, error) : error->status;
}

/* The first settings stay, as Tyr's own values come from them. */
static void finish(ty_reload *over)
{
    ty_backend *backend = over->backend;
    ty_settings *file = over->game.file;
    ty_game_release(&over->game, &backend->game);
    if (file != backend->service.settings)
        ty_settings_destroy(file);
    ty_metric_add(over->status == TY_OK ? &reloads : &failed_reloads, 1);
    if (over->status != TY_OK)
        TY_ERROR("did not reload: %s", over->call->error.message);
    backend->reload = NULL;
    ty_admin_finish(over->call, over->status == TY_OK ? TY_OK : TY_FAILED_PRECONDITION);
    free(over);
}

static ty_status swap(ty_reload *reload, ty_error *error)
{
    ty_backend *backend = reload->backend;
    unsigned threads = backend->service.self.threads;
    for (unsigned i = 0; i < threads; i++) {
        ty_entities_end(backend->service.loops[i]->data);
        ty_components_release(backend->service.loops[i]->data);
    }
    ty_game before = backend->game;
    backend->game = reload->game;
    reload->game = before;
    for (unsigned i = 0; i < threads; i++)
        ty_components_init(backend->service.loops[i]->data);
    return ty_spawn_at_start(backend, error);
}

static void report(const ty_reload *done)
{
    Admin__Reloaded *reply = done->call->reply;
    const ty_entries *modules = &done->backend->game.registry.modules;
    reply->paused_ms = (uint32_t)(ty_clock_ms() - done->paused_ms);
    reply->modules = ty_arena_zeroed(&done->call->arena, modules->count + 1, sizeof(char *));
    TY_EACH(entry, *modules) {
        bool is_new = true;
        TY_EACH(old, done->game.registry.modules)
            is_new &= old->module != entry->module;
        if (is_new)
            reply->modules[reply->n_modules++] = (char *)entry->module->name;
    }
    TY_INFO("reloaded, with %zu new builds of modules, in %u ms", reply->n_modules, reply->paused_ms);
}

static void replace_game(ty_reload *reload)
{
    ty_service *service = &reload->backend->service;
    ty_error error;
    reload->status = swap(reload, &reload->call->error);
    if (reload->status != TY_OK && swap(reload, &error) != TY_OK)
        TY_ERROR("the old modules did not start again either: %s", error.message);
    if (reload->status != TY_OK)
        return;
    report(reload);
    ty_game_announce(&reload->backend->game, &service->self);
    ty_members_pardon(service->members);
    ty_members_publish(service->members);
}

static void on_all_resumed(ty_loop *main_loop)
{
    ty_reload *reload = ((ty_actor *)main_loop->data)->backend->reload;
    pthread_barrier_destroy(&reload->barrier);
    finish(reload);
}

static void stand_still(ty_loop *loop)
{
    ty_actor *actor = loop->data;
    ty_reload *reload = actor->backend->reload;
    pthread_barrier_wait(&reload->barrier);
    if (loop->index == 0)
        replace_game(reload);
    pthread_barrier_wait(&reload->barrier);
    ty_handover_resume(actor);
    if (atomic_fetch_sub(&reload->standing, 1) == 1)
        ty_loop_call(actor->backend->service.loops[0], on_all_resumed);
}

static void pause_actor(ty_loop *loop)
{
    ty_handover_pause(loop->data, stand_still);
}

/* Once it has begun it cannot be called off, so it does not begin while nothing could be saved. */
static ty_status check_readiness(ty_reload *reload, ty_error *error)
{
    ty_service *service = &reload->backend->service;
    const char *problem = reload->job.skipped ? "no worker was free" : ty_service_unready(service);
    if (problem)
        return ty_fail(error, TY_UNAVAILABLE, "it cannot reload now: %s", problem);
    return ty_service_check_opcodes(service, reload->game.registry.opcodes, reload->game.registry.opcode_count, error);
}

static void on_loaded(ty_mail *mail)
{
    ty_reload *reload = TY_OWNER(mail, ty_reload, job.done);
    ty_service *service = &reload->backend->service;
    if (reload->status == TY_OK)
        reload->status = check_readiness(reload, &reload->call->error);
    if (reload->status != TY_OK) {
        finish(reload);
        return;
    }
    reload->paused_ms = ty_clock_ms();
    reload->standing = service->self.threads;
    pthread_barrier_init(&reload->barrier, NULL, service->self.threads);
    for (unsigned i = 0; i < service->self.threads; i++)
        ty_loop_call(service->loops[i], pause_actor);
}

static ty_status start_reload(ty_admin_call *call, const void *request, void *reply)
{
    (void)request;
    (void)reply;
    ty_backend *backend = TY_OWNER(call->service, ty_backend, service);
    if (backend->reload)
        return ty_fail(&call->error, TY_UNAVAILABLE, "another reload is under way");
    ty_reload *reload = TY_NEW(ty_reload);
    reload->backend = backend;
    reload->call = call;
    reload->job = (ty_job){.run = load,
                           .data = reload,
                           .start_by_ms = ty_loop_now_ms(call->loop) + call->service->values->admin->request_ms,
                           .loop = call->loop,
                           .done.deliver = on_loaded};
    if (!ty_workers_submit(backend->workers, &reload->job)) {
        free(reload);
        return ty_fail(&call->error, TY_RESOURCE_EXHAUSTED, "limits.queued_jobs are waiting");
    }
    backend->reload = reload;
    return TY_PENDING;
}

TY_ADMIN_COMMAND(start_reload, .name = "reload", .summary = "load rebuilt and newly listed modules, and changed tables",
                 .scope = TY_ADMIN_EACH, .changes = true, .reply = &admin__reloaded__descriptor);
