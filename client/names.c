#include "client/names.h"

#include "base/memory.h"

#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const ty_client_name *)a)->name, ((const ty_client_name *)b)->name);
}

static int compare_opcodes(const void *a, const void *b)
{
    return ((const ty_client_name *)a)->opcode - ((const ty_client_name *)b)->opcode;
}

/* Sorts the first `count` entries of `by_name` into both orders. */
static void sort(ty_client_names *names, size_t count)
{
    names->count = count;
    memcpy(names->by_opcode, names->by_name, count * sizeof(ty_client_name));
    qsort(names->by_name, count, sizeof(ty_client_name), compare_names);
    qsort(names->by_opcode, count, sizeof(ty_client_name), compare_opcodes);
}

void ty_client_names_learn(ty_client_names *names, const Session__Welcome *welcome)
{
    size_t room = names->count + welcome->n_opcodes, count = 0;
    ty_client_names merged = {.by_name = ty_heap_zeroed(room, sizeof(ty_client_name)),
                              .by_opcode = ty_heap_zeroed(room, sizeof(ty_client_name))};
    for (size_t i = 0; i < welcome->n_opcodes; i++) {
        const Session__Welcome__OpcodesEntry *listed = welcome->opcodes[i];
        if (listed->value >= 1 && listed->value <= UINT16_MAX)
            merged.by_name[count++] = (ty_client_name){ty_heap_text(listed->key), (uint16_t)listed->value};
    }
    sort(&merged, count);
    for (size_t i = 0; i < names->count; i++) {
        const ty_client_name *old = &names->by_name[i];
        if (!ty_client_names_opcode(&merged, old->name) && !ty_client_names_name(&merged, old->opcode))
            merged.by_name[count++] = (ty_client_name){ty_heap_text(old->name), old->opcode};
    }
    sort(&merged, count);
    ty_client_names_release(names);
    *names = merged;
}

void ty_client_names_release(ty_client_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->by_name[i].name);
    free(names->by_name);
    free(names->by_opcode);
    *names = (ty_client_names){0};
}

uint16_t ty_client_names_opcode(const ty_client_names *names, const char *name)
{
    ty_client_name key = {.name = (char *)name};
    const ty_client_name *found =
        names->count ? bsearch(&key, names->by_name, names->count, sizeof key, compare_names) : NULL;
    return found ? found->opcode : 0;
}

const char *ty_client_names_name(const ty_client_names *names, uint16_t opcode)
{
    ty_client_name key = {.opcode = opcode};
    const ty_client_name *found =
        names->count ? bsearch(&key, names->by_opcode, names->count, sizeof key, compare_opcodes) : NULL;
    return found ? found->name : NULL;
}
