#include "gateway-svc/web.h"

#include "base/memory.h"
#include "base/metrics.h"
#include "wire/http.h"
#include "wire/websocket.h"

#include <event2/http.h>
#include <fcntl.h>
#include <http_parser.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

TY_REFUSALS(bad_requests, "http_request");
TY_REFUSALS(foreign_pages, "origins");

typedef struct exchange {
    const gateway *gateway;
    const Settings__Gateway *settings;
    ty_http_head head;
    bool wants_body;
    ty_buf *response;
} exchange;

static void start_response(const exchange *asked, enum http_status status)
{
    ty_buf_printf(asked->response,
                  "HTTP/1.1 %d %s\r\nConnection: close\r\nCache-Control: no-cache\r\n"
                  "X-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n",
                  status, http_status_str(status));
    if (*asked->settings->content_security_policy)
        ty_buf_printf(asked->response, "Content-Security-Policy: %s\r\n", asked->settings->content_security_policy);
}

static web_outcome refuse(const exchange *asked, enum http_status status, const char *text)
{
    ty_metric_add(status == HTTP_STATUS_FORBIDDEN ? &foreign_pages : &bad_requests, 1);
    start_response(asked, status);
    if (status == HTTP_STATUS_METHOD_NOT_ALLOWED)
        ty_buf_printf(asked->response, "Allow: GET, HEAD\r\n");
    if (status == HTTP_STATUS_UPGRADE_REQUIRED)
        ty_buf_printf(asked->response, "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n");
    ty_buf_printf(asked->response, "Content-Type: text/plain; charset=utf-8\r\nContent-Length: %zu\r\n\r\n",
                  strlen(text) + 1);
    if (asked->wants_body)
        ty_buf_printf(asked->response, "%s\n", text);
    return WEB_SERVED;
}

/* The upgrade. */

static bool has_header(const exchange *asked, const char *name, const char *value)
{
    const char *given = ty_http_header(&asked->head, name);
    return given && strcasecmp(given, value) == 0;
}

/* Of "HOST", "HOST:PORT" or "[IPV6]:PORT". */
static size_t host_bytes(const char *authority)
{
    return strcspn(authority, *authority == '[' ? "]" : ":");
}

/* Only browsers send an origin, and only they cannot lie about it. */
static bool is_from_allowed_page(const exchange *asked)
{
    const char *page = ty_http_header(&asked->head, "Origin"), *host = ty_http_header(&asked->head, "Host");
    if (!page)
        return true;
    for (size_t i = 0; i < asked->settings->n_origins; i++)
        if (strcmp(asked->settings->origins[i], "*") == 0 || strcasecmp(asked->settings->origins[i], page) == 0)
            return true;
    const char *authority = strstr(page, "://");
    if (asked->settings->n_origins || !authority || !host)
        return false;
    authority += strlen("://");
    return host_bytes(authority) == host_bytes(host) && strncasecmp(authority, host, host_bytes(host)) == 0;
}

static web_outcome upgrade(const exchange *asked)
{
    if (!asked->wants_body || !asked->head.upgrade || !has_header(asked, "Upgrade", "websocket") ||
        !has_header(asked, "Sec-WebSocket-Version", "13"))
        return refuse(asked, HTTP_STATUS_UPGRADE_REQUIRED, "this path takes a WebSocket of version 13");
    const char *key = ty_http_header(&asked->head, "Sec-WebSocket-Key");
    ty_websocket_key accept = ty_websocket_accept_key(key ? key : "");
    if (!*accept.text)
        return refuse(asked, HTTP_STATUS_BAD_REQUEST, "Sec-WebSocket-Key must be 16 bytes in base64");
    if (!is_from_allowed_page(asked))
        return refuse(asked, HTTP_STATUS_FORBIDDEN, "the page's origin is not in gateway.origins");
    ty_buf_printf(asked->response,
                  "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                  "Sec-WebSocket-Accept: %s\r\n\r\n",
                  accept.text);
    return WEB_UPGRADED;
}

/* Files. */

static const char *content_type(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".mjs", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".txt", "text/plain; charset=utf-8"},
        {".csv", "text/csv; charset=utf-8"},
        {".json", "application/json"},
        {".map", "application/json"},
        {".webmanifest", "application/manifest+json"},
        {".wasm", "application/wasm"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
        {".jpg", "image/jpeg"},
        {".jpeg", "image/jpeg"},
        {".gif", "image/gif"},
        {".webp", "image/webp"},
        {".ico", "image/x-icon"},
        {".woff2", "font/woff2"},
        {".ttf", "font/ttf"},
        {".mp3", "audio/mpeg"},
        {".ogg", "audio/ogg"},
        {".wav", "audio/wav"},
        {".mp4", "video/mp4"},
        {".webm", "video/webm"},
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < TY_COUNT(types); i++)
        if (strcasecmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

/* -1 unless it is a plain file that lies in the folder, also after following links. Names that start with a dot are
 * not served, which covers "..". */
static int open_beneath(const char *folder, const char *path, struct stat *about)
{
    char *joined = ty_heap_format("%s%s", folder, path), *root = realpath(folder, NULL);
    char *real = root && *path == '/' && !strstr(path, "/.") ? realpath(joined, NULL) : NULL;
    bool beneath = real && strncmp(real, root, strlen(root)) == 0 && real[strlen(root)] == '/';
    int fd = beneath ? open(real, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    free(joined);
    free(root);
    free(real);
    if (fd < 0 || (fstat(fd, about) == 0 && S_ISREG(about->st_mode)))
        return fd;
    close(fd);
    return -1;
}

static web_outcome serve(const exchange *asked, const char *path, web_file *file)
{
    if (!arrivals_have_room(asked->gateway))
        return refuse(asked, HTTP_STATUS_SERVICE_UNAVAILABLE, "this gateway has limits.connections");
    struct stat about;
    int fd = open_beneath(asked->gateway->web_folder, path, &about);
    if (fd < 0)
        return refuse(asked, HTTP_STATUS_NOT_FOUND, "there is no such file");
    char tag[64];
    snprintf(tag, sizeof tag, "\"%" PRIx64 "-%" PRIx64 ".%lx\"", (uint64_t)about.st_size,
             (uint64_t)about.st_mtim.tv_sec, (unsigned long)about.st_mtim.tv_nsec);
    bool known = has_header(asked, "If-None-Match", tag);
    start_response(asked, known ? HTTP_STATUS_NOT_MODIFIED : HTTP_STATUS_OK);
    ty_buf_printf(asked->response, "ETag: %s\r\nContent-Type: %s\r\nContent-Length: %" PRIu64 "\r\n\r\n", tag,
                  content_type(path), (uint64_t)about.st_size);
    *file = (web_file){fd, known || !asked->wants_body ? 0 : (uint64_t)about.st_size};
    if (!file->left_bytes)
        close(fd);
    return WEB_SERVED;
}

static web_outcome route_request(const exchange *asked, web_file *file)
{
    const char *target = asked->head.target;
    char *encoded = ty_heap_format("%.*s", (int)strcspn(target, "?#"), target);
    size_t size_bytes;
    char *decoded = evhttp_uridecode(encoded, 0, &size_bytes);
    TY_ASSERT(decoded);
    char *path = ty_heap_format("%s%s", decoded, size_bytes && decoded[size_bytes - 1] == '/' ? "index.html" : "");
    web_outcome outcome = strlen(decoded) != size_bytes ? refuse(asked, HTTP_STATUS_BAD_REQUEST, "the path has a NUL")
                          : strcmp(path, "/ws") == 0    ? upgrade(asked)
                                                        : serve(asked, path, file);
    free(path);
    free(decoded);
    free(encoded);
    return outcome;
}

web_outcome web_answer(const gateway *own, ty_buf *request, ty_buf *response, web_file *file)
{
    exchange asked = {own, own->service.values->gateway, .wants_body = true, .response = response};
    ty_error error;
    ty_status status = ty_http_read(ty_buf_bytes(request), ty_buf_size(request), false, &asked.head, &error);
    if (status == TY_PENDING)
        return WEB_INCOMPLETE;
    if (status == TY_RESOURCE_EXHAUSTED)
        return refuse(&asked, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE, error.message);
    if (status != TY_OK)
        return refuse(&asked, HTTP_STATUS_BAD_REQUEST, error.message);
    ty_buf_consume(request, asked.head.size_bytes);
    asked.wants_body = strcmp(asked.head.method, "HEAD") != 0;
    if (asked.wants_body && strcmp(asked.head.method, "GET") != 0)
        return refuse(&asked, HTTP_STATUS_METHOD_NOT_ALLOWED, "only GET and HEAD are served");
    return route_request(&asked, file);
}
