/* The loaded modules of a process, and all that they declare. It does not change once it is loaded. */
#ifndef TY_RUNTIME_REGISTRY_H
#define TY_RUNTIME_REGISTRY_H

#include "base/arena.h"
#include "link.pb-c.h"
#include "runtime/libraries.h"

#include <tyr/module.h>
#include <tyr/parcel.h>
#include <tyr/schedule.h>

/* One thing that a module declares, with that module. */
typedef struct ty_entry {
    const ty_module *module;
    union {
        const void *any;
        const ty_handler *handler;
        const ty_push_type *push;
        const ty_state *state;
        const ty_listener *listener;
        const ty_arrival *arrival;
        const ty_schedule *schedule;
        const ty_offer *offer;
        const ty_component *component;
    };
} ty_entry;

/* In the order of the YAML's list. */
typedef struct ty_entries {
    ty_entry *at;
    size_t count;
} ty_entries;

#define TY_EACH(entry, entries) \
    for (const ty_entry *(entry) = (entries).at; (entry) && (entry) < (entries).at + (entries).count; (entry)++)

#define TY_EACH_ITEM(item, list) for (ty_list item = (list); (item) && *(item); (item)++)

/* A kind of persistent entity. */
typedef struct ty_kind {
    const char *name;
    const struct ty_kind_ops *ops; /* NULL for a game's own */
    ty_entries states;
} ty_kind;

typedef struct ty_registry {
    /* Set by the service before loading. Its first kind is the default, and the one that clients play; with none, it
     * keeps no sessions. The modules' own kinds are added behind. */
    const char *service;
    const char *section; /* of the YAML, with its list of modules. Only for the loading */
    ty_kind *kinds;
    size_t kind_count;
    ty_list built_in;            /* the service's own modules, which come before the YAML's */
    const ty_libraries *running; /* those that it may share, or NULL */

    ty_libraries libraries;
    ty_arena arena;
    char **kind_names;
    bool has_roles;
    ty_entries modules; /* `any` is the module's settings */
    ty_entries handlers, callees, pushes, listeners, offers, components;
    ty_entries arrivals, schedules;
    uint16_t *handler_by_opcode; /* an index plus 1 */
    Link__Opcode **opcodes;
    const ty_module **opcode_owners;
    size_t opcode_count;
} ty_registry;

/* Loads the modules that the service's settings list. An error names the place in the YAML. */
ty_status ty_registry_load(ty_registry *registry, ty_settings *settings, char *const *names, size_t count,
                           ty_error *error);

/* Frees what it does not share with `kept`. */
void ty_registry_release(ty_registry *registry, const ty_registry *kept);

/* Each gives NULL if there is none. */
const ty_entry *ty_registry_push(const ty_registry *registry, const ProtobufCMessageDescriptor *message);
const ty_entry *ty_registry_component(const ty_registry *registry, const char *name);
ty_kind *ty_registry_kind(const ty_registry *registry, const char *name);
const ty_entry *ty_registry_callee(const ty_registry *registry, const ty_kind *kind, const char *request);

bool ty_registry_is_kind_name(const char *name);

static inline const ty_entry *ty_registry_handler(const ty_registry *registry, uint16_t opcode)
{
    uint16_t index = registry->handler_by_opcode[opcode];
    return index ? &registry->handlers.at[index - 1] : NULL;
}

#endif
