/* The body of a CHALLENGE and of its RESPONSE is the same 8 bytes, and a CLOSE has none. circuit_seal.c draws the
 * outside of a datagram, and circuit_data.c the body of DATA. */
#include "wire/circuit.h"

#include "base/memory.h"

#include <sodium.h>

enum {
    REQUEST_EVERY_MS = 100,
};

void ty_circuit_init(ty_circuit *circuit, const ty_ticket *ticket, const uint8_t *sealed)
{
    *circuit = (ty_circuit){.ticket = sealed ? ty_heap_copy(sealed, TY_TICKET_BYTES) : NULL};
    ty_seal *up = sealed ? &circuit->sending : &circuit->receiving;
    ty_seal *down = sealed ? &circuit->receiving : &circuit->sending;
    up->circuit = ticket->circuit;
    up->to_gateway = true;
    memcpy(up->key, ticket->client_key, sizeof up->key);
    memcpy(down->key, ticket->gateway_key, sizeof down->key);
    ty_circuit_in_init(&circuit->in);
    ty_circuit_out_init(&circuit->out);
}

void ty_circuit_release(ty_circuit *circuit)
{
    ty_circuit_in_release(&circuit->in);
    ty_circuit_out_release(&circuit->out);
    free(circuit->ticket);
    sodium_memzero(circuit, sizeof *circuit);
}

static bool is_client(const ty_circuit *circuit)
{
    return circuit->sending.to_gateway;
}

static unsigned count_acks(const ty_circuit_acks *acks)
{
    unsigned count = 1;
    for (size_t i = 0; i < acks->count; i++)
        count += (unsigned)__builtin_popcount(acks->earlier[i]);
    return count;
}

/* Receiving. */

static ty_circuit_result take_data(ty_circuit *circuit, const ty_packet *packet, uint64_t now_ms,
                                   ty_circuit_marks *marks)
{
    ty_circuit_data data;
    if (!ty_circuit_data_read(packet, &data) || (data.volatile_bytes && !is_client(circuit)))
        return TY_CIRCUIT_MALFORMED;
    if (!circuit->open)
        return TY_CIRCUIT_EARLY;
    if (!ty_circuit_out_take_acks(&circuit->out, &data.acks, marks->newest, now_ms))
        return TY_CIRCUIT_MALFORMED;
    marks->acks = count_acks(&data.acks);
    if (!ty_circuit_data_asks(&data))
        return TY_CIRCUIT_TAKEN;
    if (!ty_circuit_in_take(&circuit->in, &data, now_ms))
        return TY_CIRCUIT_NO_ROOM;
    ty_circuit_in_owe(&circuit->in, packet->id, now_ms);
    if (data.volatile_bytes)
        ty_circuit_in_take_volatile(&circuit->in, &data, packet->id);
    return TY_CIRCUIT_TAKEN;
}

static ty_circuit_result take(ty_circuit *circuit, const ty_packet *packet, uint64_t now_ms, ty_circuit_marks *marks)
{
    if ((packet->type & TY_PACKET_KIND) == TY_PACKET_DATA)
        return take_data(circuit, packet, now_ms, marks);
    if (packet->type == TY_PACKET_CLOSE && !packet->size_bytes)
        return TY_CIRCUIT_CLOSED;
    if (packet->type != (is_client(circuit) ? TY_PACKET_CHALLENGE : TY_PACKET_RESPONSE) ||
        packet->size_bytes != TY_CIRCUIT_PROOF_BYTES)
        return TY_CIRCUIT_MALFORMED;
    memcpy(circuit->proof, packet->body, TY_CIRCUIT_PROOF_BYTES);
    if (!is_client(circuit))
        return TY_CIRCUIT_RESPONSE;
    if (!circuit->open)
        circuit->out.asked_ms = now_ms;
    circuit->open = circuit->responding = true;
    free(circuit->ticket);
    circuit->ticket = NULL;
    return TY_CIRCUIT_TAKEN;
}

ty_circuit_result ty_circuit_receive(ty_circuit *circuit, uint8_t *datagram, size_t size_bytes, uint64_t now_ms,
                                     ty_circuit_marks *marks)
{
    *marks = (ty_circuit_marks){0};
    if (size_bytes < ty_seal_header_bytes(&circuit->receiving) + TY_SEAL_TAG_BYTES)
        return TY_CIRCUIT_SHORT;
    if (size_bytes > TY_DATAGRAM_BYTES || (datagram[0] & TY_PACKET_KIND) > TY_PACKET_DATA)
        return TY_CIRCUIT_MALFORMED;
    ty_packet packet;
    if (!ty_seal_open(&circuit->receiving, datagram, size_bytes, circuit->in.next_id, &packet))
        return TY_CIRCUIT_FORGED;
    *marks = (ty_circuit_marks){.id = packet.id, .type = packet.type, .newest = packet.id >= circuit->in.next_id};
    marks->duplicate = ty_circuit_in_has_seen(&circuit->in, packet.id);
    if (marks->duplicate) {
        if (packet.type & (TY_PACKET_RELIABLE | TY_PACKET_VOLATILE))
            ty_circuit_in_owe(&circuit->in, packet.id, now_ms);
        return TY_CIRCUIT_DUPLICATE;
    }
    /* What is seen gets acknowledged, so a packet that was dropped must stay unseen. */
    ty_circuit_result result = take(circuit, &packet, now_ms, marks);
    if (result <= TY_CIRCUIT_CLOSED) {
        ty_circuit_in_see(&circuit->in, packet.id, now_ms);
        circuit->heard_ms = now_ms;
    }
    return result;
}

/* Sending. */

static size_t seal(ty_circuit *circuit, uint8_t type, size_t size_bytes, uint8_t *datagram)
{
    ty_packet packet = {.type = type, .id = circuit->out.next_id++, .size_bytes = size_bytes};
    return ty_seal_close(&circuit->sending, &packet, datagram);
}

static size_t seal_proof(ty_circuit *circuit, uint8_t type, const uint8_t *proof, uint8_t *datagram)
{
    memcpy(datagram + ty_seal_header_bytes(&circuit->sending), proof, TY_CIRCUIT_PROOF_BYTES);
    return seal(circuit, type, TY_CIRCUIT_PROOF_BYTES, datagram);
}

size_t ty_circuit_challenge(ty_circuit *circuit, const uint8_t proof[TY_CIRCUIT_PROOF_BYTES], uint8_t *datagram)
{
    return seal_proof(circuit, TY_PACKET_CHALLENGE, proof, datagram);
}

size_t ty_circuit_close(ty_circuit *circuit, uint8_t *datagram)
{
    return seal(circuit, TY_PACKET_CLOSE, 0, datagram);
}

/* Only the client can show the gateway a new address, or find that the gateway has gone, so a quiet one asks. */
static uint64_t keepalive_ms(const ty_circuit *circuit)
{
    if (!is_client(circuit))
        return TY_CIRCUIT_NEVER;
    return TY_MAX(circuit->out.asked_ms, circuit->heard_ms) + TY_CIRCUIT_KEEPALIVE_MS;
}

static size_t send_data(ty_circuit *circuit, uint64_t now_ms, uint8_t *datagram, ty_circuit_marks *marks)
{
    uint8_t scratch[TY_CIRCUIT_ROOM_BYTES];
    ty_circuit_data data = {0};
    circuit->out.probing |= now_ms >= keepalive_ms(circuit);
    if (!ty_circuit_out_next(&circuit->out, now_ms, &data, scratch) && now_ms < ty_circuit_in_due_ms(&circuit->in))
        return 0;
    data.acks = ty_circuit_in_acknowledge(&circuit->in, now_ms);
    marks->type = TY_PACKET_DATA | data.flags;
    marks->acks = count_acks(&data.acks);
    size_t size_bytes = ty_circuit_data_write(&data, datagram + ty_seal_header_bytes(&circuit->sending));
    return seal(circuit, marks->type, size_bytes, datagram);
}

size_t ty_circuit_send(ty_circuit *circuit, uint64_t now_ms, uint8_t *datagram, ty_circuit_marks *marks)
{
    *marks = (ty_circuit_marks){.id = circuit->out.next_id};
    if (circuit->responding) {
        circuit->responding = false;
        marks->type = TY_PACKET_RESPONSE;
        return seal_proof(circuit, TY_PACKET_RESPONSE, circuit->proof, datagram);
    }
    if (circuit->open)
        return send_data(circuit, now_ms, datagram, marks);
    if (!circuit->ticket || now_ms < circuit->request_ms)
        return 0;
    circuit->request_ms = now_ms + REQUEST_EVERY_MS;
    ty_ticket_write_request(circuit->sending.circuit, circuit->ticket, datagram);
    return TY_DATAGRAM_BYTES;
}

uint64_t ty_circuit_deadline_ms(const ty_circuit *circuit)
{
    if (!circuit->open)
        return circuit->ticket ? circuit->request_ms : TY_CIRCUIT_NEVER;
    uint64_t in_ms = ty_circuit_in_due_ms(&circuit->in), out_ms = ty_circuit_out_due_ms(&circuit->out);
    return TY_MIN(TY_MIN(in_ms, out_ms), keepalive_ms(circuit));
}
