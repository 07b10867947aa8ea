/* HTTP on the web port: the upgrade at /ws, and the files of gateway.web_folder. A connection makes one request. */
#ifndef TY_GATEWAY_WEB_H
#define TY_GATEWAY_WEB_H

#include "gateway-svc/gateway.h"

typedef enum web_outcome {
    WEB_INCOMPLETE, /* call again with more bytes */
    WEB_UPGRADED,
    WEB_SERVED, /* send the response, then the file, and close */
} web_outcome;

/* The descriptor is open, and the caller's to close, if bytes are left. */
typedef struct web_file {
    int fd;
    uint64_t left_bytes;
} web_file;

/* Consumes the head of a request, and appends that of its response. */
web_outcome web_answer(const gateway *own, ty_buf *request, ty_buf *response, web_file *file);

#endif
