/* Adds a module to a service's list in the text of a settings file, and changes no other byte of it. */
#ifndef TY_TOOLS_NEW_ENLIST_H
#define TY_TOOLS_NEW_ENLIST_H

#include "base/arena.h"

#include <stdbool.h>

/* Whether it is `world` or `login`. Any other is looked for by its `name` under `services`. */
bool ty_service_is_stock(const char *service);

/* These take YAML that the settings' reader has accepted, which bounds its size and depth. */

bool ty_yaml_has_service(const char *yaml, const char *service);
bool ty_yaml_lists(const char *yaml, const char *service, const char *module);

/* The new text, or NULL if the service's `modules` is not a list that it can be sure of extending. */
const char *ty_yaml_enlist(const char *yaml, const char *service, const char *module, ty_arena *arena);

#endif
