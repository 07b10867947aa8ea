#include "tools/ledger/estate.h"

#include "wire/body.h"

static const void *unpack_part(const ty_stored *stored, uint32_t id, const ProtobufCMessageDescriptor *type,
                               ty_arena *arena)
{
    const ty_bytes *part = ty_stored_part(stored, id);
    return ty_body_unpack(type, part ? part->bytes : NULL, part ? part->size_bytes : 0, arena);
}

static bool are_sound(const Storage__Parcels *parcels)
{
    for (size_t i = 0; i < parcels->n_parcels; i++)
        if (!parcels->parcels[i] || parcels->parcels[i]->n_items != parcels->parcels[i]->n_counts)
            return false;
    return true;
}

ty_status ty_estate_read(const ty_stored *stored, ty_arena *arena, ty_estate *estate, ty_error *error)
{
    *estate = (ty_estate){unpack_part(stored, STORAGE__PART__ITEMS, &storage__items__descriptor, arena),
                          unpack_part(stored, STORAGE__PART__UNIQUES, &storage__uniques__descriptor, arena),
                          unpack_part(stored, STORAGE__PART__PARCELS, &storage__parcels__descriptor, arena),
                          STORAGE__PARCELS__INIT};
    estate->inbox.n_parcels = stored->parcel_count;
    estate->inbox.parcels = ty_arena_zeroed(arena, stored->parcel_count, sizeof(Storage__Parcel *));
    for (size_t i = 0; i < stored->parcel_count; i++)
        estate->inbox.parcels[i] = ty_body_unpack(&storage__parcel__descriptor, stored->parcels[i].bytes,
                                                  stored->parcels[i].size_bytes, arena);
    if (!estate->items || !estate->uniques)
        return ty_fail(error, TY_DATA_LOSS, "its items do not decode");
    if (estate->items->n_items != estate->items->n_counts)
        return ty_fail(error, TY_DATA_LOSS, "it has %zu items and %zu counts", estate->items->n_items,
                       estate->items->n_counts);
    if (!estate->parcels || !are_sound(estate->parcels) || !are_sound(&estate->inbox))
        return ty_fail(error, TY_DATA_LOSS, "its parcels do not decode");
    return TY_OK;
}
