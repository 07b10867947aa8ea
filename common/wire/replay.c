#include "wire/replay.h"

#include "base/error.h"
#include "base/memory.h"
#include "wire/packed.h"

enum {
    SMALLEST_CHUNK_BYTES = 256, /* what an idle player costs */
    LARGEST_CHUNK_BYTES = 8192, /* unless one message needs more */
};

/* The newest chunk is still growing: its `used_bytes` and `end` follow from the replay's own fields. */
typedef struct ty_replay_chunk {
    struct ty_replay_chunk *newer;
    size_t block_bytes, used_bytes;
    uint32_t end; /* the count after its last message */
    uint8_t bytes[];
} chunk;

static size_t used_bytes(const ty_replay *replay, const chunk *of)
{
    return of == replay->newest ? (size_t)(replay->next - of->bytes) : of->used_bytes;
}

static uint32_t end_of(const ty_replay *replay, const chunk *of)
{
    return of == replay->newest ? replay->sent : of->end;
}

static void forget_oldest(ty_replay *replay)
{
    chunk *oldest = replay->oldest;
    replay->first = end_of(replay, oldest);
    replay->kept_bytes -= used_bytes(replay, oldest);
    replay->oldest = oldest->newer;
    if (!replay->oldest)
        *replay = (ty_replay){.first = replay->sent, .sent = replay->sent};
    ty_block_release(oldest, oldest->block_bytes);
}

void ty_replay_release(ty_replay *replay)
{
    while (replay->oldest)
        forget_oldest(replay);
    *replay = (ty_replay){0};
}

static void add_chunk(ty_replay *replay, size_t needed_bytes, size_t limit_bytes)
{
    while (replay->oldest && replay->kept_bytes - used_bytes(replay, replay->oldest) + needed_bytes >= limit_bytes)
        forget_oldest(replay);
    size_t size = TY_MAX(SMALLEST_CHUNK_BYTES, TY_MIN(replay->kept_bytes, LARGEST_CHUNK_BYTES));
    size = TY_MAX(size, sizeof(chunk) + needed_bytes);
    chunk *added = ty_block_acquire(&size);
    *added = (chunk){.block_bytes = size};
    if (replay->newest) {
        replay->newest->used_bytes = used_bytes(replay, replay->newest);
        replay->newest->end = replay->sent;
        replay->newest->newer = added;
    } else {
        replay->oldest = added;
    }
    replay->newest = added;
    replay->next = added->bytes;
    replay->free_bytes = (uint32_t)(size - sizeof(chunk));
}

void ty_replay_append(ty_replay *replay, const ty_message *message, size_t limit_bytes)
{
    size_t size = ty_packed_size(message);
    if (size > replay->free_bytes)
        add_chunk(replay, size, limit_bytes);
    ty_packed_write(replay->next, message);
    replay->next += size;
    replay->free_bytes -= (uint32_t)size;
    replay->kept_bytes += size;
    replay->sent++;
}

bool ty_replay_reaches(const ty_replay *replay, uint32_t received)
{
    return received - replay->first <= replay->sent - replay->first;
}

void ty_replay_acknowledge(ty_replay *replay, uint32_t received)
{
    if (!ty_replay_reaches(replay, received))
        return;
    while (replay->oldest && end_of(replay, replay->oldest) - replay->first <= received - replay->first)
        forget_oldest(replay);
}

void ty_replay_copy(const ty_replay *replay, uint32_t received, ty_buf *out)
{
    TY_ASSERT(ty_replay_reaches(replay, received));
    uint32_t skipped = received - replay->first;
    for (const chunk *from = replay->oldest; from; from = from->newer) {
        size_t size = used_bytes(replay, from), offset = 0;
        ty_message message;
        while (skipped && ty_packed_next(from->bytes, size, &offset, &message))
            skipped--;
        ty_buf_append(out, from->bytes + offset, size - offset);
    }
}
