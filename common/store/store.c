#include "store/store.h"

#include <sodium.h>

ty_version ty_version_after(ty_version version)
{
    /* Each thread counts on from a random start, which spares a system call for every entity of a commit. */
    static _Thread_local uint64_t stamp;
    if (!stamp)
        randombytes_buf(&stamp, sizeof stamp);
    stamp += stamp == UINT64_MAX ? 2 : 1;
    return (ty_version){version.epoch, stamp};
}

const ty_bytes *ty_stored_part(const ty_stored *stored, uint32_t id)
{
    for (size_t i = 0; i < stored->part_count; i++)
        if (stored->parts[i].id == id)
            return &stored->parts[i].value;
    return NULL;
}

const char *ty_write_result_text(ty_write_result result)
{
    switch (result) {
    case TY_WRITE_DONE:
        return "it is written";
    case TY_WRITE_STALE:
        return "another owner has written it";
    case TY_WRITE_GUARD_STALE:
        return "another owner has its zone";
    default:
        return "its key holds something that is not a record";
    }
}
