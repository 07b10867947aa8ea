#include "gateway-svc/gateway.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"

enum {
    READ_BYTES = 64 << 10,
    SWEEP_MS = 250,
    DRAIN_CHECK_MS = 5,
    TOUCHES_IN_SWEEP = 2000,
};

TY_METRIC(connections, "tyr_gateway_connections", "", "Clients that are connected.");
TY_METRIC(accepted, "tyr_gateway_connections_opened_total", "", "Clients that have connected.");
TY_METRIC(queued, "tyr_gateway_send_queue_bytes", "", "Bytes that wait to be sent to clients.");
TY_REFUSALS(late_logins, "login_ms");
TY_REFUSALS(late_choices, "choose_role_ms");
TY_REFUSALS(silences, "silence_ms");

void client_log(const client *whose, const ty_message *request, const char *format, ...)
{
    if (!ty_log_wants(TY_LOG_DEBUG, whose->session.user))
        return;
    ty_log_subject who = {.user = whose->session.user, .role = whose->session.role};
    if (request) {
        who.number = request->number;
        who.opcode = request->opcode;
        who.message = whose->shard->routes.by_opcode[request->opcode].name;
    }
    va_list arguments;
    va_start(arguments, format);
    ty_log_about_va(TY_LOG_DEBUG, &who, format, arguments);
    va_end(arguments);
}

/* Ending. */

static void let_go(client *gone)
{
    errand_cancel(gone);
    session_detach(gone, false);
}

void client_interrupt(client *whom, bool reconnect)
{
    client_log(whom, NULL, "told to resume%s", reconnect ? " over a new connection" : "");
    Session__Interrupted interrupted = SESSION__INTERRUPTED__INIT;
    interrupted.reconnect = reconnect;
    client_push(whom, SESSION__OP__INTERRUPTED, &interrupted.base);
    if (!reconnect)
        return;
    let_go(whom);
    ty_socket_finish(&whom->socket);
}

void client_kick(client *whom, Session__Kicked__Reason reason, const char *text)
{
    client_log(whom, NULL, "kicked a client from %s: %s", whom->origin ? origin_address(whom->origin) : "a proxy",
               text);
    Session__Kicked kicked = SESSION__KICKED__INIT;
    kicked.reason = reason;
    kicked.message = (char *)text;
    client_push(whom, SESSION__OP__KICKED, &kicked.base);
    let_go(whom);
    ty_socket_finish(&whom->socket);
}

static void on_closed(ty_socket *socket)
{
    client *gone = TY_OWNER(socket, client, socket);
    shard *home = gone->shard;
    client_log(gone, NULL, "disconnected");
    let_go(gone);
    session_adopt(gone, &(ty_session){0});
    intake_end(gone);
    if (gone->origin)
        origins_disconnect(home->gateway->origins, gone->origin);
    ty_slots_remove(&home->clients, gone->channel);
    atomic_fetch_sub(&home->load, 1);
    ty_metric_add(&connections, -1);
    free(gone);
}

/* Time. One sweep serves all clients, so a connection costs no timer. */

static void check_time(client *checked, uint64_t now_ms)
{
    if (intake_holds_back(checked))
        checked->heard_ms = now_ms;
    if (checked->deadline_ms && checked->deadline_ms <= now_ms) {
        bool logged_in = checked->session.user != 0;
        ty_metric_add(logged_in ? &late_choices : &late_logins, 1);
        /* One that is trying to resume is not at fault, and a kick would make it stop. */
        if (checked->resuming)
            client_interrupt(checked, true);
        else
            client_kick(checked, SESSION__KICKED__REASON__TIMED_OUT,
                        logged_in ? "no role within limits.choose_role_ms" : "no login within limits.login_ms");
    } else if (!checked->session.may_idle && now_ms - checked->heard_ms >= checked->shard->limits->silence_ms) {
        ty_metric_add(&silences, 1);
        client_interrupt(checked, true);
    }
}

static void sweep(ty_alarm *alarm)
{
    shard *home = TY_OWNER(alarm, shard, sweep);
    uint64_t now_ms = ty_loop_now_ms(home->loop);
    unsigned touches = ty_redis_is_ready(home->redis) ? TOUCHES_IN_SWEEP : 0;
    size_t queued_bytes = 0;
    for (uint32_t i = 0; i < home->clients.used; i++) {
        client *each = home->clients.slots[i].object;
        if (!each || each->socket.state != TY_SOCKET_OPEN)
            continue;
        if (touches && each->session.user && (each->doubted || each->touch_ms <= now_ms) && session_is_settled(each)) {
            session_touch(each);
            touches--;
        }
        queued_bytes += ty_socket_queued_bytes(&each->socket);
        check_time(each, now_ms);
    }
    ty_metric_set(&queued, (int64_t)queued_bytes);
    ty_alarm_set(alarm, SWEEP_MS);
}

/* The drain. A client waits for a call that is under way, since only it can be told the outcome. */

static void check_drain(ty_alarm *alarm)
{
    shard *home = TY_OWNER(alarm, shard, drain_check);
    for (uint32_t i = 0; i < home->clients.used; i++) {
        client *each = home->clients.slots[i].object;
        if (each && each->socket.state == TY_SOCKET_OPEN && !errand_is_calling(each))
            client_interrupt(each, true);
    }
    if (home->clients.count)
        ty_alarm_set(alarm, DRAIN_CHECK_MS);
    else
        ty_service_drained(&home->gateway->service);
}

void clients_drain(ty_loop *loop)
{
    shard *home = loop->data;
    home->draining = true;
    if (loop->index == 0)
        arrivals_close(home->gateway);
    check_drain(&home->drain_check);
}

void clients_init(shard *home)
{
    home->clients.tag = (uint8_t)home->loop->index;
    ty_alarm_init(&home->drain_check, home->loop, check_drain);
    ty_alarm_init(&home->sweep, home->loop, sweep);
    ty_alarm_set(&home->sweep, SWEEP_MS);
}

static const ty_socket_ops socket_ops = {READ_BYTES, intake_receive, ty_socket_release_if_held, on_closed,
                                         sizeof(client)};

client *clients_add(shard *home, const client_desc *desc)
{
    client *added = TY_NEW(client);
    if (desc->carrier)
        ty_socket_carry(&added->socket, home->loop, desc->carrier, &socket_ops);
    else
        ty_socket_open(&added->socket, home->loop, desc->fd, &socket_ops);
    added->shard = home;
    added->origin = desc->origin;
    added->encryption = desc->encryption;
    added->channel = ty_slots_add(&home->clients, added);
    added->heard_ms = ty_loop_now_ms(home->loop);
    added->deadline_ms = added->heard_ms + home->limits->login_ms;
    ty_metric_add(&connections, 1);
    ty_metric_add(&accepted, 1);
    return added;
}
