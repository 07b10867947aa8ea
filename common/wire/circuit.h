/* A circuit: one client's reliable, sealed stream over datagrams, with no I/O. Both ends use it. docs/protocol.md has
 * the rules.
 *
 *   client ── REQUEST, with the ticket ──► gateway    repeated until it is answered
 *          ◄─ CHALLENGE ──────────────────            also for any packet from an address that is not proven
 *          ── RESPONSE ──────────────────►            which proves the address that it comes from
 *          ◄─ DATA ──────────────────────►
 *
 * Write to `out` (circuit_out.h) and consume `in.bytes`. After either, after a datagram, and at the deadline, call
 * ty_circuit_send until it returns 0. Addresses are the caller's business. */
#ifndef TY_WIRE_CIRCUIT_H
#define TY_WIRE_CIRCUIT_H

#include "wire/circuit_in.h"
#include "wire/circuit_out.h"

enum {
    TY_CIRCUIT_PROOF_BYTES = 8,
    TY_CIRCUIT_CHALLENGE_BYTES = 27, /* of the datagram: less than any that can cause it */
    TY_CIRCUIT_KEEPALIVE_MS = 1000,
    TY_CIRCUIT_CLOSES = 3, /* times that an end says so, since nobody acknowledges it */
};

typedef struct ty_circuit {
    ty_circuit_in in;
    ty_circuit_out out;
    ty_seal sending, receiving;
    bool open; /* data may pass: a client has been challenged, or a gateway's caller has accepted a response */
    bool responding;
    uint8_t proof[TY_CIRCUIT_PROOF_BYTES]; /* of the latest challenge or response */
    uint8_t *ticket;                       /* a client's, until it is challenged */
    uint64_t request_ms, heard_ms;
} ty_circuit;

typedef enum ty_circuit_result {
    TY_CIRCUIT_TAKEN,
    TY_CIRCUIT_RESPONSE, /* at a gateway: see whether `proof` is that of the sender's address */
    TY_CIRCUIT_CLOSED,   /* by the peer. `in.bytes` is still to be read */
    /* The rest were dropped. The first three may be anybody's. */
    TY_CIRCUIT_SHORT,
    TY_CIRCUIT_MALFORMED,
    TY_CIRCUIT_FORGED,
    TY_CIRCUIT_DUPLICATE, /* or too old to tell */
    TY_CIRCUIT_EARLY,     /* data before the circuit is open */
    TY_CIRCUIT_NO_ROOM,
} ty_circuit_result;

/* What a datagram was, for a log. */
typedef struct ty_circuit_marks {
    uint64_t id;
    uint8_t type;  /* a kind and its flags; 0 if it did not unseal */
    unsigned acks; /* packets that it acknowledges */
    bool newest;   /* received: no higher id came before it */
    bool duplicate;
} ty_circuit_marks;

/* `sealed` is the ticket as the gateway gave it, of TY_TICKET_BYTES; NULL makes the gateway's end. */
void ty_circuit_init(ty_circuit *circuit, const ty_ticket *ticket, const uint8_t *sealed);
void ty_circuit_release(ty_circuit *circuit);

/* Takes any bytes, and overwrites them. A gateway handles a REQUEST itself. */
ty_circuit_result ty_circuit_receive(ty_circuit *circuit, uint8_t *datagram, size_t size_bytes, uint64_t now_ms,
                                     ty_circuit_marks *marks);

/* These three fill a datagram of up to TY_DATAGRAM_BYTES, and return its size. The first gives 0 if none is due. */
size_t ty_circuit_send(ty_circuit *circuit, uint64_t now_ms, uint8_t *datagram, ty_circuit_marks *marks);
size_t ty_circuit_challenge(ty_circuit *circuit, const uint8_t proof[TY_CIRCUIT_PROOF_BYTES], uint8_t *datagram);
size_t ty_circuit_close(ty_circuit *circuit, uint8_t *datagram);

/* When to call ty_circuit_send again if nothing else happens, or TY_CIRCUIT_NEVER. */
uint64_t ty_circuit_deadline_ms(const ty_circuit *circuit);

#endif
