#include "tests/integration/harness.h"

#include "base/file.h"
#include "tests/integration/player.h"

#include <ftw.h>
#include <glob.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TAIL_LINES = 60,
    LONGEST_PAUSE_MS = 20,
    SHOWN_BYTES = 1500, /* Check drops a much longer message */
};

typedef struct deferred {
    void (*release)(void *);
    void *thing;
    struct deferred *earlier;
} deferred;

static char *folder;
static deferred *latest, *kept;

void ty_test_defer(void (*release)(void *), void *thing)
{
    latest = ty_heap_copy(&(deferred){release, thing, latest}, sizeof(deferred));
}

void *ty_test_keep(void *memory)
{
    kept = ty_heap_copy(&(deferred){free, memory, kept}, sizeof(deferred));
    return memory;
}

const char *ty_test_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    ck_assert_int_ge(size, 0);
    return ty_test_keep(text);
}

const char *ty_test_repeat(const char *text, size_t times)
{
    char *all = ty_heap_zeroed(times * strlen(text) + 1, 1);
    for (char *end = all; times > 0; times--)
        end = stpcpy(end, text);
    return ty_test_keep(all);
}

const char *ty_test_path(const char *name)
{
    return ty_test_format("%s/%s", folder, name);
}

const char *ty_test_built(const char *relative)
{
    char *program = realpath("/proc/self/exe", NULL); /* BUILD/tests/integration/NAME */
    const char *path = ty_test_format("%s/%s", dirname(dirname(dirname(program))), relative);
    free(program);
    return path;
}

const char *ty_test_write(const char *name, const char *text)
{
    const char *path = ty_test_path(name);
    FILE *file = fopen(path, "we");
    ck_assert_msg(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
    return path;
}

static char *read_file(const char *path)
{
    ty_buf all = {0};
    ty_file_load(&all, path, SIZE_MAX);
    ty_buf_append(&all, "", 1);
    char *text = ty_heap_copy(ty_buf_bytes(&all), ty_buf_size(&all));
    ty_buf_release(&all);
    return text;
}

const char *ty_test_read(const char *path)
{
    return ty_test_keep(read_file(path));
}

size_t ty_test_count(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text += strlen(part))
        count++;
    return count;
}

void ty_test_pause(uint64_t began_ms)
{
    ty_players_poll((int)TY_MIN(1 + (ty_clock_ms() - began_ms) / 16, LONGEST_PAUSE_MS));
}

void ty_test_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part))
        ck_abort_msg("%s:%d: \"%s\" is not in: %.*s", file, line, part, SHOWN_BYTES, text);
}

static void prepare(void)
{
    const char *parent = getenv("TMPDIR");
    folder = ty_heap_format("%s/tyr-test-XXXXXX", parent ? parent : "/tmp");
    ck_assert_msg(mkdtemp(folder), "cannot make %s", folder);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* so that the runner can wait for what a failed test leaves */
}

static void release_all(deferred **list)
{
    while (*list) {
        deferred next = **list;
        free(*list);
        *list = next.earlier;
        next.release(next.thing);
    }
}

static void finish(void)
{
    release_all(&latest);
    release_all(&kept);
    char *mark = ty_heap_format("%s/passed", folder);
    ck_assert_int_eq(symlink(".", mark), 0);
    free(mark);
}

/* A sanitizer's report is printed from its start, however long it is. */
static void print_tail(const char *path)
{
    char *text = read_file(path);
    const char *report = strstr(text, "Sanitizer"), *start = text + strlen(text);
    for (int lines = 0; start > text && (lines <= TAIL_LINES || (report && start > report) || start[-1] != '\n');)
        lines += *--start == '\n';
    if (*start)
        printf("--- the end of %s\n%s", strrchr(path, '/') + 1, start);
    free(text);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void sweep(void)
{
    while (wait(NULL) > 0) /* each process dies with the one that started it */
        continue;
    char *mark = ty_heap_format("%s/passed", folder), *pattern = ty_heap_format("%s/*.log", folder);
    glob_t logs;
    if (access(mark, F_OK) != 0 && glob(pattern, 0, NULL, &logs) == 0) {
        for (size_t i = 0; i < logs.gl_pathc; i++)
            print_tail(logs.gl_pathv[i]);
        globfree(&logs);
        fflush(stdout);
    }
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(pattern);
    free(mark);
    free(folder);
}

/* `prepare` and `sweep` run in the runner, and `finish` in the test's process, if it passes. */
void ty_suite_equip(SRunner *runner, TCase *own_case)
{
    tcase_add_unchecked_fixture(own_case, prepare, sweep);
    tcase_add_checked_fixture(own_case, NULL, finish);
    srunner_set_fork_status(runner, CK_FORK); /* the servers of a failed test die with its process */
}
