#include "runtime/libraries.h"

#include "base/file.h"
#include "base/install.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <link.h>
#include <sodium.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static char *find(const Settings__Process *process, const char *name, ty_error *error)
{
    char *own_folder = ty_install_path("lib/tyr"), *path = NULL;
    for (size_t i = 0; i <= process->n_module_path && !path; i++) {
        path = ty_heap_format("%s/%s.so", i < process->n_module_path ? process->module_path[i] : own_folder, name);
        if (access(path, F_OK) != 0) {
            free(path);
            path = NULL;
        }
    }
    if (!path)
        ty_fail(error, TY_NOT_FOUND, "there is no %s.so in process.module_path or %s", name, own_folder);
    free(own_folder);
    return path;
}

static ty_status read_file(const char *path, ty_buf *bytes, ty_error *error)
{
    int problem = ty_file_load(bytes, path, SIZE_MAX);
    return problem ? ty_fail(error, TY_INVALID_ARGUMENT, "%s: %s", path, strerror(problem)) : TY_OK;
}

/* dlopen dies of SIGBUS on a file that a linker or a copy has not finished. Its section headers come last. */
static bool is_cut_short(const ty_buf *bytes)
{
    ElfW(Ehdr) header;
    if (ty_buf_size(bytes) < sizeof header || memcmp(ty_buf_bytes(bytes), ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&header, ty_buf_bytes(bytes), sizeof header);
    return header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > ty_buf_size(bytes);
}

/* dlopen takes a name that it has seen for the same library, and descriptors are used again. So the path spells out a
 * serial number, in steps that lead nowhere. */
static void *open_descriptor(int fd, const char *path, ty_error *error)
{
    static atomic_uint opened;
    ty_buf name = {0};
    ty_buf_printf(&name, "/proc/%d/fd", getpid());
    for (unsigned serial = ++opened; serial; serial /= 2)
        ty_buf_printf(&name, serial % 2 ? "/." : "/");
    ty_buf_printf(&name, "/%d", fd);
    void *handle = dlopen((const char *)ty_buf_bytes(&name), RTLD_NOW | RTLD_LOCAL);
    const char *why = handle ? NULL : dlerror();
    if (why && strncmp(why, (const char *)ty_buf_bytes(&name), ty_buf_size(&name)) == 0)
        why += ty_buf_size(&name) + strlen(": ");
    if (why)
        ty_fail(error, TY_INVALID_ARGUMENT, "%s: %s", path, why);
    ty_buf_release(&name);
    return handle;
}

static ty_status open_copy(ty_library *library, const char *path, const ty_buf *bytes, ty_error *error)
{
    if (is_cut_short(bytes))
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s is cut short", path);
    library->fd = memfd_create(strrchr(path, '/') + 1, MFD_CLOEXEC);
    void *handle = NULL;
    if (library->fd < 0 || write(library->fd, ty_buf_bytes(bytes), ty_buf_size(bytes)) != (ssize_t)ty_buf_size(bytes))
        ty_fail(error, TY_UNAVAILABLE, "cannot copy %s: %s", path, strerror(errno));
    else if ((handle = open_descriptor(library->fd, path, error)) &&
             !(library->module = dlsym(handle, "ty_module_descriptor")))
        ty_fail(error, TY_INVALID_ARGUMENT, "%s has no TY_MODULE", path);
    if (library->module)
        return TY_OK;
    if (library->fd >= 0)
        close(library->fd);
    return error->status;
}

static const ty_library *find_same(const ty_libraries *among, const ty_library *wanted)
{
    for (size_t i = 0; among && i < among->count; i++)
        if (memcmp(among->at[i].digest, wanted->digest, sizeof wanted->digest) == 0)
            return &among->at[i];
    return NULL;
}

const ty_module *ty_libraries_open(ty_libraries *libraries, const ty_libraries *running,
                                   const Settings__Process *process, const char *name, ty_error *error)
{
    char *path = find(process, name, error);
    ty_buf bytes = {0};
    ty_library library = {0};
    if (path && read_file(path, &bytes, error) == TY_OK) {
        crypto_generichash(library.digest, sizeof library.digest, ty_buf_bytes(&bytes), ty_buf_size(&bytes), NULL, 0);
        const ty_library *listed = find_same(libraries, &library),
                         *same = listed ? listed : find_same(running, &library);
        if (same)
            library = *same;
        if (!listed && (same || open_copy(&library, path, &bytes, error) == TY_OK)) {
            libraries->at = ty_heap_resize(libraries->at, libraries->count + 1, sizeof library);
            libraries->at[libraries->count++] = library;
        }
    }
    ty_buf_release(&bytes);
    free(path);
    return library.module;
}

void ty_libraries_release(ty_libraries *libraries, const ty_libraries *kept)
{
    for (size_t i = 0; i < libraries->count; i++)
        if (!find_same(kept, &libraries->at[i]))
            close(libraries->at[i].fd);
    free(libraries->at);
    *libraries = (ty_libraries){0};
}
