#include "tests/bench/counts/marks.h"

#include <dlfcn.h>
#include <unistd.h>

/* Each goes on to the next of its name, and not to the C library's, because Redis brings its own. */
#define MARKED(type, name, parameters, arguments)                \
    __attribute__((visibility("default"))) type name parameters; \
    type name parameters                                         \
    {                                                            \
        static __typeof__(name) *_Atomic next;                   \
        if (!next)                                               \
            next = dlsym(RTLD_NEXT, #name);                      \
        syscall(TY_ALLOCATION_MARK, 0);                          \
        return next arguments;                                   \
    }

MARKED(void *, malloc, (size_t size), (size))
MARKED(void *, calloc, (size_t count, size_t size), (count, size))
MARKED(void *, realloc, (void *memory, size_t size), (memory, size))
MARKED(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))
MARKED(int, posix_memalign, (void **memory, size_t alignment, size_t size), (memory, alignment, size))
