/* Reading a whole file. */
#ifndef TY_BASE_FILE_H
#define TY_BASE_FILE_H

#include "base/buf.h"

/* Fills `bytes`, which is empty, and returns 0 or an errno value: EFBIG past `most_bytes`. Release it either way. */
int ty_file_load(ty_buf *bytes, const char *path, size_t most_bytes);

#endif
