#include "tests/harness/harness.h"

#include "storage.pb-c.h"
#include "wire/body.h"

#include <inttypes.h>

static ty_stored look(ty_ref entity, const char *function)
{
    test_require_inside(function);
    return memory_store_look(ty_arena_format(&test_memory, "%s:%" PRIu64, entity.kind, entity.id));
}

static const void *unpack(const ProtobufCMessageDescriptor *type, const ty_bytes *part)
{
    return part ? ty_body_unpack(type, part->bytes, part->size_bytes, &test_memory) : NULL;
}

const void *ty_test_saved_of(ty_ref entity, const ProtobufCMessageDescriptor *type)
{
    ty_stored stored = look(entity, "ty_test_saved");
    for (const service *each = services; each; each = each->next) {
        const ty_kind *kind = ty_registry_kind(each->actor->registry, entity.kind);
        for (size_t i = 0; kind && i < kind->states.count; i++) {
            const ty_entry *entry = &kind->states.at[i];
            if (entry->state->saved && strcmp(entry->state->saved->name, type->name) == 0)
                return unpack(type, ty_stored_part(&stored, entry->module->id));
        }
    }
    test_abort("no module that the settings list saves %s on a %s", type->name, entity.kind);
}

uint64_t ty_test_items(ty_ref entity, uint32_t item)
{
    ty_stored stored = look(entity, "ty_test_items");
    const Storage__Items *held = unpack(&storage__items__descriptor, ty_stored_part(&stored, STORAGE__PART__ITEMS));
    for (size_t i = 0; held && i < held->n_items; i++)
        if (held->items[i] == item)
            return held->counts[i];
    return 0;
}

const ty_test_entry *ty_test_ledger(ty_ref entity, size_t *count)
{
    ty_stored stored = look(entity, "ty_test_ledger");
    const Storage__Ledger *ledger = unpack(&storage__ledger__descriptor, &stored.ledger);
    ty_test_entry *entries = ty_arena_zeroed(&test_memory, ledger->n_entries + 1, sizeof *entries);
    for (*count = 0; *count < ledger->n_entries; ++*count) {
        const Storage__Entry *its = ledger->entries[*count];
        entries[*count] =
            (ty_test_entry){its->item, its->amount, its->balance, its->unique, its->reason, its->counterpart};
    }
    return entries;
}
