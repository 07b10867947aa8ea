/* The admin command `role`. It reads the store, so it neither loads the role nor needs its world to be well. */
#include "world-svc/notices.h"

#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>

enum {
    LEDGER_ENTRIES = 100,
};

/* JSON's null stands for a part that does not decode. */
static json_t *show_part(ty_admin_call *call, const ty_stored *stored, uint32_t id,
                         const ProtobufCMessageDescriptor *type)
{
    const ty_bytes *part = ty_stored_part(stored, id);
    const void *value = part ? ty_body_unpack(type, part->bytes, part->size_bytes, &call->arena) : NULL;
    json_t *shown = !part ? json_object() : value ? ty_admin_json(value) : NULL;
    return shown ? shown : json_null();
}

static json_t *show_ledger(ty_admin_call *call, ty_bytes packed)
{
    const Storage__Ledger *ledger =
        ty_body_unpack(&storage__ledger__descriptor, packed.bytes, packed.size_bytes, &call->arena);
    if (!ledger)
        return json_null();
    json_t *latest = json_array();
    for (size_t i = ledger->n_entries - TY_MIN(ledger->n_entries, LEDGER_ENTRIES); i < ledger->n_entries; i++)
        json_array_append_new(latest, ty_admin_json(&ledger->entries[i]->base));
    return latest;
}

static json_t *show_record(ty_admin_call *call, const ty_stored *stored)
{
    const ty_actor *actor = call->loop->data;
    json_t *modules = json_object();
    TY_EACH(entry, actor->registry->kinds[KIND_ROLE].states)
        if (entry->state->saved)
            json_object_set_new(modules, entry->module->name,
                                show_part(call, stored, entry->module->id, entry->state->saved));
    json_t *all = json_object();
    json_object_set_new(all, "role", show_part(call, stored, STORAGE__PART__VALUE, &storage__role__descriptor));
    json_object_set_new(all, "place", show_part(call, stored, STORAGE__PART__PLACE, &storage__place__descriptor));
    json_object_set_new(all, "items", show_part(call, stored, STORAGE__PART__ITEMS, &storage__items__descriptor));
    json_object_set_new(all, "uniques", show_part(call, stored, STORAGE__PART__UNIQUES, &storage__uniques__descriptor));
    json_object_set_new(all, "parcels", show_part(call, stored, STORAGE__PART__PARCELS, &storage__parcels__descriptor));
    json_object_set_new(all, "modules", modules);
    json_object_set_new(all, "ledger", show_ledger(call, stored->ledger));
    return all;
}

static void on_read(const ty_stored *stored, const ty_error *error, void *data)
{
    ty_admin_call *call = data;
    if (error)
        call->error = *error;
    else if (!stored->version.stamp)
        ty_fail(&call->error, TY_NOT_FOUND, "there is no such role");
    else
        call->json = show_record(call, stored);
    ty_admin_finish(call, call->json ? TY_OK : call->error.status);
}

static ty_status show_role(ty_admin_call *call, const void *request, void *reply)
{
    (void)reply;
    const char *key = ty_arena_format(&call->arena, "role:%" PRIu64, ((const Admin__Role *)request)->role);
    ty_store_read(((ty_actor *)call->loop->data)->store, key, true, on_read, call);
    return TY_PENDING;
}

TY_ADMIN_COMMAND(show_role, .name = "role", .summary = "show a role's items, modules' state and ledger, as last saved",
                 .request = &admin__role__descriptor);
