/* It polls, because inotify hears nothing on the folders that a container or a virtual machine shares with its host. */
#include "tools/admin/watch.h"

#include <fnmatch.h>
#include <fts.h>
#include <sodium.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_US = 100000,
};

static uint64_t hash(const FTSENT *file)
{
    const struct stat *its = file->fts_statp;
    uint8_t key[crypto_shorthash_KEYBYTES];
    memcpy(key, (int64_t[]){its->st_mtim.tv_sec * 1000000000 + its->st_mtim.tv_nsec, its->st_size}, sizeof key);
    uint64_t hashed;
    crypto_shorthash((uint8_t *)&hashed, (const uint8_t *)file->fts_path, file->fts_pathlen, key);
    return hashed;
}

static uint64_t fingerprint(void)
{
    uint64_t sum = 0;
    FTS *tree = fts_open((char *[]){".", NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_level > 0 && fnmatch("@(.*|build|node_modules)", entry->fts_name, FNM_EXTMATCH) == 0)
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F &&
                 fnmatch("*.@(c|h|proto|yaml|csv|tsv|txt|lua|map)", entry->fts_name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            sum += hash(entry);
    }
    if (tree)
        fts_close(tree);
    return sum;
}

static bool build(void)
{
    pid_t pid;
    int status;
    if (access("Makefile", F_OK) != 0)
        return true;
    return posix_spawnp(&pid, "make", NULL, NULL, (char *[]){"make", NULL}, environ) == 0 &&
           waitpid(pid, &status, 0) == pid && status == 0;
}

/* It acts only on what two looks agree on, as an editor may save in several steps. */
void ty_watch(void (*built)(void *data), void *data)
{
    uint64_t handled = fingerprint(), before = handled;
    fputs("Watching for changes.\n", stderr);
    for (;;) {
        usleep(LOOK_US);
        uint64_t now = fingerprint();
        if (now != handled && now == before) {
            handled = now;
            if (build())
                built(data);
            else
                fputs("make failed, so the old modules keep running.\n", stderr);
        }
        before = now;
    }
}
