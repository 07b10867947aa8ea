/* to a gateway   | type: 1 | circuit: 4 | id: 2 | body, encrypted | tag: 16 |
 * to a client    | type: 1 |              id: 2 | body, encrypted | tag: 16 |
 * a REQUEST      | 0       | circuit: 4 | ticket: 112 | zeros, up to 1,200  |
 * a ticket       | nonce: 24 | encrypted: expiry: 8, the client's key: 32, the gateway's key: 32 | tag: 16 |
 *
 * A packet is sealed with ChaCha20-Poly1305 (RFC 8439). The nonce is four zeros and the whole 64-bit id, of which only
 * the end travels; the header is the associated data. A ticket is sealed with XChaCha20-Poly1305, with its circuit as
 * the associated data. A REQUEST is padded so that a path too narrow for the circuit fails before the client relies on
 * it. */
#include "wire/circuit_seal.h"

#include "wire/endian.h"

#include <sodium.h>
#include <string.h>

enum {
    CIRCUIT_BYTES = 4,
    ID_BYTES = 2,
    TICKET_AT = TY_SEAL_CIRCUIT_AT + CIRCUIT_BYTES,
    CLIENT_KEY_AT = 8,
    GATEWAY_KEY_AT = CLIENT_KEY_AT + TY_SEAL_KEY_BYTES,
    PLAIN_TICKET_BYTES = GATEWAY_KEY_AT + TY_SEAL_KEY_BYTES,
};

typedef struct packet_nonce {
    uint8_t bytes[crypto_aead_chacha20poly1305_IETF_NPUBBYTES];
} packet_nonce;

static void write_be64(uint8_t *at, uint64_t value)
{
    ty_be32_write(at, (uint32_t)(value >> 32));
    ty_be32_write(at + 4, (uint32_t)value);
}

static packet_nonce nonce_of(uint64_t id)
{
    packet_nonce nonce = {0};
    write_be64(nonce.bytes + 4, id);
    return nonce;
}

uint64_t ty_seal_widen(uint32_t low, unsigned bits, uint64_t near)
{
    uint64_t span = (uint64_t)1 << bits, ahead = (low - near) & (span - 1);
    return ahead < span / 2 || near + ahead < span ? near + ahead : near + ahead - span;
}

size_t ty_seal_header_bytes(const ty_seal *seal)
{
    return seal->to_gateway ? TY_SEAL_MAX_HEADER_BYTES : TY_SEAL_MAX_HEADER_BYTES - CIRCUIT_BYTES;
}

size_t ty_seal_close(const ty_seal *seal, const ty_packet *packet, uint8_t *datagram)
{
    size_t header_bytes = ty_seal_header_bytes(seal);
    uint8_t *body = datagram + header_bytes;
    datagram[0] = packet->type;
    if (seal->to_gateway)
        ty_be32_write(datagram + TY_SEAL_CIRCUIT_AT, seal->circuit);
    ty_be16_write(body - ID_BYTES, (uint16_t)packet->id);
    packet_nonce nonce = nonce_of(packet->id);
    crypto_aead_chacha20poly1305_ietf_encrypt(body, NULL, body, packet->size_bytes, datagram, header_bytes, NULL,
                                              nonce.bytes, seal->key);
    return header_bytes + packet->size_bytes + TY_SEAL_TAG_BYTES;
}

bool ty_seal_open(const ty_seal *seal, uint8_t *datagram, size_t size_bytes, uint64_t near_id, ty_packet *packet)
{
    size_t header_bytes = ty_seal_header_bytes(seal);
    uint8_t *body = datagram + header_bytes;
    *packet = (ty_packet){.type = datagram[0],
                          .id = ty_seal_widen(ty_be16_read(body - ID_BYTES), 8 * ID_BYTES, near_id),
                          .body = body,
                          .size_bytes = size_bytes - header_bytes - TY_SEAL_TAG_BYTES};
    packet_nonce nonce = nonce_of(packet->id);
    return crypto_aead_chacha20poly1305_ietf_decrypt(body, NULL, NULL, body, size_bytes - header_bytes, datagram,
                                                     header_bytes, nonce.bytes, seal->key) == 0;
}

void ty_ticket_seal(const ty_ticket *ticket, const uint8_t *secret, const uint8_t *nonce,
                    uint8_t sealed[TY_TICKET_BYTES])
{
    uint8_t circuit[CIRCUIT_BYTES], *plain = sealed + TY_TICKET_NONCE_BYTES;
    ty_be32_write(circuit, ticket->circuit);
    memcpy(sealed, nonce, TY_TICKET_NONCE_BYTES);
    write_be64(plain, ticket->expires_ms);
    memcpy(plain + CLIENT_KEY_AT, ticket->client_key, TY_SEAL_KEY_BYTES);
    memcpy(plain + GATEWAY_KEY_AT, ticket->gateway_key, TY_SEAL_KEY_BYTES);
    crypto_aead_xchacha20poly1305_ietf_encrypt(plain, NULL, plain, PLAIN_TICKET_BYTES, circuit, sizeof circuit, NULL,
                                               nonce, secret);
}

void ty_ticket_write_request(uint32_t circuit, const uint8_t sealed[TY_TICKET_BYTES], uint8_t *datagram)
{
    memset(datagram, 0, TY_DATAGRAM_BYTES);
    ty_be32_write(datagram + TY_SEAL_CIRCUIT_AT, circuit);
    memcpy(datagram + TICKET_AT, sealed, TY_TICKET_BYTES);
}

bool ty_ticket_read_request(const uint8_t *datagram, const uint8_t *secret, ty_ticket *ticket)
{
    const uint8_t *circuit = datagram + TY_SEAL_CIRCUIT_AT, *nonce = datagram + TICKET_AT;
    uint8_t plain[PLAIN_TICKET_BYTES];
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL, nonce + TY_TICKET_NONCE_BYTES,
                                                   TY_TICKET_BYTES - TY_TICKET_NONCE_BYTES, circuit, CIRCUIT_BYTES,
                                                   nonce, secret) != 0)
        return false;
    ticket->circuit = ty_be32_read(circuit);
    ticket->expires_ms = (uint64_t)ty_be32_read(plain) << 32 | ty_be32_read(plain + 4);
    memcpy(ticket->client_key, plain + CLIENT_KEY_AT, TY_SEAL_KEY_BYTES);
    memcpy(ticket->gateway_key, plain + GATEWAY_KEY_AT, TY_SEAL_KEY_BYTES);
    return true;
}
