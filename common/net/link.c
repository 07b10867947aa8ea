#include "net/link.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "wire/body.h"

#include <errno.h>

enum {
    HANDSHAKE_BYTES = 1024,
    HANDSHAKE_NESTING = 2,
    BEATS_IN_SILENCE = 10,
    LONGEST_BEAT_MS = 250, /* so that a peer with a shorter lease hears enough of them too */
    LOBBY_LINKS = 1024,
    WARN_EVERY_MS = 10000,
    TURN_MS = 20,
    ENVELOPES_PER_LOOK = TY_LINK_EXPECTED, /* at the clock, and ahead */
};

TY_METRIC(queued, "tyr_link_queue_bytes", "", "Bytes that wait to be sent between gateways and backends.");
TY_REFUSALS(refused_links, "link_handshake");
TY_REFUSALS(full_links, "link_queue_bytes");

static unsigned lobby_count; /* accepted, and not yet proven */

static ty_link *create(ty_loop *loop, const ty_link_config *config, ty_link_stage stage);

static void close_if_full(ty_link *link)
{
    if (ty_buf_size(&link->socket.out) <= link->config->queue_bytes)
        return;
    if (link->socket.state != TY_SOCKET_CLOSED) {
        ty_metric_add(&full_links, 1);
        ty_fail(&link->problem, TY_RESOURCE_EXHAUSTED, "more than limits.link_queue_bytes are queued");
        ty_socket_close(&link->socket, 0);
    }
    ty_buf_release(&link->socket.out);
}

void ty_link_send(ty_link *link, const uint64_t *channels, uint32_t count, const ty_message *message)
{
    if (link->socket.state != TY_SOCKET_OPEN)
        return;
    ty_envelope_write(ty_socket_queue(&link->socket), channels, count, message);
    close_if_full(link);
}

void ty_link_send_control(ty_link *link, const Link__Control *control)
{
    if (link->socket.state != TY_SOCKET_OPEN)
        return;
    size_t size = link__control__get_packed_size(control);
    link__control__pack(control, ty_envelope_start(ty_socket_queue(&link->socket), 0, size));
    close_if_full(link);
}

void ty_link_send_failure(ty_link *link, uint64_t channel, uint32_t ticket, const ty_error *error)
{
    Link__Failed failed = LINK__FAILED__INIT;
    failed.status = error->status;
    failed.message = (char *)error->message;
    TY_LINK_TELL(link, channel, ticket, FAILED, failed, &failed);
}

const char *ty_link_problem(const ty_link *link)
{
    if (link->problem.status != TY_OK)
        return link->problem.message;
    return link->socket.cause == EPIPE ? "the peer closed it" : strerror(link->socket.cause);
}

/* The handshake. */

static void prove(const ty_link *link, bool as_gateway, uint8_t mac[crypto_auth_BYTES])
{
    const ty_link_terms *terms = &link->terms;
    uint64_t numbers[] = {htole64(as_gateway), htole64(TY_LINK_VERSION), htole64(terms->gateway),
                          htole64(terms->member), htole64(terms->thread)};
    uint8_t said[sizeof numbers + sizeof terms->gateway_nonce + sizeof terms->member_nonce];
    memcpy(said, numbers, sizeof numbers);
    memcpy(said + sizeof numbers, terms->gateway_nonce, TY_LINK_NONCE_BYTES);
    memcpy(said + sizeof numbers + TY_LINK_NONCE_BYTES, terms->member_nonce, TY_LINK_NONCE_BYTES);
    crypto_auth(mac, said, sizeof said, link->config->secret.key);
}

static ty_status check_proof(ty_link *link, const Link__Proof *proof)
{
    uint8_t mac[crypto_auth_BYTES];
    prove(link, !link->dialled, mac);
    if (proof->mac.len == sizeof mac && sodium_memcmp(mac, proof->mac.data, sizeof mac) == 0)
        return TY_OK;
    return ty_fail(&link->problem, TY_UNAUTHENTICATED, "the two processes do not have the same cluster secret");
}

static void send_proof(ty_link *link)
{
    uint8_t mac[crypto_auth_BYTES];
    prove(link, link->dialled, mac);
    Link__Proof proof = LINK__PROOF__INIT;
    proof.mac = (ProtobufCBinaryData){sizeof mac, mac};
    if (link->dialled)
        TY_LINK_TELL(link, 0, 0, PROOF, proof, &proof);
    else
        TY_LINK_TELL(link, 0, 0, WELCOME, welcome, &proof);
}

static ty_status take_nonce(ty_link *link, uint8_t *nonce, ProtobufCBinaryData given)
{
    if (given.len != TY_LINK_NONCE_BYTES)
        return ty_fail(&link->problem, TY_INVALID_ARGUMENT, "a nonce has %zu bytes", given.len);
    memcpy(nonce, given.data, given.len);
    return TY_OK;
}

static ty_status on_hello(ty_link *link, const Link__Hello *hello)
{
    if (hello->version != TY_LINK_VERSION)
        return ty_fail(&link->problem, TY_UNIMPLEMENTED, "the gateway speaks link version %u, and the backend %d",
                       hello->version, TY_LINK_VERSION);
    if (hello->member != link->config->self || hello->thread >= link->config->loop_count)
        return ty_fail(&link->problem, TY_NOT_FOUND, "another process has this address now");
    link->terms = (ty_link_terms){.gateway = hello->gateway, .member = hello->member, .thread = hello->thread};
    TY_TRY(take_nonce(link, link->terms.gateway_nonce, hello->nonce));
    randombytes_buf(link->terms.member_nonce, TY_LINK_NONCE_BYTES);
    Link__Challenge challenge = LINK__CHALLENGE__INIT;
    challenge.nonce = (ProtobufCBinaryData){TY_LINK_NONCE_BYTES, link->terms.member_nonce};
    TY_LINK_TELL(link, 0, 0, CHALLENGE, challenge, &challenge);
    link->stage = TY_LINK_WANTS_PROOF;
    return TY_OK;
}

typedef struct handover {
    ty_mail mail;
    const ty_link_config *config;
    ty_link_terms terms;
    int fd;
} handover;

static const ty_socket_ops socket_ops;

static void welcome(ty_mail *mail)
{
    handover *proven = TY_OWNER(mail, handover, mail);
    ty_loop *loop = proven->config->loops[proven->terms.thread];
    ty_link *link = create(loop, proven->config, TY_LINK_OPEN);
    link->terms = proven->terms;
    ty_socket_open(&link->socket, loop, proven->fd, &socket_ops);
    free(proven);
    send_proof(link);
    link->config->ops->opened(link);
}

static ty_status on_proof(ty_link *link, const Link__Proof *proof)
{
    TY_TRY(check_proof(link, proof));
    handover *proven = TY_NEW(handover);
    *proven = (handover){
        .mail.deliver = welcome, .config = link->config, .terms = link->terms, .fd = ty_socket_detach(&link->socket)};
    ty_loop_post(link->config->loops[link->terms.thread], &proven->mail);
    return TY_OK;
}

static ty_status shake_hands(ty_link *link, const Link__Control *control)
{
    Link__Control__KindCase kind = control->kind_case;
    if (link->stage == TY_LINK_WANTS_HELLO && kind == LINK__CONTROL__KIND_HELLO)
        return on_hello(link, control->hello);
    if (link->stage == TY_LINK_WANTS_PROOF && kind == LINK__CONTROL__KIND_PROOF)
        return on_proof(link, control->proof);
    if (link->stage == TY_LINK_WANTS_CHALLENGE && kind == LINK__CONTROL__KIND_CHALLENGE) {
        TY_TRY(take_nonce(link, link->terms.member_nonce, control->challenge->nonce));
        send_proof(link);
        link->stage = TY_LINK_WANTS_WELCOME;
        return TY_OK;
    }
    if (link->stage == TY_LINK_WANTS_WELCOME && kind == LINK__CONTROL__KIND_WELCOME) {
        TY_TRY(check_proof(link, control->welcome));
        link->stage = TY_LINK_OPEN;
        link->config->ops->opened(link);
        return TY_OK;
    }
    if (link->dialled && kind == LINK__CONTROL__KIND_FAILED && control->failed->status > TY_OK &&
        *control->failed->message)
        return ty_fail(&link->problem, (ty_status)control->failed->status, "%s", control->failed->message);
    return ty_fail(&link->problem, TY_INVALID_ARGUMENT, "the peer does not follow the link's handshake");
}

/* Traffic. */

/* Until it has proven the secret, the peer is a stranger. */
static const Link__Control *decode_control(const ty_link *link, const ty_message *packed, ty_arena *arena)
{
    if (link->stage == TY_LINK_OPEN)
        return ty_body_unpack(&link__control__descriptor, packed->body, packed->size_bytes, arena);
    return ty_body_decode(&link__control__descriptor, packed, HANDSHAKE_NESTING, arena, &(ty_error){0});
}

static ty_status on_envelope(ty_link *link, const ty_envelope *envelope)
{
    if (envelope->count && link->stage == TY_LINK_OPEN) {
        link->config->ops->message(link, envelope);
        return TY_OK;
    }
    ty_arena arena = {0};
    const Link__Control *control = envelope->count ? NULL : decode_control(link, &envelope->message, &arena);
    ty_status status = TY_OK;
    if (!control)
        status = ty_fail(&link->problem, TY_INVALID_ARGUMENT, "a control message does not decode");
    else if (link->stage != TY_LINK_OPEN)
        status = shake_hands(link, control);
    else if (control->kind_case != LINK__CONTROL__KIND__NOT_SET)
        link->config->ops->control(link, control);
    ty_arena_release(&arena);
    return status;
}

static void refuse(ty_link *link)
{
    ty_metric_add(&refused_links, link->problem.status != TY_NOT_FOUND);
    if (link->stage != TY_LINK_OPEN && !link->dialled) {
        ty_link_send_failure(link, 0, 0, &link->problem);
        ty_socket_finish(&link->socket);
    } else {
        ty_socket_close(&link->socket, 0);
    }
}

static void look_ahead(ty_link *link, const uint8_t *bytes, size_t size_bytes)
{
    uint64_t channels[ENVELOPES_PER_LOOK];
    size_t count = 0;
    ty_envelope next;
    for (size_t at = 0; count < ENVELOPES_PER_LOOK; at += next.size_bytes) {
        if (ty_envelope_read(bytes + at, size_bytes - at, SIZE_MAX, &next) != TY_ENVELOPE_WHOLE || next.count != 1)
            break;
        channels[count] = ty_envelope_channel(&next, 0);
        if (count && channels[count] == channels[count - 1])
            break; /* players who send several at once spread the cost of a miss themselves */
        count++;
    }
    if (count > 1)
        link->config->ops->expect(link, channels, count);
}

static size_t on_received(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    ty_link *link = TY_OWNER(socket, ty_link, socket);
    if (link->stage == TY_LINK_OPEN)
        link->missed_beats = 0;
    size_t used = 0;
    uint64_t turn_ends_ms = ty_loop_now_ms(socket->loop) + TURN_MS;
    for (uint32_t taken = 0; socket->state == TY_SOCKET_OPEN; taken++) {
        /* One read may hold seconds of work for the handlers. Answers, ticks and the lease must not wait for it all. */
        if (!link->dialled && taken && taken % ENVELOPES_PER_LOOK == 0 && ty_clock_ms() >= turn_ends_ms) {
            ty_socket_release(socket);
            break;
        }
        /* A backend whose answers pile up takes no more requests. A gateway always reads, so the two cannot lock. */
        if (!link->dialled && ty_link_is_congested(link)) {
            ty_socket_hold(socket);
            break;
        }
        if (taken % ENVELOPES_PER_LOOK == 0 && link->stage == TY_LINK_OPEN && link->config->ops->expect)
            look_ahead(link, bytes + used, size_bytes - used);
        size_t limit = link->stage == TY_LINK_OPEN ? link->config->queue_bytes : HANDSHAKE_BYTES;
        ty_envelope envelope;
        ty_envelope_result result = ty_envelope_read(bytes + used, size_bytes - used, limit, &envelope);
        if (result == TY_ENVELOPE_INCOMPLETE)
            break;
        if (result == TY_ENVELOPE_BROKEN)
            ty_fail(&link->problem, TY_INVALID_ARGUMENT, "the peer does not speak Tyr's link protocol");
        if (result == TY_ENVELOPE_BROKEN || on_envelope(link, &envelope) != TY_OK) {
            refuse(link);
            break;
        }
        used += envelope.size_bytes;
    }
    return used;
}

/* A refused gateway dials again and again, and anyone who reaches the port can be refused. */
static void warn_of_refusal(const ty_link *link)
{
    static uint64_t quiet_until_ms;
    uint64_t now_ms = ty_loop_now_ms(link->socket.loop);
    if (link->problem.status == TY_OK || link->problem.status == TY_NOT_FOUND || now_ms < quiet_until_ms)
        return;
    quiet_until_ms = now_ms + WARN_EVERY_MS;
    TY_WARN("refused a link: %s", link->problem.message);
}

static void on_closed(ty_socket *socket)
{
    ty_link *link = TY_OWNER(socket, ty_link, socket);
    ty_alarm_cancel(&link->beat);
    if (link->dialled || link->stage == TY_LINK_OPEN) {
        link->config->ops->closed(link);
    } else {
        lobby_count--;
        warn_of_refusal(link);
    }
    free(link);
}

static const ty_socket_ops socket_ops = {.read_bytes = TY_LOOP_READ_BYTES,
                                         .received = on_received,
                                         .drained = ty_socket_release_if_held,
                                         .closed = on_closed};

static uint32_t beat_ms(const ty_link *link)
{
    return TY_MAX(1, TY_MIN(link->config->silence_ms / BEATS_IN_SILENCE, LONGEST_BEAT_MS));
}

static void on_beat(ty_alarm *alarm)
{
    ty_link *link = TY_OWNER(alarm, ty_link, beat);
    /* One that is not being read shows its life by taking what we write. */
    if (link->socket.held && link->socket.written_bytes != link->written_at_beat)
        link->missed_beats = 0;
    link->written_at_beat = link->socket.written_bytes;
    if (++link->missed_beats > link->config->silence_ms / beat_ms(link)) {
        ty_fail(&link->problem, TY_DEADLINE_EXCEEDED, "the peer was silent for %u ms", link->config->silence_ms);
        ty_socket_close(&link->socket, 0);
        return;
    }
    if (link->stage == TY_LINK_OPEN)
        ty_link_send_control(link, &(Link__Control)LINK__CONTROL__INIT);
    ty_alarm_set(&link->beat, beat_ms(link));
}

static ty_link *create(ty_loop *loop, const ty_link_config *config, ty_link_stage stage)
{
    ty_link *link = TY_NEW(ty_link);
    link->config = config;
    link->stage = stage;
    ty_alarm_init(&link->beat, loop, on_beat);
    ty_alarm_set(&link->beat, beat_ms(link));
    return link;
}

ty_link *ty_link_dial(ty_loop *loop, const ty_link_config *config, const Link__Member *member, unsigned thread)
{
    ty_link *link = create(loop, config, TY_LINK_WANTS_CHALLENGE);
    link->dialled = true;
    link->terms = (ty_link_terms){.gateway = config->self, .member = member->id, .thread = thread};
    randombytes_buf(link->terms.gateway_nonce, TY_LINK_NONCE_BYTES);
    ty_address address;
    if (!ty_address_parse(member->address, member->link_port, &address)) {
        ty_fail(&link->problem, TY_INVALID_ARGUMENT, "it advertises \"%s\", which is no IP address", member->address);
        address.any.sa_family = AF_UNSPEC;
    }
    ty_socket_connect(&link->socket, loop, &address, &socket_ops);
    Link__Hello hello = LINK__HELLO__INIT;
    hello.version = TY_LINK_VERSION;
    hello.nonce = (ProtobufCBinaryData){TY_LINK_NONCE_BYTES, link->terms.gateway_nonce};
    hello.gateway = config->self;
    hello.member = member->id;
    hello.thread = thread;
    TY_LINK_TELL(link, 0, 0, HELLO, hello, &hello);
    return link;
}

void ty_link_accept(const ty_link_config *config, int fd)
{
    ty_link *link = create(config->loops[0], config, TY_LINK_WANTS_HELLO);
    ty_socket_open(&link->socket, config->loops[0], fd, &socket_ops);
    if (++lobby_count > LOBBY_LINKS) {
        ty_metric_add(&refused_links, 1);
        ty_socket_close(&link->socket, 0);
    }
}

void ty_link_report_queues(size_t queued_bytes)
{
    ty_metric_set(&queued, (int64_t)queued_bytes);
}
