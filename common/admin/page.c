#include "admin/page.h"

#include "base/file.h"
#include "base/install.h"
#include "base/memory.h"

#include <http_parser.h>
#include <string.h>

#define POLICY                                                                                               \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri " \
    "'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

enum {
    FILE_BYTES = 1 << 20,
};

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

static bool load(ty_buf *body, const char *path)
{
    char *folder = ty_install_path("share/tyr/admin"), *full = ty_heap_format("%s%s", folder, path);
    bool loaded = ty_file_load(body, full, FILE_BYTES) == 0;
    free(full);
    free(folder);
    return loaded;
}

bool ty_admin_page_serve(const ty_admin_request *request)
{
    const char *path = strcmp(request->path, "/") == 0 ? "/index.html" : request->path, *type = type_of(path);
    ty_buf body = {0};
    bool found = !request->is_post && type && load(&body, path);
    if (found)
        ty_admin_port_reply(request,
                            &(ty_admin_reply){HTTP_STATUS_OK, type, "Content-Security-Policy: " POLICY, &body});
    ty_buf_release(&body);
    return found;
}
