/* The outside of a circuit's datagrams, and the ticket that brings their keys. The scheme is that of the netcode
 * standard: a key for each direction, the packet's id as the nonce, and a ticket that only its server can read. */
#ifndef TY_WIRE_CIRCUIT_SEAL_H
#define TY_WIRE_CIRCUIT_SEAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TY_DATAGRAM_BYTES = 1200, /* the most: with IPv6's and UDP's headers it fits a path of 1,280 */
    TY_SEAL_KEY_BYTES = 32,
    TY_SEAL_TAG_BYTES = 16,
    TY_SEAL_CIRCUIT_AT = 1, /* where a client's datagram names its circuit */
    TY_SEAL_MAX_HEADER_BYTES = 7,
    TY_TICKET_NONCE_BYTES = 24,
    TY_TICKET_BYTES = TY_TICKET_NONCE_BYTES + 8 + 2 * TY_SEAL_KEY_BYTES + TY_SEAL_TAG_BYTES,
};

/* A datagram's first byte is one kind, and for DATA any of the flags. */
enum {
    TY_PACKET_REQUEST = 0,
    TY_PACKET_CHALLENGE = 1,
    TY_PACKET_RESPONSE = 2,
    TY_PACKET_CLOSE = 3,
    TY_PACKET_DATA = 4,
    TY_PACKET_KIND = 0x0F,
    TY_PACKET_RELIABLE = 0x10,
    TY_PACKET_RESENT = 0x20,
    TY_PACKET_VOLATILE = 0x40,
    TY_PACKET_CUT = 0x80,
};

typedef struct ty_packet {
    uint8_t type; /* the first byte */
    uint64_t id;
    uint8_t *body; /* within the datagram */
    size_t size_bytes;
} ty_packet;

/* One direction of a circuit. */
typedef struct ty_seal {
    uint8_t key[TY_SEAL_KEY_BYTES];
    uint32_t circuit;
    bool to_gateway;
} ty_seal;

typedef struct ty_ticket {
    uint32_t circuit;
    uint64_t expires_ms; /* on the clock of the gateway that made it */
    uint8_t client_key[TY_SEAL_KEY_BYTES], gateway_key[TY_SEAL_KEY_BYTES]; /* each seals what that end sends */
} ty_ticket;

/* The number nearest to `near` that ends in these `bits` bits. */
uint64_t ty_seal_widen(uint32_t low, unsigned bits, uint64_t near);

/* Where in a datagram its body starts. */
size_t ty_seal_header_bytes(const ty_seal *seal);

/* Makes a datagram round the body that is already in its place, and returns its size. No id may be used twice. */
size_t ty_seal_close(const ty_seal *seal, const ty_packet *packet, uint8_t *datagram);

/* Decrypts in place a datagram that has room for a header and a tag. False if it is not the peer's. */
bool ty_seal_open(const ty_seal *seal, uint8_t *datagram, size_t size_bytes, uint64_t near_id, ty_packet *packet);

/* `secret` has TY_SEAL_KEY_BYTES, and `nonce` is random. */
void ty_ticket_seal(const ty_ticket *ticket, const uint8_t *secret, const uint8_t *nonce,
                    uint8_t sealed[TY_TICKET_BYTES]);

/* Fills all TY_DATAGRAM_BYTES of a REQUEST. */
void ty_ticket_write_request(uint32_t circuit, const uint8_t sealed[TY_TICKET_BYTES], uint8_t *datagram);

/* False unless the ticket in a REQUEST of full size was sealed under `secret`, for the circuit that it names. */
bool ty_ticket_read_request(const uint8_t *datagram, const uint8_t *secret, ty_ticket *ticket);

#endif
