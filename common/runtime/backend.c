#include "runtime/backend.h"

#include "base/memory.h"
#include "runtime/http_routes.h"
#include "runtime/request.h"
#include "runtime/spawn.h"
#include "runtime/tables.h"
#include "runtime/tables_report.h"

enum {
    DRAIN_CHECK_MS = 2,
};

static ty_backend *backend_of(ty_service *service)
{
    return TY_OWNER(service, ty_backend, service);
}

/* Links. */

static void announce_drain(ty_peer *peer)
{
    if (peer->actor->stage == TY_ACTOR_HANDED_OVER)
        ty_socket_finish(&peer->link->socket);
    else
        TY_LINK_TELL(peer->link, 0, 0, DRAINING, draining, &(Link__Signal)LINK__SIGNAL__INIT);
}

static void on_opened(ty_link *link)
{
    ty_peer *peer = link->data = TY_NEW(ty_peer);
    peer->actor = link->socket.loop->data;
    peer->link = link;
    peer->handle = ty_slots_add(&peer->actor->peers, peer);
    ty_reach_note(&peer->actor->backend->reach, link);
    if (peer->actor->draining)
        announce_drain(peer);
}

static void on_control(ty_link *link, const Link__Control *control)
{
    ty_peer *peer = link->data;
    if (control->kind_case == LINK__CONTROL__KIND_DRAINING)
        peer->knows_of_drain = true;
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

static void on_closed(ty_link *link)
{
    ty_peer *peer = link->data;
    if (peer->actor->backend->desc->peer_closed)
        peer->actor->backend->desc->peer_closed(peer);
    ty_reach_note(&peer->actor->backend->reach, link);
    ty_slots_remove(&peer->actor->peers, peer->handle);
    free(peer);
}

static const ty_link_ops link_ops = {on_opened, on_control, on_message, on_closed};

static void on_accepted(int fd, const ty_address *peer, void *service)
{
    (void)peer;
    ty_link_accept(&((ty_service *)service)->links, fd);
}

/* The drain: gateways stop sending, requests end, what they sent to other entities arrives, entities are saved, and
 * then the links close. A closed link is what makes clients resume, so by then everything that they will ask the next
 * owner for is in the store. */

static void announce_drain_to_all(ty_actor *actor)
{
    for (uint32_t i = 0; i < actor->peers.used; i++)
        if (actor->peers.slots[i].object)
            announce_drain(actor->peers.slots[i].object);
}

static bool is_quiet(const ty_actor *actor)
{
    for (uint32_t i = 0; i < actor->peers.used; i++) {
        const ty_peer *peer = actor->peers.slots[i].object;
        if (peer && !peer->knows_of_drain)
            return false;
    }
    return TAILQ_EMPTY(&actor->open_requests) && !ty_commits_hold_effects(&actor->commits);
}

static void begin_hand_over(ty_loop *loop)
{
    ((ty_actor *)loop->data)->stage = TY_ACTOR_HANDING_OVER;
}

/* The last actor to fall quiet tells all, through their mailboxes, and so behind every letter of a request. */
static void fall_quiet(ty_actor *actor)
{
    ty_backend *backend = actor->backend;
    actor->stage = TY_ACTOR_QUIET;
    if (atomic_fetch_add(&backend->quiet_actors, 1) + 1 < backend->settings.threads)
        return;
    for (unsigned i = 0; i < backend->settings.threads; i++)
        ty_loop_call(backend->service.loops[i], begin_hand_over);
}

static bool has_handed_over(ty_actor *actor)
{
    bool (*has_departures)(const ty_actor *) = actor->backend->desc->has_departures;
    return ty_residents_hand_over(actor) && !(has_departures && has_departures(actor)) && ty_calls_flush(actor);
}

static void check_drain(ty_alarm *alarm)
{
    ty_actor *actor = TY_OWNER(alarm, ty_actor, drain_check);
    if (actor->stage == TY_ACTOR_BUSY && is_quiet(actor))
        fall_quiet(actor);
    if (actor->stage == TY_ACTOR_HANDING_OVER && is_quiet(actor) && has_handed_over(actor)) {
        actor->stage = TY_ACTOR_HANDED_OVER;
        announce_drain_to_all(actor);
    }
    if (actor->stage != TY_ACTOR_HANDED_OVER || actor->peers.count) {
        ty_alarm_set(alarm, DRAIN_CHECK_MS);
        return;
    }
    ty_entities_end(actor);
    ty_service_drained(&actor->backend->service);
}

static void drain(ty_loop *loop)
{
    ty_actor *actor = loop->data;
    actor->draining = true;
    announce_drain_to_all(actor);
    check_drain(&actor->drain_check);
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
    const ty_backend_desc *desc = backend->desc;
    backend->settings = desc->settings(service->values);
    backend->registry = (ty_registry){
        .service = desc->name, .kinds = desc->kinds, .kind_count = desc->kind_count, .built_in = desc->built_in};
    TY_TRY(ty_registry_load(&backend->registry, service->settings, backend->settings.modules,
                            backend->settings.module_count, error));
    TY_TRY(ty_routes_check(&backend->registry, error));
    backend->tables = ty_tables_create(&(ty_tables_desc){&backend->registry, service->values->tables}, error);
    if (!backend->tables)
        return error->status;
    if (desc->complete_tables)
        TY_TRY(desc->complete_tables(backend->tables, service->values, error));
    service->admin_port = backend->settings.admin_port;
    service->self.threads = backend->settings.threads;
    service->self.opcodes = backend->registry.opcodes;
    service->self.n_opcodes = backend->registry.opcode_count;
    service->self.n_kinds = backend->registry.kind_count;
    service->self.kinds = ty_heap_zeroed(service->self.n_kinds, sizeof(char *));
    for (size_t i = 0; i < service->self.n_kinds; i++)
        service->self.kinds[i] = (char *)backend->registry.kinds[i].name;
    return ty_spawn_check_settings(backend, error);
}

static void create_actor(ty_backend *backend, ty_loop *loop)
{
    const Settings__Settings *values = backend->service.values;
    ty_actor *actor = loop->data = TY_NEW(ty_actor);
    actor->backend = backend;
    actor->registry = &backend->registry;
    actor->limits = values->limits;
    actor->loop = loop;
    actor->redis = ty_service_redis(&backend->service, loop, NULL, NULL);
    actor->subscriber = ty_service_redis(&backend->service, loop, subscribe, actor);
    actor->store = ty_store_create(loop, &(ty_store_desc){.url = ty_settings_store(values),
                                                          .timeout_ms = values->cluster->timeout_ms,
                                                          .overfills = backend->registry.kind_count > 0,
                                                          .reports = loop->index == 0});
    actor->next_spawn_thread = loop->index;
    ty_alarm_init(&actor->drain_check, loop, check_drain);
    ty_requests_init(actor);
    ty_residents_init(actor, values->world->idle_ms);
    ty_entities_init(actor, values->world->tick_ms);
    ty_commits_init(actor, values->world->save_ms, values->world->ledger_entries);
    if (backend->registry.kind_count && loop->index == 0)
        ty_waking_poll(actor, values->world->wake_ms);
    if (backend->desc->start)
        backend->desc->start(actor);
}

static ty_status start(ty_service *service, ty_error *error)
{
    ty_backend *backend = backend_of(service);
    const Settings__Limits *limits = service->values->limits;
    service->links.ops = &link_ops;
    ty_reach_init(&backend->reach, service);
    backend->link_port = ty_port_create(
        service->loops[0],
        &(ty_port_desc){service->values->process->host, backend->settings.link_port, on_accepted, service}, error);
    if (!backend->link_port)
        return error->status;
    service->self.link_port = backend->link_port->number;

    backend->fault_redis = ty_service_redis(service, service->loops[0], offer_fault_descriptor, backend);
    ty_buf report = {0};
    ty_members_write_fault(backend->fault_redis, limits->quarantine_ms, sizeof(ty_fault_record), &report);
    ty_fault_set_report_take(&report);
    if (limits->hang_ms)
        ty_fault_watch(limits->hang_ms);

    backend->workers = ty_workers_create(backend->settings.workers, limits->queued_jobs);
    for (unsigned i = 0; i < service->self.threads; i++)
        create_actor(backend, service->loops[i]);
    TY_TRY(ty_routes_start(backend, error));
    return ty_spawn_at_start(backend, error);
}

int ty_backend_main(const ty_backend_desc *desc, int argc, char **argv)
{
    static ty_backend backend;
    static ty_service_desc service = {.configure = configure,
                                      .start = start,
                                      .unready = unready,
                                      .drain = drain,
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
