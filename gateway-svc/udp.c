#include "gateway-svc/udp.h"

#include "base/metrics.h"
#include "gateway-svc/packets.h"
#include "wire/endian.h"

#include <errno.h>
#include <sodium.h>
#include <unistd.h>

enum {
    SERIAL_BITS = 24, /* of a circuit's id, below its shard */
    SWEEP_MS = 1000,
};

#define DROPS(variable, reason) \
    TY_METRIC(variable, "tyr_gateway_datagrams_dropped_total", "reason=\"" reason "\"", "Datagrams that were dropped.")

DROPS(short_ones, "short");
DROPS(malformed, "malformed");
DROPS(forged, "forged");
DROPS(duplicates, "duplicate");
DROPS(unproven, "unproven");
DROPS(roomless, "no_room");
DROPS(unknown, "unknown_circuit");
DROPS(bad_tickets, "bad_ticket");
DROPS(expired_tickets, "expired_ticket");
DROPS(used_tickets, "used_ticket");
DROPS(bad_proofs, "bad_proof");
DROPS(turned_away, "limit");
TY_METRIC(moves, "tyr_gateway_circuit_moves_total", "", "Times that a client proved a new address.");
TY_REFUSALS(refused_tickets, "udp_ticket");

static udp_circuit *find(const udp_shard *home, uint32_t id)
{
    udp_circuit *found;
    HASH_FIND(hh, home->circuits, &id, sizeof id, found);
    return found;
}

/* Tickets. The gateway keeps nothing for one until it is used. */

/* Behind a load balancer the client knows only that one's address, so it is told the one that faces it. */
static ty_address_text host_for(const client *whom)
{
    const gateway *own = whom->shard->gateway;
    ty_address address;
    ty_address_parse(own->service.values->gateway->host, 0, &address);
    if (!own->proxy_count)
        return (ty_address_text){""};
    if (!ty_address_is_wildcard(&address))
        return ty_address_format(&address);
    ty_address_parse(origin_address(whom->origin), 1, &address);
    socklen_t size = ty_address_size(&address);
    int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool routed = fd >= 0 && connect(fd, &address.any, size) == 0 && getsockname(fd, &address.any, &size) == 0;
    if (fd >= 0)
        close(fd);
    return routed ? ty_address_format(&address) : (ty_address_text){""};
}

static ty_ticket make_ticket(udp_shard *home)
{
    ty_loop *loop = home->shard->loop;
    ty_ticket ticket = {.expires_ms = ty_loop_now_ms(loop) + home->shard->limits->ticket_ms};
    do
        ticket.circuit = loop->index << SERIAL_BITS | home->next_serial++ % (1U << SERIAL_BITS);
    while (find(home, ticket.circuit));
    randombytes_buf(ticket.client_key, sizeof ticket.client_key);
    randombytes_buf(ticket.gateway_key, sizeof ticket.gateway_key);
    return ticket;
}

static void issue(client *to, const ty_message *request)
{
    udp_shard *home = to->shard->udp;
    const Settings__Gateway *settings = to->shard->gateway->service.values->gateway;
    ty_ticket ticket = make_ticket(home);
    uint8_t nonce[TY_TICKET_NONCE_BYTES], sealed[TY_TICKET_BYTES];
    randombytes_buf(nonce, sizeof nonce);
    ty_ticket_seal(&ticket, home->ticket_secret, nonce, sealed);

    ty_address_text host = *settings->udp_advertise ? (ty_address_text){""} : host_for(to);
    Session__Circuit reply = SESSION__CIRCUIT__INIT;
    reply.host = *settings->udp_advertise ? settings->udp_advertise : host.text;
    reply.port = settings->udp_advertise_port ? settings->udp_advertise_port : ty_datagrams_port(home->socket);
    reply.id = ticket.circuit;
    reply.ticket = (ProtobufCBinaryData){sizeof sealed, sealed};
    reply.client_key = (ProtobufCBinaryData){sizeof ticket.client_key, ticket.client_key};
    reply.gateway_key = (ProtobufCBinaryData){sizeof ticket.gateway_key, ticket.gateway_key};
    reply.lifetime_ms = to->shard->limits->ticket_ms;
    client_reply(to, request, &reply.base, 0);
    to->has_ticket = true;
}

void udp_answer_ticket(client *from, const ty_message *request)
{
    ty_metric_add(&refused_tickets, from->encryption != TY_FLAG_TLS || !from->shard->udp || from->has_ticket);
    if (from->encryption != TY_FLAG_TLS)
        client_refuse(from, request, TY_FAILED_PRECONDITION, "a ticket holds keys, so it is given only over TLS");
    else if (!from->shard->udp) /* a proxy has ended its TLS */
        client_refuse(from, request, TY_UNIMPLEMENTED, "this gateway has no certificate, and so no UDP port");
    else if (from->has_ticket)
        client_refuse(from, request, TY_RESOURCE_EXHAUSTED, "a connection gets one ticket");
    else
        issue(from, request);
}

/* Addresses. */

static bool is_same(const ty_address *one, const ty_address *other)
{
    if (one->any.sa_family != other->any.sa_family || one->v4.sin_port != other->v4.sin_port)
        return false;
    return one->any.sa_family == AF_INET ? one->v4.sin_addr.s_addr == other->v4.sin_addr.s_addr
                                         : IN6_ARE_ADDR_EQUAL(&one->v6.sin6_addr, &other->v6.sin6_addr);
}

/* Computed, not kept, so that a copy of a packet from a third address cannot spoil a challenge that is under way. It
 * differs after each proof, so an old one is worth nothing. */
static void make_proof(const udp_circuit *circuit, const ty_address *peer, uint8_t proof[TY_CIRCUIT_PROOF_BYTES])
{
    struct {
        uint32_t id, proofs, port;
        ty_address_text host;
    } about;
    memset(&about, 0, sizeof about);
    about.id = circuit->id;
    about.proofs = circuit->proofs;
    about.port = peer->v4.sin_port;
    about.host = ty_address_format(peer);
    _Static_assert(crypto_shorthash_BYTES == TY_CIRCUIT_PROOF_BYTES, "a proof is one short hash");
    crypto_shorthash(proof, (const uint8_t *)&about, sizeof about, circuit->home->proof_secret);
}

/* All that an address gets until it is proven: one challenge for a datagram, and never the larger of the two. */
static void challenge(udp_circuit *circuit, const ty_path *to, size_t received_bytes)
{
    ty_datagrams *socket = circuit->home->socket;
    uint8_t proof[TY_CIRCUIT_PROOF_BYTES];
    if (received_bytes < TY_CIRCUIT_CHALLENGE_BYTES)
        return;
    make_proof(circuit, &to->peer, proof);
    ty_datagrams_send(socket, ty_circuit_challenge(&circuit->core, proof, ty_datagrams_room(socket)), to);
}

/* A refusal is silent. The client is challenged again, and in the end hears the reason over TLS. */
static bool admit(udp_circuit *circuit, const ty_address *peer)
{
    shard *home = circuit->home->shard;
    origin *from =
        !home->draining && arrivals_have_room(home->gateway) ? origins_connect(home->gateway->origins, peer) : NULL;
    if (from)
        udp_carrier_open(circuit, from);
    return from;
}

static bool move(udp_circuit *circuit, const ty_address *peer)
{
    client *mover = udp_client(circuit);
    origins *all = mover->shard->gateway->origins;
    if (strcmp(ty_address_origin(peer).text, origin_address(mover->origin)) != 0) {
        origin *to = origins_connect(all, peer);
        if (!to)
            return false;
        origins_disconnect(all, mover->origin);
        mover->origin = to;
    }
    ty_circuit_out_restart(&circuit->core.out);
    circuit->core.out.probing = true; /* its ack shows what went to the old address */
    ty_metric_add(&moves, 1);
    return true;
}

static void take_response(udp_circuit *circuit, const ty_path *from)
{
    uint8_t proof[TY_CIRCUIT_PROOF_BYTES];
    make_proof(circuit, &from->peer, proof);
    if (sodium_memcmp(proof, circuit->core.proof, sizeof proof) != 0) {
        ty_metric_add(&bad_proofs, 1);
    } else if (circuit->core.open ? move(circuit, &from->peer) : admit(circuit, &from->peer)) {
        circuit->path = *from;
        circuit->proofs++;
    } else {
        ty_metric_add(&turned_away, 1);
    }
}

/* Datagrams. Each of these returns the counter of why it was dropped, or NULL. */

static const ty_metric *take_request(udp_shard *home, const uint8_t *bytes, size_t size_bytes, const ty_path *from)
{
    ty_ticket ticket;
    if (size_bytes < TY_DATAGRAM_BYTES)
        return &short_ones;
    if (!ty_ticket_read_request(bytes, home->ticket_secret, &ticket))
        return &bad_tickets;
    if (ticket.expires_ms <= ty_loop_now_ms(home->shard->loop))
        return &expired_tickets;
    udp_circuit *circuit = find(home, ticket.circuit);
    if (circuit && circuit->proofs)
        return &used_tickets;
    if (!circuit && home->clientless >= home->shard->limits->clientless_circuits)
        return &turned_away;
    if (!circuit) {
        circuit = TY_NEW(udp_circuit);
        circuit->home = home;
        circuit->id = ticket.circuit;
        circuit->expires_ms = ticket.expires_ms;
        ty_circuit_init(&circuit->core, &ticket, NULL);
        HASH_ADD(hh, home->circuits, id, sizeof circuit->id, circuit);
        home->clientless++;
    }
    challenge(circuit, from, size_bytes);
    return NULL;
}

static const ty_metric *take_packet(udp_circuit *circuit, uint8_t *bytes, size_t size_bytes, const ty_path *from)
{
    static const ty_metric *const drops[] = {
        [TY_CIRCUIT_SHORT] = &short_ones,     [TY_CIRCUIT_MALFORMED] = &malformed, [TY_CIRCUIT_FORGED] = &forged,
        [TY_CIRCUIT_DUPLICATE] = &duplicates, [TY_CIRCUIT_EARLY] = &unproven,      [TY_CIRCUIT_NO_ROOM] = &roomless,
    };
    uint64_t now_ms = ty_loop_now_ms(circuit->home->shard->loop);
    if (!circuit->core.open && circuit->expires_ms <= now_ms)
        return &expired_tickets;
    ty_circuit_marks marks;
    ty_circuit_result result = ty_circuit_receive(&circuit->core, bytes, size_bytes, now_ms, &marks);
    if (packets_are_logged() && circuit->core.open && marks.type)
        udp_carrier_log(circuit, false, size_bytes, &marks);
    bool is_proven = is_same(&from->peer, &circuit->path.peer);
    if (result == TY_CIRCUIT_RESPONSE && !is_proven)
        take_response(circuit, from);
    else if (result == TY_CIRCUIT_EARLY || (result == TY_CIRCUIT_TAKEN && !is_proven && marks.newest))
        challenge(circuit, from, size_bytes);
    if (circuit->core.open && result == TY_CIRCUIT_CLOSED)
        udp_carrier_end(circuit);
    else if (circuit->core.open)
        udp_carrier_stir(circuit);
    return drops[result];
}

static const ty_metric *take(udp_shard *home, uint8_t *bytes, size_t size_bytes, const ty_path *from)
{
    if (size_bytes < TY_SEAL_MAX_HEADER_BYTES + TY_SEAL_TAG_BYTES)
        return &short_ones;
    if (size_bytes > TY_DATAGRAM_BYTES)
        return &malformed;
    if (bytes[0] == TY_PACKET_REQUEST)
        return take_request(home, bytes, size_bytes, from);
    udp_circuit *circuit = find(home, ty_be32_read(bytes + TY_SEAL_CIRCUIT_AT));
    return circuit && !circuit->ended ? take_packet(circuit, bytes, size_bytes, from) : &unknown;
}

static void on_datagram(ty_loop *loop, uint8_t *bytes, size_t size_bytes, const ty_path *from)
{
    const ty_metric *dropped = take(((shard *)loop->data)->udp, bytes, size_bytes, from);
    if (dropped)
        ty_metric_add(dropped, 1);
}

/* Nothing tells the gateway that a client has crashed, so even one that may idle must keep its circuit alive. */
static void sweep(ty_alarm *alarm)
{
    udp_shard *home = TY_OWNER(alarm, udp_shard, sweep);
    uint64_t now_ms = ty_loop_now_ms(home->shard->loop);
    udp_circuit *each, *next;
    HASH_ITER(hh, home->circuits, each, next) {
        ty_socket *socket = each->carrier.socket;
        if (socket && now_ms - each->core.heard_ms > (uint64_t)home->shard->limits->silence_ms + 2 * SWEEP_MS)
            ty_socket_close(socket, ETIMEDOUT);
        if (socket || each->expires_ms > now_ms)
            continue;
        HASH_DEL(home->circuits, each); /* NOLINT(clang-analyzer-unix.Malloc): it loses track of uthash's head */
        home->clientless--;
        ty_circuit_release(&each->core);
        free(each);
    }
    ty_alarm_set(alarm, SWEEP_MS);
}

ty_status udp_listen(gateway *own, ty_error *error)
{
    ty_service *service = &own->service;
    ty_datagrams *sockets[TY_MAX_THREADS];
    ty_datagrams_desc desc = {.host = service->values->gateway->host,
                              .port = service->values->gateway->udp_port,
                              .loops = service->loops,
                              .loop_count = service->self.threads,
                              .steering_at = TY_SEAL_CIRCUIT_AT,
                              .most_bytes = TY_DATAGRAM_BYTES,
                              .received = on_datagram};
    TY_TRY(ty_datagrams_open(&desc, sockets, error));
    for (unsigned i = 0; i < desc.loop_count; i++) {
        shard *owner = service->loops[i]->data;
        udp_shard *home = owner->udp = TY_NEW(udp_shard);
        *home = (udp_shard){.shard = owner, .socket = sockets[i], .next_serial = randombytes_random()};
        randombytes_buf(home->ticket_secret, sizeof home->ticket_secret);
        randombytes_buf(home->proof_secret, sizeof home->proof_secret);
        ty_alarm_init(&home->sweep, owner->loop, sweep);
        ty_alarm_set(&home->sweep, SWEEP_MS);
    }
    return TY_OK;
}
