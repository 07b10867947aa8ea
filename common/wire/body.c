#include "wire/body.h"

#include "base/memory.h"
#include "session.pb-c.h"
#include "wire/flat.h"
#include "wire/json.h"
#include "wire/screen.h"
#include "wire/text.h"
#include "wire/varint.h"

/* What a decoded body may take. Two bytes can stand for a struct of any size, but honest bodies stay well below this.
 */
enum {
    MEMORY_FLOOR_BYTES = 1 << 20,
    MEMORY_PER_BYTE = 32,
};

enum {
    SHORT_BYTES = 120,      /* the room that a flat message is sure to be offered. Its length takes one byte */
    FIELD_START_BYTES = 15, /* a key and a length */
};

typedef struct allowance {
    ty_arena *arena;
    size_t left_bytes;
} allowance;

static void *allocate(void *data, size_t size_bytes)
{
    allowance *memory = data;
    if (size_bytes >= memory->left_bytes) {
        memory->left_bytes = 0;
        return NULL;
    }
    size_t before = memory->arena->used_bytes;
    void *piece = ty_arena_alloc(memory->arena, size_bytes);
    size_t taken = memory->arena->used_bytes - before;
    memory->left_bytes -= TY_MIN(taken, memory->left_bytes);
    return piece;
}

static void leave_to_arena(void *data, void *piece)
{
    (void)data;
    (void)piece;
}

static void *unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes, allowance *memory)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = leave_to_arena, .allocator_data = memory};
    return protobuf_c_message_unpack(type, &allocator, size_bytes, bytes);
}

static size_t memory_limit(const ty_message *message)
{
    return MEMORY_FLOOR_BYTES + (size_t)message->size_bytes * MEMORY_PER_BYTE;
}

static void *decode_binary(const ProtobufCMessageDescriptor *type, const ty_message *message, unsigned max_nesting,
                           ty_arena *arena, ty_error *error)
{
    void *body = ty_flat_unpack(type, message->body, message->size_bytes, arena);
    if (body)
        return body;
    if (ty_screen_message(type, message->body, message->size_bytes, max_nesting, arena, error) != TY_OK)
        return NULL;
    allowance memory = {arena, memory_limit(message)};
    body = unpack(type, message->body, message->size_bytes, &memory);
    if (!body && !memory.left_bytes)
        ty_fail(error, TY_INVALID_ARGUMENT, "takes more than %zu bytes of memory once decoded", memory_limit(message));
    else if (!body)
        ty_fail(error, TY_INVALID_ARGUMENT, "a packed list is malformed, or a required field is missing");
    return body;
}

static void *decode_json(const ProtobufCMessageDescriptor *type, const ty_message *message, unsigned max_nesting,
                         ty_arena *arena, ty_error *error)
{
    ty_binder binder = {.arena = arena, .limit_bytes = memory_limit(message), .skip_unknown = true};
    if (!message->size_bytes)
        return ty_binder_bind(&binder, type, &(ty_value){.kind = TY_VALUE_NULL}, error);
    return ty_json_read(&binder, type, (const char *)message->body, message->size_bytes, max_nesting, error);
}

void *ty_body_create(const ProtobufCMessageDescriptor *type, ty_arena *arena)
{
    void *body = ty_arena_alloc(arena, type->sizeof_message);
    type->message_init(body);
    return body;
}

void *ty_body_decode(const ProtobufCMessageDescriptor *type, const ty_message *message, unsigned max_nesting,
                     ty_arena *arena, ty_error *error)
{
    void *body = message->flags & TY_FLAG_JSON ? decode_json(type, message, max_nesting, arena, error)
                                               : decode_binary(type, message, max_nesting, arena, error);
    if (!body)
        ty_fail(error, TY_INVALID_ARGUMENT, "%s: %s", type->name, error->message);
    return body;
}

void *ty_body_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes, ty_arena *arena)
{
    void *body = ty_flat_unpack(type, bytes, size_bytes, arena);
    return body ? body : unpack(type, bytes, size_bytes, &(allowance){arena, SIZE_MAX});
}

void ty_body_pack(ty_buf *out, const ProtobufCMessage *body)
{
    uint8_t *room = ty_buf_reserve(out, SHORT_BYTES);
    size_t size = ty_flat_pack(body, room, SHORT_BYTES);
    if (size != SIZE_MAX)
        ty_buf_extend(out, size);
    else
        protobuf_c_message_pack(body, ty_buf_extend(out, protobuf_c_message_get_packed_size(body)));
}

void ty_body_pack_field(ty_buf *out, uint32_t id, const ProtobufCMessage *body)
{
    uint8_t *start = ty_buf_reserve(out, FIELD_START_BYTES + SHORT_BYTES);
    uint8_t *length = ty_varint_write(start, (uint64_t)id << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    size_t size = ty_flat_pack(body, length + 1, SHORT_BYTES);
    if (size != SIZE_MAX) {
        *length = (uint8_t)size;
        ty_buf_extend(out, (size_t)(length + 1 - start) + size);
        return;
    }
    size = protobuf_c_message_get_packed_size(body);
    ty_buf_extend(out, (size_t)(ty_varint_write(length, size) - start));
    protobuf_c_message_pack(body, ty_buf_extend(out, size));
}

ty_status ty_body_encode(ty_buf *out, const ProtobufCMessage *body, bool json, ty_error *error)
{
    if (json)
        return ty_json_write(out, body, error);
    ty_body_pack(out, body);
    return TY_OK;
}

void ty_body_encode_error(ty_buf *out, ty_status status, const char *text, bool json)
{
    ty_arena scratch = {0};
    Session__Error body = SESSION__ERROR__INIT;
    body.code = (Session__Code)status;
    body.message = ty_arena_copy(&scratch, text, strlen(text));
    ty_text_mend(body.message);
    ty_error error;
    TY_ASSERT(ty_body_encode(out, &body.base, json, &error) == TY_OK);
    ty_arena_release(&scratch);
}

static bool is_listed(const ty_buf *list, const void *pointer)
{
    for (size_t at = 0; at < ty_buf_size(list); at += sizeof pointer)
        if (memcmp(ty_buf_bytes(list) + at, &pointer, sizeof pointer) == 0)
            return true;
    return false;
}

/* `visited` ends the walk through a type that holds itself. */
static bool has_names(const ProtobufCMessageDescriptor *type, ty_buf *visited)
{
    const void *address = type;
    if (is_listed(visited, address))
        return true;
    ty_buf_append(visited, &address, sizeof address);
    bool named = type->name;
    for (unsigned i = 0; named && i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            named = has_names(field->descriptor, visited);
        else if (field->type == PROTOBUF_C_TYPE_ENUM)
            named = ((const ProtobufCEnumDescriptor *)field->descriptor)->name;
    }
    return named;
}

ty_status ty_body_check_type(const ProtobufCMessageDescriptor *type, ty_error *error)
{
    ty_buf visited = {0};
    bool named = has_names(type, &visited);
    ty_buf_release(&visited);
    if (!named)
        return ty_fail(error, TY_INVALID_ARGUMENT,
                       "a message has no names: remove `option optimize_for = CODE_SIZE` from its .proto");
    return TY_OK;
}
