/* Version 1 is a line:  PROXY TCP4 192.0.2.1 192.0.2.2 50000 7000\r\n
 * Version 2 is binary:  | signature: 12 | version and command | family and transport | length: 2 | source address …
 */
#include "wire/proxy.h"

#include "base/memory.h"
#include "wire/endian.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_BYTES = 107,
    FIXED_BYTES = 16,
    LOCAL = 0x20,
    PROXIED = 0x21,
    TCP_OVER_IPV4 = 0x11,
    TCP_OVER_IPV6 = 0x21,
    LAST_FAMILY = 3,
    LAST_TRANSPORT = 2,
    EXTRA_HEADER_BYTES = 3, /* type, and length: 2 */
    EXTRA_SSL = 0x20,
    CLIENT_USED_SSL = 0x01,
};

static const char line_start[] = "PROXY ";
static const char signature[] = "\r\n\r\n\0\r\nQUIT\n";

static ty_proxy_result read_line(const uint8_t *bytes, size_t size_bytes, ty_proxy_header *header)
{
    const uint8_t *end = memmem(bytes, TY_MIN(size_bytes, LINE_BYTES), "\r\n", 2);
    if (!end)
        return size_bytes < LINE_BYTES ? TY_PROXY_INCOMPLETE : TY_PROXY_BROKEN;
    header->size_bytes = (size_t)(end - bytes) + 2;
    char line[LINE_BYTES] = "", family[9] = "", after = '\0';
    memcpy(line, bytes, header->size_bytes - 2);
    sscanf(line, "PROXY %8s %45s%c", family, header->source, &after);
    if (strcmp(family, "UNKNOWN") == 0) {
        header->source[0] = '\0';
        return TY_PROXY_WHOLE;
    }
    int kind = strcmp(family, "TCP4") == 0 ? AF_INET : strcmp(family, "TCP6") == 0 ? AF_INET6 : AF_UNSPEC;
    return after == ' ' && inet_pton(kind, header->source, &(struct in6_addr){0}) == 1 ? TY_PROXY_WHOLE
                                                                                       : TY_PROXY_BROKEN;
}

static bool extras_say_tls(const uint8_t *bytes, size_t size_bytes)
{
    for (size_t at = 0; at + EXTRA_HEADER_BYTES < size_bytes; at += EXTRA_HEADER_BYTES + ty_be16_read(bytes + at + 1))
        if (bytes[at] == EXTRA_SSL)
            return ty_be16_read(bytes + at + 1) && (bytes[at + EXTRA_HEADER_BYTES] & CLIENT_USED_SSL);
    return false;
}

static ty_proxy_result read_binary(const uint8_t *bytes, size_t size_bytes, ty_proxy_header *header)
{
    if (size_bytes < FIXED_BYTES)
        return TY_PROXY_INCOMPLETE;
    uint8_t command = bytes[12], family = bytes[13];
    size_t length = (size_t)bytes[14] << 8 | bytes[15];
    size_t addresses_bytes = command == LOCAL ? 0 : family == TCP_OVER_IPV4 ? 12 : family == TCP_OVER_IPV6 ? 36 : 0;
    header->size_bytes = FIXED_BYTES + length;
    bool is_specified = command == PROXIED && family >> 4 <= LAST_FAMILY && (family & 0x0F) <= LAST_TRANSPORT;
    if ((command != LOCAL && !is_specified) || length < addresses_bytes || header->size_bytes > TY_PROXY_HEADER_BYTES)
        return TY_PROXY_BROKEN;
    if (size_bytes < header->size_bytes)
        return TY_PROXY_INCOMPLETE;
    if (addresses_bytes)
        inet_ntop(family == TCP_OVER_IPV4 ? AF_INET : AF_INET6, bytes + FIXED_BYTES, header->source,
                  sizeof header->source);
    header->tls = addresses_bytes && extras_say_tls(bytes + FIXED_BYTES + addresses_bytes, length - addresses_bytes);
    return TY_PROXY_WHOLE;
}

ty_proxy_result ty_proxy_read(const uint8_t *bytes, size_t size_bytes, ty_proxy_header *header)
{
    *header = (ty_proxy_header){0};
    if (memcmp(bytes, signature, TY_MIN(size_bytes, sizeof signature - 1)) == 0)
        return read_binary(bytes, size_bytes, header);
    if (memcmp(bytes, line_start, TY_MIN(size_bytes, sizeof line_start - 1)) == 0)
        return read_line(bytes, size_bytes, header);
    return TY_PROXY_BROKEN;
}
