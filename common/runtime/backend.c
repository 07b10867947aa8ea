#include "runtime/backend.h"

#include "base/memory.h"
#include "runtime/handover.h"
#include "runtime/http_routes.h"
#include "runtime/request.h"
#include "runtime/spawn.h"
#include "runtime/tables_report.h"

static ty_backend *backend_of(ty_service *service)
{
    return TY_OWNER(service, ty_backend, service);
}

/* Links. */

static void on_opened(ty_link *link)
{
    ty_peer *peer = link->data = TY_NEW(ty_peer);
    peer->actor = link->socket.loop->data;
    peer->link = link;
    peer->handle = ty_slots_add(&peer->actor->peers, peer);
    ty_reach_note(&peer->actor->backend->reach, link);
    ty_handover_greet(peer);
}

static void on_control(ty_link *link, const Link__Control *control)
{
    ty_peer *peer = link->data;
    if (control->kind_case == LINK__CONTROL__KIND_DRAINING)
        peer->knows_of_drain = true;
    else if (control->kind_case == LINK__CONTROL__KIND_CALL && peer->actor->stopped)
        ty_handover_defer(peer, control);
    else
        peer->actor->backend->desc->control(peer, control);
}

static void on_message(ty_link *link, const ty_envelope *envelope)
{
    ty_peer *peer = link->data;
    const ty_backend_desc *desc = peer->actor->backend->desc;
    if (desc->message)
        desc->message(peer, ty_envelope_channel(envelope, 0), &envelope->message);
}

static void on_expected(ty_link *link, const uint64_t *channels, size_t count)
{
    const ty_peer *peer = link->data;
    const ty_backend_desc *desc = peer->actor->backend->desc;
    if (desc->expect)
        desc->expect(peer, channels, count);
}

static void on_closed(ty_link *link)
{
    ty_peer *peer = link->data;
    if (peer->actor->backend->desc->peer_closed)
        peer->actor->backend->desc->peer_closed(peer);
    ty_reach_note(&peer->actor->backend->reach, link);
    ty_slots_remove(&peer->actor->peers, peer->handle);
    free(peer);
}

static const ty_link_ops link_ops = {on_opened, on_control, on_message, on_closed, on_expected};

static void on_accepted(int fd, const ty_address *peer, void *service)
{
    (void)peer;
    ty_link_accept(&((ty_service *)service)->links, fd);
}

/* The service. */

static const char *unready(ty_loop *loop)
{
    const ty_actor *actor = loop->data;
    if (!ty_redis_is_ready(actor->redis) || !ty_redis_is_ready(actor->subscriber) || !actor->calls.subscribed)
        return "Redis is away";
    return ty_store_is_ready(actor->store) ? NULL : "the store is away";
}

static void measure(ty_loop *loop)
{
    const ty_actor *actor = loop->data;
    size_t queued_bytes = 0;
    for (uint32_t i = 0; i < actor->peers.used; i++) {
        const ty_peer *peer = actor->peers.slots[i].object;
        queued_bytes += peer ? ty_socket_queued_bytes(&peer->link->socket) : 0;
    }
    ty_link_report_queues(queued_bytes);
    ty_commits_measure(actor);
}

static void members_changed(ty_service *service, Link__Member *const *members, size_t count)
{
    ty_reach_count_gateways(&backend_of(service)->reach, members, count);
}

static void relisted(ty_loop *loop)
{
    ty_residents_verify(loop->data);
}

static void on_heard(const char *channel, const char *message, size_t size_bytes, void *data)
{
    ty_actor *actor = data;
    bool is_post = strcmp(channel, actor->calls.channel.name) == 0;
    if (!message)
        actor->calls.subscribed |= is_post;
    else
        (is_post ? ty_calls_hear : actor->backend->desc->heard)(actor, (const uint8_t *)message, size_bytes);
}

void ty_actor_subscribe(ty_actor *actor, const char *channel)
{
    if (ty_redis_is_ready(actor->subscriber))
        ty_redis_subscribe(actor->subscriber, channel, on_heard);
}

static void subscribe(void *data)
{
    ty_actor *actor = data;
    actor->calls.subscribed = false;
    actor->calls.channel = ty_owners_post_channel(actor->backend->service.self.id, actor->loop->index);
    ty_actor_subscribe(actor, actor->calls.channel.name);
    if (actor->backend->desc->subscribe)
        actor->backend->desc->subscribe(actor);
}

static void on_connected(void *data)
{
    ty_actor *actor = data;
    if (actor->backend->desc->connected)
        actor->backend->desc->connected(actor);
}

static void offer_fault_descriptor(void *backend)
{
    ty_fault_set_descriptor(ty_redis_lend(((ty_backend *)backend)->fault_redis));
}

static void reconnected(ty_loop *loop)
{
    ty_actor *actor = loop->data;
    ty_redis_reconnect(actor->subscriber);
    if (loop->index == 0)
        ty_redis_reconnect(actor->backend->fault_redis);
}

static ty_status configure(ty_service *service, ty_error *error)
{
    ty_backend *backend = backend_of(service);
    TY_TRY(ty_game_load(&backend->game, backend->desc, service->settings, NULL, error));
    service->admin_port = backend->game.settings.admin_port;
    service->self.threads = backend->game.settings.threads;
    service->self.service = (char *)backend->game.registry.service;
    service->self.store = (char *)ty_store_kind(ty_settings_store(service->values));
    ty_game_announce(&backend->game, &service->self);
    return TY_OK;
}

ty_actor *ty_actor_create(ty_backend *backend, ty_loop *loop)
{
    const Settings__Settings *values = backend->service.values;
    ty_actor *actor = loop->data = TY_NEW(ty_actor);
    actor->backend = backend;
    actor->registry = &backend->game.registry;
    actor->limits = values->limits;
    actor->loop = loop;
    actor->redis = ty_service_redis(&backend->service, loop, on_connected, actor);
    actor->subscriber = ty_service_redis(&backend->service, loop, subscribe, actor);
    actor->store = ty_store_create(loop, &(ty_store_desc){.url = ty_settings_store(values),
                                                          .timeout_ms = values->cluster->timeout_ms,
                                                          .overfills = backend->game.registry.kind_count > 0,
                                                          .reports = loop->index == 0});
    actor->next_spawn_thread = loop->index;
    ty_handover_init(actor);
    ty_requests_init(actor);
    ty_residents_init(actor, values->world->idle_ms);
    ty_entities_init(actor, values->world->tick_ms);
    ty_commits_init(actor, values->world->save_ms, values->world->ledger_entries);
    if (loop->index == 0)
        ty_waking_poll(actor, values->world->wake_ms);
    if (backend->desc->start)
        backend->desc->start(actor);
    return actor;
}

static ty_status start(ty_service *service, ty_error *error)
{
    ty_backend *backend = backend_of(service);
    const Settings__Limits *limits = service->values->limits;
    service->links.ops = &link_ops;
    ty_reach_init(&backend->reach, service);
    backend->link_port = ty_port_create(
        service->loops[0],
        &(ty_port_desc){service->values->process->host, backend->game.settings.link_port, on_accepted, service}, error);
    if (!backend->link_port)
        return error->status;
    service->self.link_port = backend->link_port->number;

    backend->fault_redis = ty_service_redis(service, service->loops[0], offer_fault_descriptor, backend);
    ty_buf report = {0};
    ty_members_write_fault(backend->fault_redis, limits->quarantine_ms, sizeof(ty_fault_record), &report);
    ty_fault_set_report_take(&report);
    if (limits->hang_ms)
        ty_fault_watch(limits->hang_ms);

    backend->workers = ty_workers_create(backend->game.settings.workers, limits->queued_jobs);
    for (unsigned i = 0; i < service->self.threads; i++)
        ty_actor_create(backend, service->loops[i]);
    TY_TRY(ty_routes_start(backend, error));
    return ty_spawn_at_start(backend, error);
}

int ty_backend_main(const ty_backend_desc *desc, int argc, char **argv)
{
    static ty_backend backend;
    static ty_service_desc service = {.configure = configure,
                                      .start = start,
                                      .unready = unready,
                                      .drain = ty_handover_drain,
                                      .measure = measure,
                                      .members_changed = members_changed,
                                      .relisted = relisted,
                                      .reconnected = reconnected};
    if (argc > 1 && strcmp(argv[1], TY_TABLES_REPORT_OPTION) == 0)
        return ty_tables_report(desc, argc - 2, argv + 2);
    backend.desc = desc;
    service.name = desc->name;
    return ty_service_main(&backend.service, &service, argc, argv);
}
