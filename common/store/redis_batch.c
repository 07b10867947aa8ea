#include "store/redis_batch.h"

#include "wire/endian.h"

/* A script blocks Redis while it runs, so a large commit goes as several. They share one sync all the same. */
enum {
    SLICE_WRITES = 500,
    SLICE_BYTES = 4 << 20,
    WRITE_VALUES = 10, /* PARTS in commit.lua */
    POST_VALUES = 4,   /* POSTINGS there */
};

enum {
    PACKED_FALSE = 0xC2,
    PACKED_NUMBER = 0xCE,
    PACKED_STRING = 0xDB,
    PACKED_ARRAY = 0xDD,
    PACKED_HEAD_BYTES = 5,
};

static void write_head(uint8_t *at, uint8_t type, size_t number)
{
    *at = type;
    ty_be32_write(at + 1, (uint32_t)number);
}

static void add_false(ty_buf *out)
{
    *ty_buf_extend(out, 1) = PACKED_FALSE;
}

static void add_number(ty_buf *out, size_t number)
{
    write_head(ty_buf_extend(out, PACKED_HEAD_BYTES), PACKED_NUMBER, number);
}

static void add_bytes(ty_buf *out, ty_bytes value)
{
    write_head(ty_buf_extend(out, PACKED_HEAD_BYTES), PACKED_STRING, value.size_bytes);
    ty_buf_append(out, value.bytes, value.size_bytes);
}

static void add_bytes_if(ty_buf *out, bool present, ty_bytes value)
{
    if (present)
        add_bytes(out, value);
    else
        add_false(out);
}

static ty_bytes bytes_of(const char *text)
{
    return (ty_bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

/* Up to three numbers as text, with colons between: Lua's own have 53 bits, and are slow to print. */
static void add_digits_if(ty_buf *out, bool present, const uint64_t *numbers, size_t count)
{
    char text[64], *end = text + sizeof text, *start = end;
    while (present && count--) {
        start -= ty_digits_write_before(numbers[count], start);
        if (count)
            *--start = ':';
    }
    add_bytes_if(out, present, (ty_bytes){(const uint8_t *)start, (size_t)(end - start)});
}

static void add_version(ty_buf *out, ty_version version)
{
    add_digits_if(out, version.stamp, (uint64_t[]){TY_STORE_FORMAT, version.epoch, version.stamp}, 3);
}

static void add_post(ty_buf *out, const ty_write *write)
{
    const ty_waking *waking = write->waking ? write->waking : &(const ty_waking){0};
    if (write->waking || !write->next.stamp)
        add_number(out, waking->taken);
    else
        add_false(out);
    add_number(out, (write->next.stamp || !write->expected.stamp) && waking->is_full);
    add_digits_if(out, write->next.stamp && waking->at_ms, &waking->at_ms, 1);
    add_bytes_if(out, waking->taken && waking->last_starts.size_bytes, waking->last_starts);
    for (size_t i = 0; i < write->posting_count; i++) {
        add_bytes(out, bytes_of(write->postings[i].to));
        add_bytes(out, write->postings[i].parcel);
    }
}

/* Returns how many values it has added. */
static size_t add_write(ty_buf *out, const ty_write *write)
{
    bool has_post = write->waking || write->posting_count || !write->next.stamp;
    size_t post_at = WRITE_VALUES + 2 * write->part_count;
    size_t count = post_at + (has_post ? POST_VALUES + 2 * write->posting_count : 0);
    add_number(out, count);
    add_number(out, post_at);
    add_number(out, write->joins_previous);
    add_bytes(out, bytes_of(write->key));
    add_version(out, write->expected);
    add_version(out, write->next);
    add_bytes_if(out, write->guard_key, bytes_of(write->guard_key));
    add_digits_if(out, write->guard_key, &write->guard_epoch, 1);
    add_bytes_if(out, write->ledger.size_bytes, write->ledger);
    add_bytes_if(out, write->carries, write->carried);
    for (size_t i = 0; i < write->part_count; i++) {
        add_digits_if(out, true, &(uint64_t){write->parts[i].id}, 1);
        add_bytes(out, write->parts[i].value);
    }
    if (has_post)
        add_post(out, write);
    return count;
}

size_t ty_redis_batch_add(ty_args *args, const ty_write *writes, size_t count)
{
    ty_buf packed = {0};
    ty_buf_extend(&packed, PACKED_HEAD_BYTES);
    size_t at = 0, values = 0;
    do
        values += add_write(&packed, &writes[at++]);
    while (at < count && (writes[at].joins_previous || (at < SLICE_WRITES && ty_buf_size(&packed) < SLICE_BYTES)));
    write_head(ty_buf_bytes(&packed), PACKED_ARRAY, values);
    ty_args_bytes(args, ty_buf_bytes(&packed), ty_buf_size(&packed));
    ty_buf_release(&packed);
    return at;
}
