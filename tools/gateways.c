#include "tools/gateways.h"

#include "base/buf.h"
#include "base/memory.h"
#include "tools/listing.h"

#include <getopt.h>

void ty_gateways_add(ty_gateways *gateways, const char *address)
{
    gateways->addresses = ty_heap_resize(gateways->addresses, gateways->count + 1, sizeof *gateways->addresses);
    gateways->addresses[gateways->count++] = ty_heap_text(address);
}

bool ty_gateways_take(ty_gateways *gateways, int letter)
{
    switch (letter) {
    case 'g':
        ty_gateways_add(gateways, optarg);
        return true;
    case 'd':
        gateways->dir = optarg;
        return true;
    case 'T':
        gateways->transport = optarg;
        return true;
    case 'A':
        free(gateways->ca_file);
        gateways->ca_file = ty_heap_text(optarg);
        return true;
    default:
        return false;
    }
}

ty_status ty_gateways_find(ty_gateways *gateways, ty_error *error)
{
    const char *dir = gateways->dir, *transport = gateways->transport ? gateways->transport : ty_listing_transport();
    if (!dir && gateways->transport)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--transport goes with --dir; an address names its own");
    if (!dir)
        return TY_OK;
    ty_listing listing;
    TY_TRY(ty_listing_read(&listing, dir, error));
    size_t before = gateways->count;
    for (size_t i = 0; i < listing.count; i++) {
        char *address = ty_listing_address(&listing.processes[i], transport);
        if (address)
            ty_gateways_add(gateways, address);
        free(address);
    }
    ty_listing_release(&listing);
    if (!gateways->ca_file)
        gateways->ca_file = ty_listing_ca_file(dir);
    if (gateways->count == before)
        return ty_fail(error, TY_NOT_FOUND, "%s/" TY_LISTING_FILE " lists no gateway with the transport '%s'", dir,
                       transport);
    return TY_OK;
}

char *ty_gateways_join(const ty_gateways *gateways, size_t first)
{
    if (!gateways->count)
        return ty_heap_text(TY_DEFAULT_GATEWAY);
    ty_buf list = {0};
    for (size_t i = 0; i < gateways->count; i++)
        ty_buf_printf(&list, "%s%s", i ? "," : "", gateways->addresses[(first + i) % gateways->count]);
    char *text = ty_heap_text((const char *)ty_buf_bytes(&list));
    ty_buf_release(&list);
    return text;
}

void ty_gateways_release(ty_gateways *gateways)
{
    for (size_t i = 0; i < gateways->count; i++)
        free(gateways->addresses[i]);
    free(gateways->addresses);
    free(gateways->ca_file);
    *gateways = (ty_gateways){0};
}
