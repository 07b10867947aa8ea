#include "base/install.h"

#include "base/error.h"
#include "base/memory.h"

#include <libgen.h>
#include <unistd.h>

char *ty_install_path(const char *relative)
{
    char *program = realpath("/proc/self/exe", NULL);
    TY_ASSERT(program);
    char *path = ty_heap_format("%s/%s", dirname(dirname(program)), relative);
    free(program);
    return path;
}

char *ty_install_default_config(void)
{
    return access("tyr.yaml", F_OK) == 0 ? ty_heap_text("tyr.yaml") : ty_install_path("share/tyr/tyr.yaml");
}
