#include "net/address.h"

#include <arpa/inet.h>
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
