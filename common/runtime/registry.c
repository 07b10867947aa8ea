#include "runtime/registry.h"

#include "base/memory.h"
#include "storage.pb-c.h"
#include "wire/body.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_STOCK_MODULE = 256,
    FIRST_GAME_MODULE = 1024,
    KIND_NAME_BYTES = 18, /* so that any key fits TY_KEY_BYTES */
};

/* The room doubles whenever the count reaches a power of two. */
static void add(ty_registry *registry, ty_entries *entries, const ty_module *module, const void *item)
{
    size_t count = entries->count;
    if (!(count & (count - 1))) {
        ty_entry *larger = ty_arena_alloc(&registry->arena, TY_MAX(1, 2 * count) * sizeof *larger);
        entries->at = count ? memcpy(larger, entries->at, count * sizeof *larger) : larger;
    }
    entries->at[entries->count++] = (ty_entry){.module = module, .any = item};
}

const ty_entry *ty_registry_push(const ty_registry *registry, const ProtobufCMessageDescriptor *message)
{
    TY_EACH(entry, registry->pushes)
        if (entry->push->message == message)
            return entry;
    return NULL;
}

const ty_entry *ty_registry_component(const ty_registry *registry, const char *name)
{
    TY_EACH(entry, registry->components)
        if (strcmp(entry->component->name, name) == 0)
            return entry;
    return NULL;
}

ty_kind *ty_registry_kind(const ty_registry *registry, const char *name)
{
    for (size_t i = 0; i < registry->kind_count; i++)
        if (strcmp(registry->kinds[i].name, name) == 0)
            return &registry->kinds[i];
    return NULL;
}

const ty_entry *ty_registry_callee(const ty_registry *registry, const ty_kind *kind, const char *request)
{
    TY_EACH(entry, registry->callees)
        if (strcmp(entry->handler->request->name, request) == 0 && strcmp(entry->handler->kind, kind->name) == 0)
            return entry;
    return NULL;
}

bool ty_registry_is_kind_name(const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return size && size <= KIND_NAME_BYTES && !name[size] && strcmp(name, "login") != 0;
}

static ty_status check_names(const ProtobufCMessageDescriptor *message, ty_error *error)
{
    return message ? ty_body_check_type(message, error) : TY_OK;
}

static ty_status claim_opcode(ty_registry *registry, const ty_module *module, Link__Opcode claim,
                              const ProtobufCMessageDescriptor *message, ty_error *error)
{
    TY_TRY(check_names(message, error));
    uint32_t first = module->id < FIRST_STOCK_MODULE ? TY_FIRST_MODULE_OPCODE : TY_FIRST_GAME_OPCODE;
    if (claim.opcode < first)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s has opcode %u, and those below %u belong to Tyr", message->name,
                       claim.opcode, first);
    for (size_t i = 0; i < registry->opcode_count; i++) {
        const Link__Opcode *other = registry->opcodes[i];
        const char *owner = registry->opcode_owners[i]->name;
        if (other->opcode == claim.opcode)
            return ty_fail(error, TY_ALREADY_EXISTS, "opcode %u belongs to both %s in module %s and %s in module %s",
                           claim.opcode, other->name, owner, message->name, module->name);
        if (strcmp(other->name, message->name) == 0)
            return ty_fail(error, TY_ALREADY_EXISTS, "%s has both opcode %u in module %s and opcode %u in module %s",
                           other->name, other->opcode, owner, claim.opcode, module->name);
    }
    size_t at = registry->opcode_count++;
    registry->opcodes = ty_heap_resize(registry->opcodes, at + 1, sizeof(Link__Opcode *));
    registry->opcode_owners = ty_heap_resize(registry->opcode_owners, at + 1, sizeof(ty_module *));
    claim.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&link__opcode__descriptor);
    claim.name = (char *)message->name;
    registry->opcodes[at] = ty_arena_copy(&registry->arena, &claim, sizeof claim);
    registry->opcode_owners[at] = module;
    return TY_OK;
}

static ty_status add_handler(ty_registry *registry, const ty_module *module, const ty_handler *handler, ty_error *error)
{
    bool in_world = registry->has_roles;
    Link__Opcode__Access access = in_world                ? LINK__OPCODE__ACCESS__IN_WORLD
                                  : handler->before_login ? LINK__OPCODE__ACCESS__PUBLIC
                                                          : LINK__OPCODE__ACCESS__LOGGED_IN;
    TY_TRY(check_names(handler->reply, error));
    TY_TRY(claim_opcode(registry, module, (Link__Opcode){.opcode = handler->opcode, .access = access}, handler->request,
                        error));
    if (in_world ? handler->before_login : handler->durable)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s is `%s`, which the %s service does not have",
                       handler->request->name, in_world ? "before_login" : "durable", registry->service);
    add(registry, &registry->handlers, module, handler);
    registry->handler_by_opcode[handler->opcode] = (uint16_t)registry->handlers.count;
    return TY_OK;
}

static ty_status add_kind(ty_registry *registry, const char *name, ty_error *error)
{
    if (!ty_registry_is_kind_name(name))
        return ty_fail(error, TY_INVALID_ARGUMENT, "the kind \"%.64s\" needs another name: up to %d of a-z, 0-9 and _",
                       name, KIND_NAME_BYTES);
    if (ty_registry_kind(registry, name) || strcmp(name, "role") == 0 || strcmp(name, "zone") == 0)
        return ty_fail(error, TY_ALREADY_EXISTS, "there is a kind \"%s\" already", name);
    registry->kinds = ty_heap_resize(registry->kinds, registry->kind_count + 1, sizeof *registry->kinds);
    registry->kinds[registry->kind_count++] = (ty_kind){.name = name};
    return TY_OK;
}

static ty_status add_callee(ty_registry *registry, const ty_module *module, const ty_handler *callee, ty_error *error)
{
    TY_TRY(check_names(callee->request, error));
    TY_TRY(check_names(callee->reply, error));
    const ty_kind *kind = callee->kind ? ty_registry_kind(registry, callee->kind) : NULL;
    if (!kind)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s is for a %s, and the %s service has none", callee->request->name,
                       callee->kind ? callee->kind : "client", registry->service);
    const ty_entry *other = ty_registry_callee(registry, kind, callee->request->name);
    if (other)
        return ty_fail(error, TY_ALREADY_EXISTS, "%s to a %s is answered by both module %s and module %s",
                       callee->request->name, kind->name, other->module->name, module->name);
    if (callee->creates && kind->ops)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s cannot create a %s", callee->request->name, kind->name);
    add(registry, &registry->callees, module, callee);
    return TY_OK;
}

static ty_status add_push(ty_registry *registry, const ty_module *module, const ty_push_type *push, ty_error *error)
{
    TY_TRY(claim_opcode(registry, module, (Link__Opcode){.opcode = push->opcode}, push->message, error));
    add(registry, &registry->pushes, module, push);
    return TY_OK;
}

static ty_status add_state(ty_registry *registry, const ty_module *module, const ty_state *state, ty_error *error)
{
    ty_kind *kind = ty_registry_kind(registry, state->kind ? state->kind : "role");
    if (!kind)
        return ty_fail(error, TY_INVALID_ARGUMENT, "it keeps state on a %s, and the %s service has none",
                       state->kind ? state->kind : "role", registry->service);
    TY_EACH(other, kind->states)
        if (other->module == module)
            return ty_fail(error, TY_INVALID_ARGUMENT, "it declares two states for a %s", kind->name);
    if (state->client && (kind != registry->kinds || !registry->has_roles))
        return ty_fail(error, TY_INVALID_ARGUMENT, "a %s has no client to view it", kind->name);
    TY_TRY(check_names(state->saved, error));
    add(registry, &kind->states, module, state);
    if (!state->client)
        return TY_OK;
    ty_push_type view = {.opcode = state->client->opcode, .message = state->client->message};
    TY_TRY(add_push(registry, module, &view, error));
    registry->pushes.at[registry->pushes.count - 1].push = ty_arena_copy(&registry->arena, &view, sizeof view);
    return TY_OK;
}

static ty_status add_offer(ty_registry *registry, const ty_module *module, const ty_offer *offer, ty_error *error)
{
    TY_EACH(other, registry->offers)
        if (strcmp(other->offer->name, offer->name) == 0)
            return ty_fail(error, TY_ALREADY_EXISTS, "the interface %s belongs to both module %s and module %s",
                           offer->name, other->module->name, module->name);
    add(registry, &registry->offers, module, offer);
    return TY_OK;
}

static ty_status add_component(ty_registry *registry, const ty_module *module, const ty_component *component,
                               ty_error *error)
{
    if (!component->name)
        return ty_fail(error, TY_INVALID_ARGUMENT, "one of its components has no name");
    const ty_entry *other = ty_registry_component(registry, component->name);
    if (other)
        return ty_fail(error, TY_ALREADY_EXISTS, "the component %s belongs to both module %s and module %s",
                       component->name, other->module->name, module->name);
    add(registry, &registry->components, module, component);
    return TY_OK;
}

static ty_status add_schedule(ty_registry *registry, const ty_module *module, const ty_schedule *schedule,
                              ty_error *error)
{
    if (!schedule->name || !schedule->fire)
        return ty_fail(error, TY_INVALID_ARGUMENT, "one of its schedules has no name, or no `fire`");
    TY_EACH(other, registry->schedules)
        if (other->module == module && strcmp(other->schedule->name, schedule->name) == 0)
            return ty_fail(error, TY_ALREADY_EXISTS, "it has two schedules named %s", schedule->name);
    add(registry, &registry->schedules, module, schedule);
    return TY_OK;
}

static ty_status add_declarations(ty_registry *registry, const ty_module *module, ty_error *error)
{
    TY_EACH_ITEM(item, module->kinds)
        TY_TRY(add_kind(registry, *item, error));
    TY_EACH_ITEM(item, module->callees)
        TY_TRY(add_callee(registry, module, *item, error));
    TY_EACH_ITEM(item, module->handlers)
        TY_TRY(add_handler(registry, module, *item, error));
    TY_EACH_ITEM(item, module->pushes)
        TY_TRY(add_push(registry, module, *item, error));
    TY_EACH_ITEM(item, module->states)
        TY_TRY(add_state(registry, module, *item, error));
    TY_EACH_ITEM(item, module->interfaces)
        TY_TRY(add_offer(registry, module, *item, error));
    TY_EACH_ITEM(item, module->components)
        TY_TRY(add_component(registry, module, *item, error));
    TY_EACH_ITEM(item, module->listeners) {
        TY_TRY(check_names(((const ty_listener *)*item)->event, error));
        add(registry, &registry->listeners, module, *item);
    }
    TY_EACH_ITEM(item, module->arrivals) {
        TY_TRY(check_names(((const ty_arrival *)*item)->note, error));
        add(registry, &registry->arrivals, module, *item);
    }
    TY_EACH_ITEM(item, module->schedules)
        TY_TRY(add_schedule(registry, module, *item, error));
    return check_names(module->settings, error);
}

static ty_status check_identity(const ty_registry *registry, const ty_module *module, const char *name, ty_error *error)
{
    if (module->version > TY_API_VERSION || module->size_bytes != sizeof *module)
        return ty_fail(error, TY_FAILED_PRECONDITION,
                       "it was built for TY_API_VERSION %u (%u bytes), and this server has version %d (%zu bytes)",
                       module->version, module->size_bytes, TY_API_VERSION, sizeof *module);
    if (!module->name || strcmp(module->name, name) != 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "it calls itself \"%s\"", module->name ? module->name : "");
    if (module->id < STORAGE__PART__FIRST_MODULE)
        return ty_fail(error, TY_INVALID_ARGUMENT, "its id is %u, and a game's ids start at %d", module->id,
                       FIRST_GAME_MODULE);
    if (module->id >= STORAGE__PART__FIRST_VERSION)
        return ty_fail(error, TY_INVALID_ARGUMENT, "its id is %u, and ids are below %d", module->id,
                       STORAGE__PART__FIRST_VERSION);
    TY_EACH(other, registry->modules) {
        if (other->module == module)
            return ty_fail(error, TY_ALREADY_EXISTS, "it is listed twice");
        if (other->module->id == module->id)
            return ty_fail(error, TY_ALREADY_EXISTS, "id %u belongs to both module %s and module %s", module->id,
                           other->module->name, module->name);
    }
    return TY_OK;
}

static ty_status configure(ty_registry *registry, ty_settings *settings, const ty_module *module, ty_error *error)
{
    const void *values = ty_settings_bind_module(settings, module->name, module->settings, error);
    if (!values)
        return error->status;
    add(registry, &registry->modules, module, values);
    ty_problem problem = {"", ""};
    if (!module->settings || !module->check_settings || module->check_settings(values, &problem))
        return TY_OK;
    char key[256];
    snprintf(key, sizeof key, "modules.%s%s%s", module->name, *problem.key ? "." : "", problem.key);
    return ty_settings_refuse(settings, key, problem.text, error);
}

ty_status ty_registry_load(ty_registry *registry, ty_settings *settings, char *const *names, size_t count,
                           ty_error *error)
{
    registry->has_roles = registry->kind_count > 0;
    if (registry->has_roles)
        registry->kinds = ty_heap_copy(registry->kinds, registry->kind_count * sizeof *registry->kinds);
    registry->handler_by_opcode = ty_heap_zeroed(UINT16_MAX + 1, sizeof *registry->handler_by_opcode);
    TY_EACH_ITEM(module, registry->built_in) {
        TY_TRY(add_declarations(registry, *module, error));
        add(registry, &registry->modules, *module, NULL);
    }
    for (size_t i = 0; i < count; i++) {
        const ty_module *module = ty_libraries_open(&registry->libraries, registry->running,
                                                    ty_settings_values(settings)->process, names[i], error);
        if (!module || check_identity(registry, module, names[i], error) != TY_OK ||
            add_declarations(registry, module, error) != TY_OK) {
            char key[64];
            ty_error problem;
            snprintf(key, sizeof key, "%s.modules.%zu", registry->section, i);
            ty_fail(&problem, error->status, "cannot load %s: %s", names[i], error->message);
            return ty_settings_refuse(settings, key, problem.message, error);
        }
        TY_TRY(configure(registry, settings, module, error));
    }
    registry->kind_names = ty_arena_zeroed(&registry->arena, registry->kind_count + 1, sizeof(char *));
    for (size_t i = 0; i < registry->kind_count; i++)
        registry->kind_names[i] = (char *)registry->kinds[i].name;
    return TY_OK;
}

void ty_registry_release(ty_registry *registry, const ty_registry *kept)
{
    ty_libraries_release(&registry->libraries, &kept->libraries);
    free(registry->kinds);
    free(registry->handler_by_opcode);
    free(registry->opcodes);
    free(registry->opcode_owners);
    ty_arena_release(&registry->arena);
}
