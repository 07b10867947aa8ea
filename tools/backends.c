#include "tools/backends.h"

#include "base/install.h"
#include "settings/settings.h"

#include <stdlib.h>
#include <unistd.h>

static ty_backend_program *before(ty_backend_program *next, const char *name, const char *program, bool is_own,
                                  ty_arena *arena)
{
    char *path = ty_install_path(program);
    ty_backend_program added = {ty_arena_format(arena, "%s", name), ty_arena_format(arena, "%s", path), is_own, next};
    free(path);
    return ty_arena_copy(arena, &added, sizeof added);
}

const ty_backend_program *ty_backends_list(const char *config, ty_arena *arena, ty_error *error)
{
    ty_settings *settings = ty_settings_create(config, environ, error);
    if (!settings) {
        error->status = TY_INVALID_ARGUMENT;
        return NULL;
    }
    const Settings__Settings *values = ty_settings_values(settings);
    ty_backend_program *list = NULL;
    for (size_t i = values->n_services; i-- > 0;)
        list = before(list, values->services[i]->name, "bin/tyr-login", true, arena);
    ty_settings_destroy(settings);
    return before(before(list, "login", "bin/tyr-login", false, arena), "world", "bin/tyr-world", false, arena);
}

void ty_backends_choose(const ty_backend_program *program)
{
    if (program->is_own)
        setenv("TYR_PROCESS__SERVICE", program->name, true);
    else
        unsetenv("TYR_PROCESS__SERVICE");
}
