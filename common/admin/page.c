#include "admin/page.h"

#include "base/install.h"
#include "base/memory.h"

#include <event2/buffer.h>
#include <stdio.h>
#include <string.h>

#define POLICY                                                                                               \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri " \
    "'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

/* Only a slash, small letters and a known ending pass, so no path leads out of the folder. */
static const char *type_of(const char *path)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    for (size_t i = 0; *path == '/' && i < TY_COUNT(types); i++)
        if (strcmp(path + 1 + strspn(path + 1, "abcdefghijklmnopqrstuvwxyz"), types[i][0]) == 0)
            return types[i][1];
    return NULL;
}

static bool add_file(struct evbuffer *body, const char *path)
{
    char relative[64], bytes[4096];
    if ((size_t)snprintf(relative, sizeof relative, "share/tyr/admin%s", path) >= sizeof relative)
        return false;
    char *full = ty_install_path(relative);
    FILE *file = fopen(full, "re");
    free(full);
    if (!file)
        return false;
    while (!feof(file) && !ferror(file))
        evbuffer_add(body, bytes, fread(bytes, 1, sizeof bytes, file));
    fclose(file);
    return true;
}

bool ty_admin_page_serve(struct evhttp_request *request)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!path || evhttp_request_get_command(request) != EVHTTP_REQ_GET)
        return false;
    path = strcmp(path, "/") == 0 ? "/index.html" : path;
    const char *type = type_of(path);
    if (!type || !add_file(evhttp_request_get_output_buffer(request), path))
        return false;
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Security-Policy", POLICY);
    ty_admin_port_reply(request, HTTP_OK, type);
    return true;
}
