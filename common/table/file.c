#include "table/file.h"

#include "base/file.h"
#include "base/memory.h"
#include "wire/text.h"

#include <dirent.h>
#include <errno.h>
#include <iconv.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SAVE_THE_SHEET "is a workbook, which Tyr does not read; save the sheet as \"CSV UTF-8\""

enum {
    MOST_UTF8_PER_BYTE = 4,
};

static const char *const text_extensions[] = {".csv", ".tsv", ".txt", ".lua", NULL};
static const char *const workbook_extensions[] = {".xlsx", ".xlsm", ".xls", ".ods", ".numbers", NULL};

static bool is_named(const char *file, const char *name, const char *const *extensions)
{
    if (strncasecmp(file, name, strlen(name)) != 0)
        return false;
    while (*extensions && strcasecmp(file + strlen(name), *extensions) != 0)
        extensions++;
    return *extensions;
}

static ty_status search(DIR *entries, const char *folder, const char *name, char **path, ty_error *error)
{
    ty_fail(error, TY_NOT_FOUND, "the table %s has no .csv, .tsv, .txt or .lua file in %s; see tables.folder", name,
            folder);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (is_named(entry->d_name, name, workbook_extensions))
            ty_fail(error, TY_INVALID_ARGUMENT, "%s/%s " SAVE_THE_SHEET, folder, entry->d_name);
        if (!is_named(entry->d_name, name, text_extensions))
            continue;
        if (*path)
            return ty_fail(error, TY_INVALID_ARGUMENT, "both %s and %s/%s hold the table %s; remove one", *path, folder,
                           entry->d_name, name);
        *path = ty_heap_format("%s/%s", folder, entry->d_name);
    }
    return *path ? TY_OK : error->status;
}

char *ty_table_file_find(const char *folder, const char *name, ty_error *error)
{
    DIR *entries = opendir(folder);
    if (!entries) {
        ty_fail(error, TY_INVALID_ARGUMENT, "cannot look for the table %s in %s: %s; see tables.folder", name, folder,
                strerror(errno));
        return NULL;
    }
    char *path = NULL;
    ty_status status = search(entries, folder, name, &path, error);
    closedir(entries);
    if (status == TY_OK)
        return path;
    free(path);
    return NULL;
}

bool ty_table_file_is_lua(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".lua") == 0;
}

static ty_status read_bytes(const char *path, ty_buf *bytes, ty_error *error)
{
    int problem = ty_file_load(bytes, path, (size_t)TY_TABLE_MAX_FILE_MIB << 20);
    if (problem == EFBIG)
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s is past the limit of %d MiB", path, TY_TABLE_MAX_FILE_MIB);
    return problem ? ty_fail(error, TY_INVALID_ARGUMENT, "cannot read %s: %s", path, strerror(problem)) : TY_OK;
}

/* A zip archive, as .xlsx and .ods are, or the compound file of .xls. */
static bool is_workbook(const ty_buf *bytes)
{
    return ty_buf_size(bytes) >= 4 &&
           (memcmp(ty_buf_bytes(bytes), "PK\3\4", 4) == 0 || memcmp(ty_buf_bytes(bytes), "\xd0\xcf\x11\xe0", 4) == 0);
}

/* Returns the number of the last line. */
static size_t tidy(char *text)
{
    size_t line = 1;
    const char *from = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    for (; *from; from++) {
        if (from[0] == '\r' && from[1] == '\n')
            continue;
        *text = *from;
        if (*text == '\r')
            *text = '\n';
        line += *text++ == '\n';
    }
    *text = '\0';
    return line;
}

static char *decode(const char *path, const ty_buf *bytes, const char *encoding, ty_error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) {
        ty_fail(error, TY_INVALID_ARGUMENT, "tables.encoding: there is no encoding \"%s\"; `iconv --list` names them",
                encoding);
        return NULL;
    }
    size_t left_bytes = ty_buf_size(bytes), room_bytes = left_bytes * MOST_UTF8_PER_BYTE;
    char *from = (char *)ty_buf_bytes(bytes), *text = ty_heap_zeroed(room_bytes + 1, 1), *end = text;
    bool decoded = iconv(converter, &from, &left_bytes, &end, &room_bytes) != (size_t)-1 &&
                   iconv(converter, NULL, NULL, &end, &room_bytes) != (size_t)-1 && /* some hold a letter back */
                   ty_text_is_valid(text, (size_t)(end - text));
    iconv_close(converter);
    bool has_nul = text + strlen(text) < end;
    size_t line = tidy(text);
    if (decoded)
        return text;
    ty_fail(error, TY_INVALID_ARGUMENT,
            "%s: line %zu %s %s text; save the file as %s, or name its encoding (such as UTF-8, GBK, UTF-16 or "
            "WINDOWS-1252) in tables.encoding",
            path, line, has_nul ? "holds a NUL, and so is not" : "is not", encoding, encoding);
    free(text);
    return NULL;
}

char *ty_table_file_read(const char *path, const char *encoding, ty_error *error)
{
    ty_buf bytes = {0};
    ty_status status = read_bytes(path, &bytes, error);
    if (status == TY_OK && is_workbook(&bytes))
        status = ty_fail(error, TY_INVALID_ARGUMENT, "%s " SAVE_THE_SHEET, path);
    char *text = status == TY_OK ? decode(path, &bytes, encoding, error) : NULL;
    ty_buf_release(&bytes);
    return text;
}
