/* Whole files and folders. Every error names the path. */
#ifndef TY_TOOLS_FILES_H
#define TY_TOOLS_FILES_H

#include "base/arena.h"
#include "base/error.h"

/* Makes a folder, with `mode`, and its parents. One that exists is left as it is. */
ty_status ty_folder_make(const char *path, unsigned mode, ty_error *error);

/* The bytes, with a NUL behind them, in `arena`. `size_bytes` may be NULL. NULL on failure. */
char *ty_file_read(const char *path, ty_arena *arena, size_t *size_bytes, ty_error *error);

/* Replaces the file whole or not at all. One that exists keeps its mode, and a link to one stays a link. */
ty_status ty_file_write(const char *path, const void *bytes, size_t size_bytes, ty_error *error);

/* The same, but the file is a new one that only its owner can read. */
ty_status ty_file_write_secret(const char *path, const void *bytes, size_t size_bytes, ty_error *error);

#endif
