#include "gateway-svc/udp.h"

#include "base/metrics.h"
#include "gateway-svc/packets.h"
#include "wire/endian.h"

enum {
    FRAME_HEADER_BYTES = 12,
};

TY_METRIC(circuits, "tyr_gateway_circuits", "", "Clients that are connected over UDP.");
TY_METRIC(resends, "tyr_gateway_datagrams_resent_total", "", "Datagrams with bytes that were taken for lost.");

static udp_circuit *circuit_of(const ty_carrier *carrier)
{
    return TY_OWNER(carrier, udp_circuit, carrier);
}

void udp_carrier_log(const udp_circuit *circuit, bool is_sent, size_t size_bytes, const ty_circuit_marks *marks)
{
    json_t *shown = json_pack("{s:I}", "id", (json_int_t)marks->id);
    if (marks->acks)
        json_object_set_new(shown, "acks", json_integer(marks->acks));
    const struct {
        const char *name;
        bool applies;
    } flags[] = {{"reliable", marks->type & TY_PACKET_RELIABLE},
                 {"volatile", marks->type & TY_PACKET_VOLATILE},
                 {"resent", marks->type & TY_PACKET_RESENT},
                 {"duplicate", marks->duplicate}};
    for (size_t i = 0; i < TY_COUNT(flags); i++)
        if (flags[i].applies)
            json_object_set_new(shown, flags[i].name, json_true());
    packets_log_datagram_take(udp_client(circuit), is_sent, size_bytes, shown);
}

/* Sending. */

static void set_alarm(udp_circuit *circuit, uint64_t now_ms)
{
    /* One that rings too early finds nothing to do, which costs less than moving it for every datagram. */
    uint64_t due_ms = ty_circuit_deadline_ms(&circuit->core);
    if (due_ms >= circuit->alarm_ms)
        return;
    circuit->alarm_ms = due_ms;
    ty_alarm_set(&circuit->alarm, due_ms - TY_MIN(due_ms, now_ms));
}

static void send_due(udp_circuit *circuit)
{
    ty_datagrams *socket = circuit->home->socket;
    uint64_t now_ms = ty_loop_now_ms(circuit->home->shard->loop);
    ty_circuit_marks marks;
    for (size_t size; (size = ty_circuit_send(&circuit->core, now_ms, ty_datagrams_room(socket), &marks));) {
        ty_datagrams_send(socket, size, &circuit->path);
        if (marks.type & TY_PACKET_RESENT)
            ty_metric_add(&resends, 1);
        if (packets_are_logged())
            udp_carrier_log(circuit, true, size, &marks);
    }
    set_alarm(circuit, now_ms);
}

static void hand_on(udp_circuit *circuit)
{
    ty_buf bytes = circuit->core.in.bytes;
    circuit->core.in.bytes = (ty_buf){0};
    if (ty_buf_size(&bytes))
        ty_socket_feed(circuit->carrier.socket, ty_buf_bytes(&bytes), ty_buf_size(&bytes));
    ty_buf_release(&bytes);
}

static void pump(ty_chore *chore)
{
    udp_circuit *circuit = TY_OWNER(chore, udp_circuit, pump);
    ty_socket *socket = circuit->carrier.socket;
    if (circuit->reading)
        hand_on(circuit);
    send_due(circuit);
    if (circuit->finishing && ty_circuit_out_is_done(&circuit->core.out))
        ty_socket_close(socket, 0);
    else if (socket->held && !ty_circuit_out_backlog_bytes(&circuit->core.out))
        ty_socket_wake(socket);
}

void udp_carrier_stir(udp_circuit *circuit)
{
    ty_chore_this_turn(circuit->home->shard->loop, &circuit->pump);
}

static void ring(ty_alarm *alarm)
{
    udp_circuit *circuit = TY_OWNER(alarm, udp_circuit, alarm);
    circuit->alarm_ms = TY_CIRCUIT_NEVER;
    udp_carrier_stir(circuit);
}

/* A volatile push may overtake the stream, but not what could change its meaning: one of the gateway's opcodes, such as
 * `session.Opened`, or one in the stream with an opcode that also travels as volatile, such as a `view.Update` that
 * resets. */

static uint64_t opcode_bit(const uint8_t *frame)
{
    return (uint64_t)1 << ty_be16_read(frame + 4) % 64;
}

static size_t frame_bytes(const uint8_t *frame)
{
    return FRAME_HEADER_BYTES + (size_t)ty_be16_read(frame + 2);
}

static void take_stream(udp_circuit *circuit, ty_buf *frames)
{
    while (ty_buf_size(frames)) {
        const uint8_t *frame = ty_buf_bytes(frames);
        size_t size_bytes = circuit->volatile_opcodes ? frame_bytes(frame) : ty_buf_size(frames);
        ty_circuit_out_write(&circuit->core.out, frame, size_bytes);
        if (ty_be16_read(frame + 4) < TY_FIRST_MODULE_OPCODE || circuit->volatile_opcodes & opcode_bit(frame))
            ty_circuit_out_fence(&circuit->core.out);
        ty_buf_consume(frames, size_bytes);
    }
}

static void send_stream(ty_carrier *carrier, ty_buf *out)
{
    take_stream(circuit_of(carrier), out);
    send_due(circuit_of(carrier));
}

static bool send_loose(ty_carrier *carrier, const uint8_t *bytes, size_t size_bytes)
{
    udp_circuit *circuit = circuit_of(carrier);
    if (size_bytes > TY_CIRCUIT_ROOM_BYTES)
        return false;
    take_stream(circuit, ty_socket_queue(carrier->socket));
    if (!(circuit->volatile_opcodes & opcode_bit(bytes)))
        ty_circuit_out_fence(&circuit->core.out);
    circuit->volatile_opcodes |= opcode_bit(bytes);
    ty_circuit_out_write_volatile(&circuit->core.out, bytes, size_bytes);
    udp_carrier_stir(circuit);
    return true;
}

static size_t queued_bytes(const ty_carrier *carrier)
{
    return ty_circuit_out_backlog_bytes(&circuit_of(carrier)->core.out);
}

/* Receiving, and the end. */

static void set_reading(ty_carrier *carrier, bool reading)
{
    circuit_of(carrier)->reading = reading;
    if (reading)
        udp_carrier_stir(circuit_of(carrier));
}

void udp_carrier_end(udp_circuit *circuit)
{
    circuit->ended = true;
    hand_on(circuit);
    ty_socket_end(circuit->carrier.socket);
}

static void finish(ty_carrier *carrier)
{
    udp_circuit *circuit = circuit_of(carrier);
    if (!circuit->finishing)
        udp_carrier_stir(circuit);
    circuit->finishing = true;
}

static void closed(ty_carrier *carrier)
{
    udp_circuit *circuit = circuit_of(carrier);
    ty_datagrams *socket = circuit->home->socket;
    for (int i = 0; i < TY_CIRCUIT_CLOSES && !circuit->ended; i++)
        ty_datagrams_send(socket, ty_circuit_close(&circuit->core, ty_datagrams_room(socket)), &circuit->path);
    circuit->ended = true;
    circuit->home->clientless++;
    ty_chore_cancel(&circuit->pump);
    ty_alarm_cancel(&circuit->alarm);
    ty_circuit_release(&circuit->core);
    ty_metric_add(&circuits, -1);
}

void udp_carrier_open(udp_circuit *circuit, origin *from)
{
    static const ty_carrier_ops ops = {.send = send_stream,
                                       .send_loose = send_loose,
                                       .queued_bytes = queued_bytes,
                                       .set_reading = set_reading,
                                       .finish = finish,
                                       .closed = closed};
    shard *home = circuit->home->shard;
    circuit->carrier.ops = &ops;
    circuit->core.open = circuit->reading = true;
    circuit->pump.run = pump;
    circuit->alarm_ms = TY_CIRCUIT_NEVER;
    circuit->home->clientless--;
    ty_alarm_init(&circuit->alarm, home->loop, ring);
    atomic_fetch_add(&home->load, 1);
    clients_add(home, &(client_desc){.carrier = &circuit->carrier, .origin = from, .encryption = TY_FLAG_SEALED});
    ty_metric_add(&circuits, 1);
}
