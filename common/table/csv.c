/* CSV and tab-separated text, as spreadsheets save them. Rows are numbered as a spreadsheet shows them: blank ones
 * count, and a line break inside a cell does not. */
#include "table/rows.h"

#include "base/memory.h"

#include <csv.h>
#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"
#define LIST_SEPARATOR "|"

enum {
    MAX_COLUMNS = 16384, /* as many as a spreadsheet has */
    LAST_HEADER_ROW = 100,
};

typedef struct header {
    unsigned char separator;
    size_t row, known_columns;
} header;

/* What the file's numbers show of one of the marks "." and ",". */
typedef struct mark_use {
    bool is_decimal;     /* in a number such as 1.5, where it can be nothing else */
    size_t doubtful_row; /* the first with a number such as 1.500 */
    const char *doubtful_column;
    char doubtful_text[sizeof "-123.456"];
} mark_use;

typedef struct sheet {
    ty_rows *rows;
    ty_error *error;
    ty_status status; /* TY_CANCELLED: stopped on purpose */
    ty_status (*take_row)(struct sheet *);
    unsigned char separator;
    header header;
    const ProtobufCFieldDescriptor **columns; /* NULL where one is skipped */
    size_t column_count;
    mark_use point, comma;

    /* The row that is being read. */
    size_t row, cell_count;
    char *cells[MAX_COLUMNS];
    ty_arena scratch;
} sheet;

/* Cells. */

/* With the no-break and the ideographic space, and the mark that joining two files leaves. */
static char *trim(char *text)
{
    static const char *const spaces[] = {" ", "\t", "\n", "\xc2\xa0", "\xe3\x80\x80", "\xef\xbb\xbf"};
    char *end = text + strlen(text);
    for (size_t i = 0; i < TY_COUNT(spaces);) {
        size_t size = strlen(spaces[i]);
        bool fits = (size_t)(end - text) >= size;
        if (fits && memcmp(text, spaces[i], size) == 0)
            text += size, i = 0;
        else if (fits && memcmp(end - size, spaces[i], size) == 0)
            end -= size, i = 0;
        else
            i++;
    }
    *end = '\0';
    return text;
}

static void on_cell(void *bytes, size_t size_bytes, void *data)
{
    sheet *own = data;
    if (own->status != TY_OK)
        return;
    if (own->cell_count == MAX_COLUMNS)
        own->status = ty_rows_refuse(own->rows, own->row, NULL, own->error, "has more than %d columns", MAX_COLUMNS);
    else
        own->cells[own->cell_count++] = trim(ty_arena_copy(&own->scratch, bytes, size_bytes));
}

static void on_row_end(int terminator, void *data)
{
    (void)terminator;
    sheet *own = data;
    if (own->status == TY_OK)
        own->status = own->take_row(own);
    own->row++;
    own->cell_count = 0;
    ty_arena_release(&own->scratch);
}

static ty_status refuse_quote(const sheet *own, const char *problem)
{
    char position[24];
    snprintf(position, sizeof position, "%zu", own->cell_count + 1);
    const ProtobufCFieldDescriptor *field = own->cell_count < own->column_count ? own->columns[own->cell_count] : NULL;
    return ty_rows_refuse(own->rows, own->row, field ? field->name : position, own->error,
                          "%s; put the whole cell in quotes, and write each quote inside it twice", problem);
}

static ty_status parse(sheet *own, const char *text, unsigned char options)
{
    struct csv_parser parser;
    TY_ASSERT(csv_init(&parser, options | CSV_REPALL_NL) == 0);
    csv_set_delim(&parser, own->separator);
    csv_set_blk_size(&parser, strlen(text) + 2); /* else a long cell is copied again every 128 bytes */
    own->status = TY_OK;
    own->row = 1;
    own->cell_count = 0;
    for (size_t size; *text && own->status == TY_OK; text += size) {
        size = strcspn(text, "\n");
        size += text[size] == '\n';
        if (csv_parse(&parser, text, size, on_cell, on_row_end, own) != size && own->status == TY_OK) {
            TY_ASSERT(csv_error(&parser) == CSV_EPARSE);
            own->status = refuse_quote(own, "has a quote out of place");
        }
    }
    if (own->status == TY_OK && csv_fini(&parser, on_cell, on_row_end, own) != 0)
        own->status = refuse_quote(own, "opens a quote that is never closed");
    csv_free(&parser);
    ty_arena_release(&own->scratch);
    return own->status;
}

/* The header: of the first rows, under any separator, the one that names the key and the most other fields. */

static ty_status consider_as_header(sheet *own)
{
    header candidate = {own->separator, own->row, 0};
    bool has_key = false;
    for (size_t i = 0; i < own->cell_count; i++) {
        const ProtobufCFieldDescriptor *field = ty_table_column(own->rows->table->row, own->cells[i]);
        candidate.known_columns += field != NULL;
        has_key |= field == own->rows->key;
    }
    if (has_key && candidate.known_columns > own->header.known_columns)
        own->header = candidate;
    return own->row < LAST_HEADER_ROW ? TY_OK : TY_CANCELLED;
}

static ty_status find_header(sheet *own, const char *text)
{
    bool is_too_wide = false; /* all else that is wrong under the right separator shows when the rows are read */
    own->take_row = consider_as_header;
    for (const char *separator = ",;\t"; *separator; separator++) {
        own->separator = (unsigned char)*separator;
        is_too_wide |= parse(own, text, 0) == TY_INVALID_ARGUMENT;
    }
    own->separator = own->header.separator;
    if (own->header.row)
        return TY_OK;
    if (is_too_wide)
        return TY_INVALID_ARGUMENT;
    return ty_fail(own->error, TY_INVALID_ARGUMENT,
                   "%s: %s; one of the first %d rows must name the columns, \"%s\" among them, with commas, "
                   "semicolons or tabs between",
                   own->rows->path, *text ? "there is no header" : "the file is empty", LAST_HEADER_ROW,
                   own->rows->key->name);
}

static ty_status read_header(sheet *own)
{
    ty_rows *rows = own->rows;
    const ProtobufCMessageDescriptor *type = rows->table->row;
    size_t *position = ty_arena_zeroed(&own->scratch, type->n_fields, sizeof *position);
    own->columns = ty_heap_zeroed(own->cell_count, sizeof(ProtobufCFieldDescriptor *));
    own->column_count = own->cell_count;
    for (size_t i = 0; i < own->cell_count; i++) {
        const ProtobufCFieldDescriptor *field = own->columns[i] = ty_table_column(type, own->cells[i]);
        if (!field)
            ty_rows_skip(rows, own->cells[i]);
        else if (position[field - type->fields])
            return ty_rows_refuse(rows, own->row, field->name, own->error, "is both column %zu and column %zu",
                                  position[field - type->fields], i + 1);
        else
            position[field - type->fields] = i + 1;
    }
    for (unsigned i = 0; i < type->n_fields; i++)
        if (rows->required[i] && !position[i])
            return ty_rows_refuse(rows, own->row, NULL, own->error, "the header lacks the column %s",
                                  type->fields[i].name);
    return TY_OK;
}

/* Decimal marks. 1,5 and 1.5 are plain, but 1,500 and 1.500 are each a thousand times as much in some countries. */

static void read_decimal_mark(sheet *own, const ProtobufCFieldDescriptor *field, char *text)
{
    char *digits = text + (*text == '-' || *text == '+'), *mark = digits + strspn(digits, DIGITS);
    if ((*mark != '.' && *mark != ',') || mark[1 + strspn(mark + 1, DIGITS "eE+-")])
        return;
    mark_use *use = *mark == '.' ? &own->point : &own->comma;
    bool may_group = mark > digits && mark - digits <= 3 && *digits != '0' && strspn(mark + 1, DIGITS) == 3 && !mark[4];
    if (!may_group) {
        use->is_decimal = true;
    } else if (!use->doubtful_row) {
        use->doubtful_row = own->row;
        use->doubtful_column = field->name;
        snprintf(use->doubtful_text, sizeof use->doubtful_text, "%s", text);
    }
    *mark = '.';
}

/* The file's other numbers decide or, if they show nothing, its separator does. */
static ty_status settle_mark(const sheet *own, const mark_use *use, const mark_use *other, bool goes_with_separator)
{
    if (!use->doubtful_row || (!other->is_decimal && (use->is_decimal || goes_with_separator)))
        return TY_OK;
    return ty_rows_refuse(own->rows, use->doubtful_row, use->doubtful_column, own->error,
                          "\"%s\" is ambiguous; write thousands with no separator, or a fraction with one more 0",
                          use->doubtful_text);
}

/* A column that is formatted with decimals saves 12 as 12.0 or 12,00. Three zeros may be a thousand, and stay. */
static void drop_zero_fraction(char *text)
{
    char *digits = text + (*text == '-' || *text == '+'), *mark = digits + strspn(digits, DIGITS);
    if (mark > digits && (*mark == '.' || *mark == ',') && (strcmp(mark + 1, "0") == 0 || strcmp(mark + 1, "00") == 0))
        *mark = '\0';
}

/* Rows. */

static ty_status add_text(sheet *own, const ProtobufCFieldDescriptor *field, ty_value *parent, char *text)
{
    bool is_real = field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE;
    if (is_real && strcasestr(text, "nan"))
        return ty_rows_refuse(own->rows, own->row, field->name, own->error, "\"%.64s\" is not a number", text);
    if (is_real)
        read_decimal_mark(own, field, text);
    else if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_BYTES)
        drop_zero_fraction(text);
    ty_value_add(&own->scratch, parent, parent->kind == TY_VALUE_MAP ? field->name : NULL, TY_VALUE_TEXT)->text = text;
    return TY_OK;
}

static ty_status add_cell(sheet *own, const ProtobufCFieldDescriptor *field, ty_value *row, char *text)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return ty_rows_refuse(own->rows, own->row, field->name, own->error,
                              "has fields of its own, which a cell cannot hold; write this table in Lua");
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return add_text(own, field, row, text);
    ty_value *list = ty_value_add(&own->scratch, row, field->name, TY_VALUE_LIST);
    while (text)
        TY_TRY(add_text(own, field, list, trim(strsep(&text, LIST_SEPARATOR))));
    return TY_OK;
}

static ty_status read_row(sheet *own)
{
    if (own->row <= own->header.row)
        return own->row == own->header.row ? read_header(own) : TY_OK;
    ty_value row = {.kind = TY_VALUE_MAP};
    for (size_t i = 0; i < own->cell_count; i++) {
        if (!*own->cells[i])
            continue;
        if (i >= own->column_count)
            return ty_rows_refuse(own->rows, own->row, ty_arena_format(&own->scratch, "%zu", i + 1), own->error,
                                  "\"%.64s\" is past the header's last column; a cell that holds the separator needs "
                                  "quotes",
                                  own->cells[i]);
        if (own->columns[i])
            TY_TRY(add_cell(own, own->columns[i], &row, own->cells[i]));
    }
    return row.first ? ty_rows_add(own->rows, &row, own->row, own->error) : TY_OK;
}

static ty_status read_sheet(sheet *own, const char *text)
{
    TY_TRY(find_header(own, text));
    own->take_row = read_row;
    TY_TRY(parse(own, text, CSV_STRICT | CSV_STRICT_FINI));
    TY_TRY(settle_mark(own, &own->point, &own->comma, own->separator != ';'));
    return settle_mark(own, &own->comma, &own->point, own->separator == ';');
}

ty_status ty_table_read_csv(ty_rows *rows, const char *text, ty_error *error)
{
    sheet *own = TY_NEW(sheet);
    own->rows = rows;
    own->error = error;
    ty_status status = read_sheet(own, text);
    free(own->columns);
    free(own);
    return status;
}
