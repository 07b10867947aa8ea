/* Reliable UDP. wire/circuit.h is the protocol; here it meets sockets, addresses and clients.
 *
 *   udp.c           tickets, and each datagram's way to its circuit: who may have one, and at which address
 *   udp_carrier.c   an open circuit as a client's stream of bytes
 *
 * A circuit belongs to the shard that issued its ticket. The first byte of its id names that shard, and the kernel
 * steers by it, so nothing here is shared between threads. */
#ifndef TY_GATEWAY_UDP_H
#define TY_GATEWAY_UDP_H

#include "base/memory.h"
#include "gateway-svc/gateway.h"
#include "net/datagrams.h"
#include "wire/circuit.h"

#include <uthash.h>

struct udp_shard {
    shard *shard;
    ty_datagrams *socket;
    struct udp_circuit *circuits;
    size_t clientless; /* circuits that wait for their proof, or for their ticket to expire */
    uint32_t next_serial;
    uint8_t ticket_secret[TY_SEAL_KEY_BYTES], proof_secret[TY_SEAL_KEY_BYTES];
    ty_alarm sweep;
};

/* It exists from the first REQUEST until its client is gone and its ticket has expired, so a ticket works once. */
typedef struct udp_circuit {
    ty_carrier carrier;
    udp_shard *home;
    ty_circuit core;
    ty_path path; /* the proven one */
    uint32_t id, proofs;
    uint64_t expires_ms;
    uint64_t volatile_opcodes; /* a bit for each that has been sent as volatile, modulo 64 */
    bool reading, finishing, ended;
    ty_chore pump;
    ty_alarm alarm;
    uint64_t alarm_ms;
    UT_hash_handle hh;
} udp_circuit;

/* Opens the circuit, and gives it a client, which takes over the origin. */
void udp_carrier_open(udp_circuit *circuit, origin *from);

/* At the end of the turn, hands on the bytes that have come and sends what is due. */
void udp_carrier_stir(udp_circuit *circuit);

/* The client has said that it is gone. */
void udp_carrier_end(udp_circuit *circuit);

/* For the packet log, while that is on. */
void udp_carrier_log(const udp_circuit *circuit, bool is_sent, size_t size_bytes, const ty_circuit_marks *marks);

static inline client *udp_client(const udp_circuit *circuit)
{
    return circuit->carrier.socket ? TY_OWNER(circuit->carrier.socket, client, socket) : NULL;
}

#endif
