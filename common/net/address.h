/* Numeric IPv4 and IPv6 addresses. */
#ifndef TY_NET_ADDRESS_H
#define TY_NET_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

typedef union ty_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} ty_address;

typedef struct ty_address_text {
    char text[INET6_ADDRSTRLEN];
} ty_address_text;

bool ty_address_parse(const char *host, unsigned port, ty_address *address);
socklen_t ty_address_size(const ty_address *address);
bool ty_address_is_wildcard(const ty_address *address);

/* Without the port. */
ty_address_text ty_address_format(const ty_address *address);

/* What one subscriber controls: an IPv4 address, or the /64 of an IPv6 one. */
ty_address_text ty_address_origin(const ty_address *address);

typedef struct ty_network {
    struct in6_addr prefix; /* an IPv4 one is mapped */
    unsigned bits;
} ty_network;

/* "ADDRESS" or "ADDRESS/BITS". */
bool ty_network_parse(const char *text, ty_network *network);
bool ty_network_contains(const ty_network *network, const ty_address *address);

#endif
