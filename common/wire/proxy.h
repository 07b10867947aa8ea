/* The header with which a load balancer says whose connection it passes on: the PROXY protocol, versions 1 and 2. */
#ifndef TY_WIRE_PROXY_H
#define TY_WIRE_PROXY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TY_PROXY_HEADER_BYTES = 4096, /* the longest that is accepted */
};

typedef enum ty_proxy_result {
    TY_PROXY_WHOLE,
    TY_PROXY_INCOMPLETE,
    TY_PROXY_BROKEN,
} ty_proxy_result;

typedef struct ty_proxy_header {
    size_t size_bytes;
    char source[46]; /* an IP address; empty if the proxy speaks for itself, as in a health check */
    bool tls;        /* the proxy says that it ended the client's TLS, which only version 2 can */
} ty_proxy_header;

ty_proxy_result ty_proxy_read(const uint8_t *bytes, size_t size_bytes, ty_proxy_header *header);

#endif
