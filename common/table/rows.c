#include "table/rows.h"

#include "base/memory.h"
#include "wire/binder.h"
#include "wire/body.h"
#include "wire/field.h"
#include "wire/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <uthash.h>

#define BETWEEN_WORDS " \n_-"

typedef struct ty_indexed_row {
    ty_table_key key;
    size_t position;
    UT_hash_handle hh;
} ty_indexed_row;

/* Keys. */

static bool is_unsigned(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_FIXED32 ||
           field->type == PROTOBUF_C_TYPE_UINT64 || field->type == PROTOBUF_C_TYPE_FIXED64;
}

bool ty_table_key_fits(const ProtobufCFieldDescriptor *field)
{
    return field->type != PROTOBUF_C_TYPE_FLOAT && field->type != PROTOBUF_C_TYPE_DOUBLE &&
           field->type != PROTOBUF_C_TYPE_BOOL && field->type != PROTOBUF_C_TYPE_BYTES &&
           field->type != PROTOBUF_C_TYPE_MESSAGE;
}

ty_table_key ty_table_key_read(const ProtobufCFieldDescriptor *field, const void *slot)
{
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return (ty_table_key){.text = *(char *const *)slot};
    if (ty_field_size(field) == sizeof(uint64_t))
        return (ty_table_key){.number = *(const uint64_t *)slot};
    return (ty_table_key){.number = is_unsigned(field) ? *(const uint32_t *)slot : (uint64_t)(*(const int32_t *)slot)};
}

const char *ty_table_key_show(const ProtobufCFieldDescriptor *field, ty_table_key key, ty_arena *arena)
{
    if (key.text)
        return ty_arena_format(arena, "\"%.64s\"", key.text);
    return is_unsigned(field) ? ty_arena_format(arena, "%" PRIu64, key.number)
                              : ty_arena_format(arena, "%" PRId64, (int64_t)key.number);
}

static const void *key_bytes(const ty_table_key *key, unsigned *size_bytes)
{
    *size_bytes = (unsigned)(key->text ? strlen(key->text) : sizeof key->number);
    return key->text ? (const void *)key->text : &key->number;
}

static const ty_indexed_row *find_indexed(const ty_rows *rows, ty_table_key key)
{
    unsigned size_bytes;
    const void *bytes = key_bytes(&key, &size_bytes);
    ty_indexed_row *found;
    HASH_FIND(hh, rows->index, bytes, size_bytes, found);
    return found;
}

const void *ty_rows_find(const ty_rows *rows, ty_table_key key)
{
    bool same_kind = (key.text != NULL) == (rows->key->type == PROTOBUF_C_TYPE_STRING);
    const ty_indexed_row *found = same_kind ? find_indexed(rows, key) : NULL;
    return found ? rows->messages[found->position] : NULL;
}

/* Columns. */

static bool reads_as(const char *name, const char *declared)
{
    for (;; name++, declared++) {
        name += strspn(name, BETWEEN_WORDS);
        declared += strspn(declared, BETWEEN_WORDS);
        if (!*name || tolower((unsigned char)*name) != tolower((unsigned char)*declared))
            return *name == *declared;
    }
}

const ProtobufCFieldDescriptor *ty_table_column(const ProtobufCMessageDescriptor *type, const char *name)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(type, name);
    for (unsigned i = 0; !field && i < type->n_fields; i++)
        if (reads_as(name, type->fields[i].name))
            field = &type->fields[i];
    return field;
}

void ty_rows_skip(ty_rows *rows, const char *column)
{
    for (size_t i = 0; i < rows->skipped_count; i++)
        if (strcmp(rows->skipped[i], column) == 0)
            return;
    if (*column && rows->skipped_count < TY_COUNT(rows->skipped))
        rows->skipped[rows->skipped_count++] = ty_arena_copy(&rows->arena, column, strlen(column));
}

/* Rows. */

ty_status ty_rows_init(ty_rows *rows, const ty_table *table, ty_error *error)
{
    *rows = (ty_rows){.table = table};
    const ProtobufCMessageDescriptor *type = table->row;
    TY_TRY(ty_body_check_type(type, error));
    const char *key = table->key ? table->key : "id";
    rows->key = ty_field_find(type, key);
    if (!rows->key || !ty_table_key_fits(rows->key) || rows->key->label == PROTOBUF_C_LABEL_REPEATED)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s has no integer, enum or string \"%s\" to be the key", type->name,
                       key);
    rows->required = ty_arena_zeroed(&rows->arena, type->n_fields, sizeof *rows->required);
    for (unsigned i = 0; i < type->n_fields; i++)
        rows->required[i] = &type->fields[i] == rows->key || type->fields[i].label == PROTOBUF_C_LABEL_REQUIRED;
    for (ty_list name = table->required; name && *name; name++) {
        const ProtobufCFieldDescriptor *field = ty_field_find(type, *name);
        if (!field)
            return ty_fail(error, TY_INVALID_ARGUMENT, "%s has no field \"%s\" to require", type->name,
                           (const char *)*name);
        rows->required[field - type->fields] = true;
    }
    return TY_OK;
}

void ty_rows_release(ty_rows *rows)
{
    HASH_CLEAR(hh, rows->index);
    free(rows->messages);
    free(rows->numbers);
    ty_arena_release(&rows->arena);
}

ty_status ty_rows_refuse(const ty_rows *rows, size_t number, const char *column, ty_error *error, const char *format,
                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    ty_fail_va(error, TY_INVALID_ARGUMENT, format, arguments);
    va_end(arguments);
    ty_fail(error, TY_INVALID_ARGUMENT, "%s: row %zu%s%.64s: %s", rows->path, number, column ? ", column " : "",
            column ? column : "", error->message);
    ty_text_mend(error->message);
    return TY_INVALID_ARGUMENT;
}

static void append(ty_rows *rows, void *message, size_t number, ty_table_key key)
{
    bool is_full = (rows->count & (rows->count - 1)) == 0; /* the arrays double */
    if (is_full) {
        rows->messages = ty_heap_resize(rows->messages, TY_MAX(2 * rows->count, 1), sizeof *rows->messages);
        rows->numbers = ty_heap_resize(rows->numbers, TY_MAX(2 * rows->count, 1), sizeof *rows->numbers);
    }
    rows->messages[rows->count] = message;
    rows->numbers[rows->count] = number;
    ty_indexed_row *indexed = ty_arena_alloc(&rows->arena, sizeof *indexed);
    *indexed = (ty_indexed_row){.key = key, .position = rows->count++};
    unsigned size_bytes;
    const void *bytes = key_bytes(&indexed->key, &size_bytes);
    HASH_ADD_KEYPTR(hh, rows->index, bytes, size_bytes, indexed);
}

ty_status ty_rows_add(ty_rows *rows, const ty_value *row, size_t number, ty_error *error)
{
    const ProtobufCMessageDescriptor *type = rows->table->row;
    if (rows->count == TY_TABLE_MAX_ROWS)
        return ty_rows_refuse(rows, number, NULL, error, "is past the limit of %d rows", TY_TABLE_MAX_ROWS);
    for (unsigned i = 0; i < type->n_fields; i++)
        if (rows->required[i] && !ty_value_find(row, type->fields[i].name))
            return ty_rows_refuse(rows, number, type->fields[i].name, error, "is empty, and every row needs a value");
    char *message = ty_binder_bind(&(ty_binder){.arena = &rows->arena}, type, row, error);
    if (!message) /* the binder's message starts with the field */
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s: row %zu, column %s", rows->path, number, error->message);
    ty_problem problem = {"", ""};
    if (rows->table->check && !rows->table->check(message, &problem))
        return ty_rows_refuse(rows, number, *problem.key ? problem.key : NULL, error, "%s", problem.text);
    ty_table_key key = ty_table_key_read(rows->key, message + rows->key->offset);
    const ty_indexed_row *first = find_indexed(rows, key);
    if (first)
        return ty_rows_refuse(rows, number, rows->key->name, error, "%s is a duplicate: row %zu has it too",
                              ty_table_key_show(rows->key, key, &rows->arena), rows->numbers[first->position]);
    append(rows, message, number, key);
    return TY_OK;
}
