/* Generation handles: a name for an object that finds nothing once the object is gone, and is never 0.
 *
 *   | generation: 32 bits | tag: 8 bits | index: 24 bits |
 *
 * The tag tells one table's handles from another's; it is the number of the thread that owns the table. */
#ifndef TY_BASE_SLOTS_H
#define TY_BASE_SLOTS_H

#include <stddef.h>
#include <stdint.h>

enum {
    TY_SLOTS_MAX = 1 << 24,
};

typedef struct ty_slot {
    void *object; /* NULL while free */
    uint32_t generation, next_free;
} ty_slot;

/* Zeroed, it is empty. To visit every object, walk `slots` up to `used`. */
typedef struct ty_slots {
    ty_slot *slots;
    uint32_t used, capacity, count;
    uint32_t first_free; /* an index plus 1, or 0 */
    uint8_t tag;
} ty_slots;

void ty_slots_release(ty_slots *table);
uint64_t ty_slots_add(ty_slots *table, void *object);
void ty_slots_remove(ty_slots *table, uint64_t handle);

static inline uint32_t ty_handle_index(uint64_t handle)
{
    return (uint32_t)handle & (TY_SLOTS_MAX - 1);
}

static inline uint8_t ty_handle_tag(uint64_t handle)
{
    return (uint8_t)(handle >> 24);
}

static inline void *ty_slots_find(const ty_slots *table, uint64_t handle)
{
    uint32_t index = ty_handle_index(handle);
    if (index >= table->used || ty_handle_tag(handle) != table->tag || table->slots[index].generation != handle >> 32)
        return NULL;
    return table->slots[index].object;
}

#endif
