#include "gateway-svc/gateway.h"

#include "base/error_counts.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "gateway-svc/packets.h"
#include "wire/body.h"

TY_METRIC(bytes_out, "tyr_gateway_bytes_total", "direction=\"out\"", "Bytes of frames from and to clients.");
TY_REFUSALS(slow_readers, "send_queue_bytes");
TY_REFUSALS(dropped_pushes, "volatile_push");

static bool send_loose(client *to, const ty_message *message)
{
    ty_carrier *carrier = to->socket.carrier;
    if (!carrier || !carrier->ops->send_loose)
        return false;
    ty_buf frames = {0};
    ty_frame_write(&frames, message, to->compressions);
    bool taken = carrier->ops->send_loose(carrier, ty_buf_bytes(&frames), ty_buf_size(&frames));
    ty_metric_add(&bytes_out, taken ? (int64_t)ty_buf_size(&frames) : 0);
    if (packets_are_logged() && taken)
        packets_log_sent(to, message, "unreliable");
    ty_buf_release(&frames);
    return taken;
}

void client_send(client *to, const ty_message *message)
{
    ty_socket *socket = &to->socket;
    size_t limit = to->shard->limits->send_queue_bytes;
    if (socket->state != TY_SOCKET_OPEN)
        return;
    bool is_volatile =
        !(message->flags & (TY_FLAG_COUNTED | TY_FLAG_NUMBERED)) && message->opcode >= TY_FIRST_MODULE_OPCODE;
    if (is_volatile && client_has_queued(to, limit / 2)) {
        ty_metric_add(&dropped_pushes, 1);
        if (packets_are_logged())
            packets_log_sent(to, message, "dropped");
        return;
    }
    if (is_volatile && send_loose(to, message))
        return;
    if (packets_are_logged())
        packets_log_sent(to, message, NULL);
    size_t before = ty_socket_queued_bytes(socket);
    ty_frame_write(ty_socket_queue(socket), message, to->compressions);
    uint32_t written_bytes = (uint32_t)(ty_socket_queued_bytes(socket) - before);
    to->largest_queued_bytes = TY_MAX(before ? to->largest_queued_bytes : 0, written_bytes);
    ty_metric_add(&bytes_out, written_bytes);
    if (!client_has_queued(to, limit))
        return;
    ty_socket_flush(socket); /* a burst within one turn is not the client's fault */
    if (client_has_queued(to, limit)) {
        ty_metric_add(&slow_readers, 1);
        ty_socket_close(socket, 0);
    }
}

static void send_body_take(client *to, ty_message header, ty_buf *body)
{
    header.body = ty_buf_bytes(body);
    header.size_bytes = (uint32_t)ty_buf_size(body);
    client_send(to, &header);
    ty_buf_release(body);
}

static ty_message reply_header(const ty_message *request, uint16_t flags)
{
    return (ty_message){.opcode = request->opcode,
                        .flags = flags | (request->flags & (TY_FLAG_NUMBERED | TY_FLAG_JSON)),
                        .number = request->number};
}

void client_reply(client *to, const ty_message *request, const ProtobufCMessage *body, uint16_t flags)
{
    ty_buf encoded = {0};
    ty_body_encode(&encoded, body, request->flags & TY_FLAG_JSON, &(ty_error){0});
    send_body_take(to, reply_header(request, flags), &encoded);
}

void client_refuse(client *to, const ty_message *request, ty_status status, const char *format, ...)
{
    ty_error error;
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(&error, status, format, arguments);
    va_end(arguments);
    client_log(to, request, "answered %s", ty_status_name(status));
    ty_count_request_error(status);
    ty_buf encoded = {0};
    ty_body_encode_error(&encoded, status, error.message, request->flags & TY_FLAG_JSON);
    send_body_take(to, reply_header(request, TY_FLAG_ERROR), &encoded);
}

void client_push(client *to, uint16_t opcode, const ProtobufCMessage *body)
{
    client_reply(to, &(ty_message){.opcode = opcode, .flags = to->json ? TY_FLAG_JSON : 0}, body, 0);
}
