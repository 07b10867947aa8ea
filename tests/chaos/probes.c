#include "tests/chaos/probes.h"

#include "account.pb-c.h"
#include "base/clock.h"
#include "base/memory.h"
#include "echo.pb-c.h"
#include "role.pb-c.h"
#include "shop.pb-c.h"
#include "tools/gateways.h"

#include <netinet/in.h>
#include <poll.h>
#include <sodium.h>
#include <stdio.h>

enum {
    PAUSE_MS = 25, /* between purchases, which keeps within the rate limit of tyr.yaml */
    TURN_MS = 5,
    POTION = 2,
};

/* Like any player it knows every gateway, and starts with its own. */
static void replace(ty_probe *probe, size_t index)
{
    ty_gateways gateways = {.ca_file = ty_cluster_ca_file()};
    for (size_t i = 0; i < TY_CHAOS_EACH; i++) {
        ty_listed_process gateway = ty_cluster_process("gateway", i);
        char *address = ty_listing_address(&gateway, ty_listing_transport());
        if (!address)
            ty_chaos_fail("there is no transport '%s'", ty_listing_transport());
        ty_gateways_add(&gateways, address);
        free(address);
    }
    char *list = ty_gateways_join(&gateways, index);
    ty_client_destroy(probe->client);
    *probe = (ty_probe){.client = ty_client_create(&(ty_client_desc){.gateways = list, .ca_file = gateways.ca_file}),
                        .waiting_ms = ty_clock_ms()};
    free(list);
    ty_gateways_release(&gateways);
}

void ty_probes_replace(ty_probes *probes)
{
    for (size_t i = 0; i < TY_CHAOS_EACH; i++)
        replace(&probes->each[i], i);
}

void ty_probes_release(ty_probes *probes)
{
    for (size_t i = 0; i < TY_CHAOS_EACH; i++)
        ty_client_destroy(probes->each[i].client);
}

/* The request's tag is the time at which it was made. */
static void send_next(ty_probe *probe)
{
    Account__Guest guest = ACCOUNT__GUEST__INIT;
    Role__Create create = ROLE__CREATE__INIT;
    Role__Enter enter = ROLE__ENTER__INIT;
    Echo__Where where = ECHO__WHERE__INIT;
    Shop__Buy buy = SHOP__BUY__INIT;
    char name[17];
    snprintf(name, sizeof name, "Probe%08x%03x", randombytes_random(), randombytes_uniform(1 << 12));
    create.name = name;
    enter.role = probe->role;
    buy.item = POTION;
    buy.count = 1;
    const ProtobufCMessage *const requests[] = {&guest.base, &create.base, &enter.base, &where.base, &buy.base};
    ty_client_send_message(probe->client, requests[probe->step], ty_clock_ms());
    probe->due_ms = UINT64_MAX;
}

static const void *decode(ty_probe *probe, const ty_client_event *reply, const ProtobufCMessageDescriptor *type)
{
    const void *body = ty_client_decode(probe->client, reply, type);
    if (!body)
        ty_chaos_fail("the reply to a probe's %s does not decode", reply->name);
    return body;
}

static void on_success(ty_probes *probes, ty_probe *probe, const ty_client_event *reply)
{
    uint64_t now_ms = ty_clock_ms();
    if (probe->step == TY_PROBE_BUY) {
        probes->longest_wait_ms = TY_MAX(probes->longest_wait_ms, now_ms - probe->waiting_ms);
        probe->waiting_ms = now_ms;
        probe->bought_ms = reply->tag;
        return;
    }
    if (probe->step == TY_PROBE_CREATE) {
        const Role__Created *created = decode(probe, reply, &role__created__descriptor);
        probe->role = created->role;
    } else if (probe->step == TY_PROBE_LOCATE) {
        const Echo__Place *place = decode(probe, reply, &echo__place__descriptor);
        snprintf(probes->world, sizeof probes->world, "%s", place->world);
    }
    probe->step++;
    probe->due_ms = now_ms;
}

static void on_reply(ty_probes *probes, ty_probe *probe, const ty_client_event *reply)
{
    bool in_doubt = reply->status == TY_REPLY_LOST || reply->status == TY_OUTCOME_UNKNOWN;
    probe->due_ms = ty_clock_ms() + PAUSE_MS;
    if (reply->status == TY_OK)
        on_success(probes, probe, reply);
    else if (reply->status != TY_UNAVAILABLE && (!in_doubt || probe->step == TY_PROBE_BUY))
        ty_chaos_fail("a probe's %s got %s: %s", reply->name, ty_status_name(reply->status), reply->text);
}

static void step(ty_probes *probes, ty_probe *probe)
{
    if (ty_clock_ms() >= probe->due_ms)
        send_next(probe);
    for (ty_client_event event; ty_client_poll(probe->client, &event);) {
        if (event.kind == TY_CLIENT_REPLY)
            on_reply(probes, probe, &event);
        else if (event.kind == TY_CLIENT_LOGGED_OUT || event.kind == TY_CLIENT_ENDED)
            ty_chaos_fail("a probe lost its session: %s", event.text);
    }
}

void ty_probes_play(ty_probes *probes, uint64_t start_ms)
{
    struct pollfd sockets[TY_CHAOS_EACH];
    int timeout_ms = TURN_MS;
    for (size_t i = 0; i < TY_CHAOS_EACH; i++) {
        ty_client_interest interest = ty_client_get_interest(probes->each[i].client);
        sockets[i] = (struct pollfd){.fd = (int)interest.socket, .events = interest.write ? POLLIN | POLLOUT : POLLIN};
        if (ty_clock_ms() >= probes->each[i].due_ms)
            timeout_ms = 0;
    }
    poll(sockets, TY_CHAOS_EACH, timeout_ms);
    for (size_t i = 0; i < TY_CHAOS_EACH; i++)
        step(probes, &probes->each[i]);
    ty_cluster_watch();
    if (ty_clock_ms() - start_ms > TY_CHAOS_PATIENCE_MS)
        ty_chaos_fail("the cluster has not recovered within %d s", TY_CHAOS_PATIENCE_MS / 1000);
}

bool ty_probes_have_bought(const ty_probes *probes, uint64_t time_ms)
{
    bool all = true;
    for (size_t i = 0; i < TY_CHAOS_EACH; i++)
        all &= probes->each[i].bought_ms > time_ms;
    return all;
}

static bool is_on_gateway(const ty_probe *probe, size_t index)
{
    struct sockaddr_in peer = {0};
    if (probe->client)
        getpeername((int)ty_client_get_interest(probe->client).socket, (struct sockaddr *)&peer,
                    &(socklen_t){sizeof peer});
    ty_listed_process gateway = ty_cluster_process("gateway", index);
    for (size_t i = 0; i < gateway.port_count; i++)
        if (gateway.ports[i].number == ntohs(peer.sin_port))
            return true;
    return false;
}

void ty_probes_take_places(ty_probes *probes)
{
    uint64_t start_ms = ty_clock_ms();
    for (size_t i = 0; i < TY_CHAOS_EACH; i++)
        if (!is_on_gateway(&probes->each[i], i))
            replace(&probes->each[i], i);
    ty_probe *asker = &probes->each[0];
    while (asker->due_ms == UINT64_MAX)
        ty_probes_play(probes, start_ms);
    asker->step = TY_MIN(asker->step, TY_PROBE_LOCATE);
    while (!ty_probes_have_bought(probes, start_ms) || asker->step != TY_PROBE_BUY)
        ty_probes_play(probes, start_ms);
}

void ty_probes_start_timing(ty_probes *probes)
{
    probes->longest_wait_ms = 0;
    for (size_t i = 0; i < TY_CHAOS_EACH; i++)
        probes->each[i].waiting_ms = ty_clock_ms();
}
