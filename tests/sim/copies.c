/* Runs a schedule on a copy of all memory. A fork costs more than the schedule, so instead this program keeps its heap
 * in one piece, and puts that and its variables back. A sanitizer needs its own heap, and so gets the fork. */
#include "tests/sim/sim.h"

#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *map(size_t size_bytes, int sharing)
{
    void *mapped = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TY_ASSERT(mapped != MAP_FAILED);
    return mapped;
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

uint64_t copy_run(void (*run)(uint32_t seed), uint32_t seed)
{
    static uint64_t *hash;
    hash = hash ? hash : map(sizeof *hash, MAP_SHARED);
    if (fork() == 0) {
        run(seed);
        *hash = trace_hash();
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (wait(&status) < 0 || status)
        sim_fail("seed %u has failed", seed);
    return *hash;
}

#else

enum {
    HEAP_BYTES = 1 << 30,
    GRAIN_BYTES = 16,
    POISON = 0xDD, /* so that a use after a free shows */
    LARGEST_REUSED_BYTES = 4096,
};

typedef struct block {
    size_t size_bytes;
    struct block *next_spare;
} block;

typedef struct region {
    void *at, *saved;
    size_t size_bytes;
} region;

static uint8_t *heap;
static size_t used_bytes;
static block *spares[LARGEST_REUSED_BYTES / GRAIN_BYTES + 1];
static size_t page_bytes;

/* Outside what is put back. */
static struct {
    uint8_t *next_saved;
    size_t count;
    region regions[HEAP_BYTES / 4096];
} * changed;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. It sends only this program's calls here,
 * and what a library has allocated is never freed, since an earlier schedule may have done that. */
extern char __data_start[], _end[];
void *__wrap_malloc(size_t size_bytes);
void *__wrap_calloc(size_t count, size_t size_bytes);
void *__wrap_realloc(void *memory, size_t size_bytes);
void __wrap_free(void *memory);

static bool is_in_heap(const void *memory)
{
    return memory && (uintptr_t)memory - (uintptr_t)heap < used_bytes;
}

void *__wrap_malloc(size_t size_bytes)
{
    size_t grains = (size_bytes + GRAIN_BYTES - 1) / GRAIN_BYTES;
    block *found = size_bytes <= LARGEST_REUSED_BYTES ? spares[grains] : NULL;
    if (found) {
        spares[grains] = found->next_spare;
        return found + 1;
    }
    heap = heap ? heap : map(HEAP_BYTES, MAP_PRIVATE);
    found = (block *)(void *)(heap + used_bytes);
    used_bytes += sizeof *found + grains * GRAIN_BYTES;
    TY_ASSERT(used_bytes < HEAP_BYTES);
    found->size_bytes = grains * GRAIN_BYTES;
    return found + 1;
}

void __wrap_free(void *memory)
{
    block *freed = is_in_heap(memory) ? (block *)memory - 1 : NULL;
    if (freed && freed->size_bytes <= LARGEST_REUSED_BYTES) {
        memset(memory, POISON, freed->size_bytes);
        freed->next_spare = spares[freed->size_bytes / GRAIN_BYTES];
        spares[freed->size_bytes / GRAIN_BYTES] = freed;
    }
}

void *__wrap_calloc(size_t count, size_t size_bytes)
{
    return memset(__wrap_malloc(count * size_bytes), 0, count * size_bytes);
}

void *__wrap_realloc(void *memory, size_t size_bytes)
{
    if (!memory)
        return __wrap_malloc(size_bytes);
    TY_ASSERT(is_in_heap(memory));
    size_t had_bytes = ((block *)memory - 1)->size_bytes;
    if (size_bytes <= had_bytes)
        return memory;
    void *moved = memcpy(__wrap_malloc(size_bytes), memory, had_bytes);
    __wrap_free(memory);
    return moved;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The first object is the program. */
static int find_thread_locals(struct dl_phdr_info *object, size_t size_bytes, void *found)
{
    (void)size_bytes;
    for (unsigned i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(region *)found = (region){.at = object->dlpi_tls_data, .size_bytes = object->dlpi_phdr[i].p_memsz};
    return 1;
}

static void remember(void *at, size_t size_bytes)
{
    region *added = &changed->regions[changed->count++];
    *added = (region){at, changed->next_saved, size_bytes};
    changed->next_saved = mempcpy(added->saved, at, size_bytes);
}

/* Most pages are never written, so they are read-only until one is. From then on it is put back after every run. */
static void on_write(int number, siginfo_t *fault, void *context)
{
    (void)context;
    uint8_t *page = (uint8_t *)fault->si_addr - (uintptr_t)fault->si_addr % page_bytes;
    if (is_in_heap(page) || (page >= (uint8_t *)__data_start && page < (uint8_t *)_end)) {
        remember(page, page_bytes);
        mprotect(page, page_bytes, PROT_READ | PROT_WRITE);
    } else {
        signal(number, SIG_DFL);
        sim_advise();
    }
}

static void guard(char *start, const char *after)
{
    size_t head_bytes = -(uintptr_t)start % page_bytes, whole_bytes = (after - start - head_bytes) & -page_bytes;
    remember(start, head_bytes);
    remember(start + head_bytes + whole_bytes, after - start - head_bytes - whole_bytes);
    TY_ASSERT(mprotect(start + head_bytes, whole_bytes, PROT_READ) == 0);
}

static void save(void)
{
    page_bytes = getpagesize();
    changed = map(sizeof *changed, MAP_PRIVATE);
    changed->next_saved = map(HEAP_BYTES, MAP_PRIVATE);
    region locals;
    dl_iterate_phdr(find_thread_locals, &locals);
    remember(locals.at, locals.size_bytes);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_write, .sa_flags = SA_SIGINFO}, NULL);
    guard((char *)heap, (char *)heap + used_bytes);
    guard(__data_start, _end);
}

uint64_t copy_run(void (*run)(uint32_t seed), uint32_t seed)
{
    if (!changed)
        save();
    run(seed);
    uint64_t hash = trace_hash();
    for (const region *each = changed->regions; each < changed->regions + changed->count; each++)
        memcpy(each->at, each->saved, each->size_bytes);
    return hash;
}

#endif
