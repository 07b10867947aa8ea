/* Programs that a test runs. None outlives the test. */
#ifndef TY_TESTS_PROCESS_H
#define TY_TESTS_PROCESS_H

#include "tests/integration/harness.h"

#include <sys/types.h>

typedef struct ty_process_desc {
    const char *const *arguments;
    /* NAME=VALUE; the last of a name wins. Of TYR_ variables, it inherits only the transport. */
    const char *const *settings;
    const char *out_path, *err_path; /* appended to */
} ty_process_desc;

typedef struct ty_process {
    pid_t pid;
    bool ended;
    int status; /* once ended: the exit status, or 128 and the signal */
} ty_process;

typedef struct ty_outcome {
    int status;
    const char *out, *err;
} ty_outcome;

/* It runs in the test's folder. */
ty_process *ty_process_start(const ty_process_desc *desc);
bool ty_process_has_ended(ty_process *process);
int ty_process_wait(ty_process *process);

/* Runs a program of this build to its end: TY_RUN("tyr", "call", "--help"). A sanitizer's report fails the test. */
#define TY_RUN(...) ty_process_run(TY_LIST(__VA_ARGS__), NULL)
ty_outcome ty_process_run(const char *const *arguments, const char *const *settings);

/* Fails the test if `output` holds a sanitizer's report. */
void ty_process_assert_sane(const char *output);

/* How many are open, but for those of io_uring: a thread opens its one when it first has many sockets in a turn. */
size_t ty_process_descriptors(pid_t pid);

/* A free port of 127.0.0.1 that nothing listens on, kept from others for as long as the test runs. */
uint16_t ty_process_reserve_port(void);

#endif
