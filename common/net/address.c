#include "net/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool ty_address_parse(const char *host, unsigned port, ty_address *address)
{
    *address = (ty_address){.v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1)
        return true;
    *address = (ty_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

socklen_t ty_address_size(const ty_address *address)
{
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

bool ty_address_is_wildcard(const ty_address *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr == INADDR_ANY
                                             : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

ty_address_text ty_address_format(const ty_address *address)
{
    ty_address_text formatted = {""};
    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->v4.sin_addr, formatted.text, sizeof formatted.text);
    else if (IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        inet_ntop(AF_INET, address->v6.sin6_addr.s6_addr + 12, formatted.text, sizeof formatted.text);
    else
        inet_ntop(AF_INET6, &address->v6.sin6_addr, formatted.text, sizeof formatted.text);
    return formatted;
}

ty_address_text ty_address_origin(const ty_address *address)
{
    ty_address origin = *address;
    if (origin.any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&origin.v6.sin6_addr))
        memset(origin.v6.sin6_addr.s6_addr + 8, 0, 8);
    return ty_address_format(&origin);
}

static struct in6_addr as_ipv6(const ty_address *address)
{
    if (address->any.sa_family == AF_INET6)
        return address->v6.sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    memcpy(mapped.s6_addr + 12, &address->v4.sin_addr, 4);
    return mapped;
}

bool ty_network_parse(const char *text, ty_network *network)
{
    ty_address_text host = {""};
    ty_address address;
    size_t size = strcspn(text, "/");
    if (size >= sizeof host.text || !ty_address_parse(memcpy(host.text, text, size), 0, &address))
        return false;
    unsigned long most = address.any.sa_family == AF_INET ? 32 : 128, bits = most;
    char *end = (char *)text + size;
    if (*end && isdigit((unsigned char)end[1]))
        bits = strtoul(end + 1, &end, 10);
    *network = (ty_network){as_ipv6(&address), (unsigned)(128 - most + bits)};
    return !*end && bits <= most;
}

bool ty_network_contains(const ty_network *network, const ty_address *address)
{
    struct in6_addr asked = as_ipv6(address);
    size_t whole = network->bits / 8;
    unsigned rest = network->bits % 8;
    return memcmp(asked.s6_addr, network->prefix.s6_addr, whole) == 0 &&
           (!rest || (asked.s6_addr[whole] ^ network->prefix.s6_addr[whole]) >> (8 - rest) == 0);
}
