#include "client/endpoints.h"

#include "base/memory.h"
#include "client/connection.h"
#include "wire/layers.h"

#include <ctype.h>
#include <openssl/ssl.h>

static const ty_client_transport *const transports[] = {&ty_client_tcp, &ty_client_tls, &ty_client_ws,
                                                        &ty_client_wss, &ty_client_udp, NULL};

static bool is_port(const char *text)
{
    char *end;
    unsigned long port = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && port >= 1 && port <= UINT16_MAX;
}

/* Moves `*label` past its scheme. NULL if that is unknown. */
static const ty_client_transport *take_scheme(const char **label)
{
    const char *scheme = *label, *end = strstr(scheme, "://");
    if (!end)
        return &ty_client_tcp;
    *label = end + strlen("://");
    for (size_t i = 0; transports[i]; i++)
        if (strlen(transports[i]->scheme) == (size_t)(end - scheme) &&
            memcmp(transports[i]->scheme, scheme, (size_t)(end - scheme)) == 0)
            return transports[i];
    return NULL;
}

/* Fills in all but the address and the trust. Returns the port, or NULL on failure. */
static const char *parse(ty_arena *text, const char *label, ty_client_endpoint *parsed, ty_error *error)
{
    const char *start = label;
    const ty_client_transport *transport = take_scheme(&start);
    if (!transport) {
        ty_fail(error, TY_INVALID_ARGUMENT, "the gateway \"%s\" has an unknown scheme", label);
        return NULL;
    }
    if (transport->is_web && !TY_HAS_WEBSOCKET) {
        ty_fail(error, TY_INVALID_ARGUMENT, "the gateway \"%s\" needs WebSocket, which this build lacks", label);
        return NULL;
    }
    size_t authority_bytes = transport->is_web ? strcspn(start, "/") : strlen(start);
    const char *authority = ty_arena_format(text, "%.*s", (int)authority_bytes, start);
    const char *colon = strrchr(authority, ':');
    bool has_port = colon && !strchr(colon, ']');
    int host_bytes = (int)(has_port ? (size_t)(colon - authority) : authority_bytes);
    int bracket = host_bytes > 2 && authority[0] == '[' && authority[host_bytes - 1] == ']';
    const char *port = has_port ? colon + 1 : !transport->is_web ? "" : transport->needs_trust ? "443" : "80";
    if (!host_bytes || !is_port(port)) {
        ty_fail(error, TY_INVALID_ARGUMENT, "the gateway \"%s\" is not HOST:PORT, with a port from 1 to 65535", label);
        return NULL;
    }
    *parsed = (ty_client_endpoint){
        .transport = transport,
        .label = label,
        .authority = authority,
        .host = ty_arena_format(text, "%.*s", host_bytes - 2 * bracket, authority + bracket),
        .path = start[authority_bytes] ? start + authority_bytes : "/ws",
    };
    return port;
}

static SSL_CTX *system_trust;

static void load_system_trust(void)
{
    system_trust = ty_tls_client_context(NULL, &(ty_error){0});
    ty_client_system_add_roots(system_trust);
}

/* The system's roots are slow to load and large, so all clients of a process share them. */
static SSL_CTX *load_trust(const char *ca_file, ty_error *error)
{
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
    if (ca_file)
        return ty_tls_client_context(ca_file, error);
    CRYPTO_THREAD_run_once(&once, load_system_trust);
    SSL_CTX_up_ref(system_trust);
    return system_trust;
}

static ty_status resolve_one(ty_client_endpoints *endpoints, const char *label, const char *ca_file, ty_error *error)
{
    ty_client_endpoint parsed;
    const char *port = parse(&endpoints->text, label, &parsed, error);
    if (!port)
        return error->status;
    if (parsed.transport->needs_trust && !endpoints->trust && !(endpoints->trust = load_trust(ca_file, error)))
        return error->status;
    parsed.trust = endpoints->trust;
    size_t count = 0;
    ty_client_address *found = ty_client_socket_resolve(parsed.host, port, &count, error);
    for (size_t i = 0; i < count; i++) {
        parsed.address = found[i];
        endpoints->all = ty_heap_resize(endpoints->all, endpoints->count + 1, sizeof *endpoints->all);
        endpoints->all[endpoints->count++] = parsed;
    }
    free(found);
    return count ? TY_OK : ty_fail(error, TY_UNAVAILABLE, "cannot resolve %s: %s", label, error->message);
}

ty_status ty_client_endpoints_resolve(ty_client_endpoints *endpoints, const char *list, const char *ca_file,
                                      ty_error *error)
{
    static const char between[] = ", \t\r\n";
    ty_fail(error, TY_INVALID_ARGUMENT, "no gateway is given");
    char *labels = ty_arena_format(&endpoints->text, "%s", list ? list : ""), *rest;
    for (char *label = strtok_r(labels, between, &rest); label; label = strtok_r(NULL, between, &rest))
        if (resolve_one(endpoints, label, ca_file, error) == TY_INVALID_ARGUMENT)
            return TY_INVALID_ARGUMENT;
    return endpoints->count ? TY_OK : error->status;
}

void ty_client_endpoints_release(ty_client_endpoints *endpoints)
{
    free(endpoints->all);
    SSL_CTX_free(endpoints->trust);
    ty_arena_release(&endpoints->text);
    *endpoints = (ty_client_endpoints){0};
}
