#include "base/install.h"

#include "base/error.h"
#include "base/memory.h"

#include <libgen.h>

char *ty_install_path(const char *relative)
{
    char *program = realpath("/proc/self/exe", NULL);
    TY_ASSERT(program);
    char *path = ty_heap_format("%s/%s", dirname(dirname(program)), relative);
    free(program);
    return path;
}
