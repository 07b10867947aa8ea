#include "net/resolver.h"

#include "base/error.h"
#include "base/memory.h"
#include "net/address.h"

#include <event2/dns.h>
#include <string.h>

static void on_resolved(int result, struct evutil_addrinfo *found, void *data)
{
    ty_resolver *resolver = data;
    if (result != 0) {
        resolver->found(resolver, NULL, evutil_gai_strerror(result));
        return;
    }
    const struct evutil_addrinfo *chosen = found;
    for (unsigned skipped = resolver->attempt % 64; skipped; skipped--)
        chosen = chosen->ai_next ? chosen->ai_next : found;
    ty_address address = {0};
    memcpy(&address, chosen->ai_addr, TY_MIN(chosen->ai_addrlen, sizeof address));
    evutil_freeaddrinfo(found);
    resolver->found(resolver, ty_address_format(&address).text, NULL);
}

void ty_resolver_start(ty_resolver *resolver, const char *host, unsigned attempt)
{
    if (ty_address_parse(host, 0, &(ty_address){0})) {
        resolver->found(resolver, host, NULL);
        return;
    }
    /* evdns reads /etc/hosts and /etc/resolv.conf once, and they may have changed since the last attempt. */
    ty_resolver_release(resolver);
    resolver->dns = evdns_base_new(resolver->loop->base, 0);
    TY_ASSERT(resolver->dns);
    evdns_base_resolv_conf_parse(resolver->dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
    if (evdns_base_count_nameservers(resolver->dns) < 1) { /* a question would wait for ever */
        resolver->found(resolver, NULL, "no socket to a name server can be opened");
        return;
    }
    evdns_base_set_option(resolver->dns, "randomize-case:", "0");
    evdns_base_set_option(resolver->dns, "timeout:", "1");
    resolver->attempt = attempt;
    evdns_getaddrinfo(resolver->dns, host, NULL, &(struct evutil_addrinfo){.ai_socktype = SOCK_STREAM}, on_resolved,
                      resolver);
}

void ty_resolver_release(ty_resolver *resolver)
{
    if (resolver->dns)
        evdns_base_free(resolver->dns, 0);
    resolver->dns = NULL;
}
