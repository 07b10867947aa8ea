/* The settings of a process: proto/settings.proto, filled from a YAML file and then from the environment. */
#ifndef TY_SETTINGS_SETTINGS_H
#define TY_SETTINGS_SETTINGS_H

#include "base/error.h"
#include "settings.pb-c.h"

typedef struct ty_settings ty_settings;

/* Reads `path` (NULL: no file), lays the TYR_SECTION__KEY entries of `environment` over it, and checks every value of
 * Tyr's own. An error names the file and line, or the variable. NULL on failure. */
ty_settings *ty_settings_create(const char *path, char *const *environment, ty_error *error);
void ty_settings_destroy(ty_settings *settings);

/* Every section is there, with defaults for what was not given. A path from the file, and the default of
 * `cluster.secret_file`, is relative to the file's folder, and has been made to work from the current one. */
const Settings__Settings *ty_settings_values(const ty_settings *settings);

/* The URL of the store. */
static inline const char *ty_settings_store(const Settings__Settings *values)
{
    return *values->cluster->store ? values->cluster->store : values->cluster->redis;
}

/* Its index in `services`, or their count. */
size_t ty_settings_find_service(const Settings__Settings *values, const char *name);

/* Binds the section `modules.NAME` to a module's own type, which lives as long as `settings`. An absent section gives
 * the defaults. NULL on failure. With no `type`, fails if the section has any key, and otherwise returns `settings`.
 * It changes `settings`, so no other thread may be in it or in ty_settings_refuse. */
const void *ty_settings_bind_module(ty_settings *settings, const char *name, const ProtobufCMessageDescriptor *type,
                                    ty_error *error);

/* Refuses the value at `key`, such as "world.modules.2" or "modules.bag.start.0.count": fills `error` with where it,
 * or else the nearest key above it, was given, then the key and `problem`. Returns TY_INVALID_ARGUMENT. */
ty_status ty_settings_refuse(const ty_settings *settings, const char *key, const char *problem, ty_error *error);

#endif
