#include "base/slots.h"

#include "base/error.h"
#include "base/memory.h"

void ty_slots_release(ty_slots *table)
{
    free(table->slots);
    *table = (ty_slots){.tag = table->tag};
}

uint64_t ty_slots_add(ty_slots *table, void *object)
{
    uint32_t index;
    if (table->first_free) {
        index = table->first_free - 1;
        table->first_free = table->slots[index].next_free;
    } else {
        TY_ASSERT(table->used < TY_SLOTS_MAX);
        if (table->used == table->capacity) {
            table->capacity = TY_MAX(64, table->capacity * 2);
            table->slots = ty_heap_resize(table->slots, table->capacity, sizeof *table->slots);
        }
        index = table->used++;
        table->slots[index].generation = 1;
    }
    table->slots[index].object = object;
    table->count++;
    return (uint64_t)table->slots[index].generation << 32 | (uint64_t)table->tag << 24 | index;
}

void ty_slots_remove(ty_slots *table, uint64_t handle)
{
    TY_ASSERT(ty_slots_find(table, handle));
    ty_slot *slot = &table->slots[ty_handle_index(handle)];
    slot->object = NULL;
    table->count--;
    if (++slot->generation == 0)
        return; /* retired: a generation that came round again would revive old handles */
    slot->next_free = table->first_free;
    table->first_free = ty_handle_index(handle) + 1;
}
