#include "runtime/fault.h"

#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "net/loop.h"

#include <backtrace.h>
#include <endian.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HANDLER_STACK_BYTES = 256 << 10,
    LOOKS_IN_HANG = 10,
    REPORT_WAIT_MS = 500,
    LAST_WORDS_S = 5,
    FRAMES = 32,
};

_Thread_local const ty_blame *volatile ty_fault_blamed;
_Thread_local atomic_uint *ty_fault_pulse;
atomic_bool ty_fault_happened;

static _Thread_local void *handler_stack;

static struct watched {
    alignas(64) atomic_uint pulse;
    pthread_t thread;
    unsigned seen_pulse, looks;
} watched[TY_MAX_THREADS];

static uint32_t hang_limit_ms;
static atomic_bool hung;
static ty_buf report;
static atomic_int report_fd = -1;
static struct backtrace_state *symbols;

ty_log_subject ty_blame_subject(const ty_blame *blame)
{
    return (ty_log_subject){.user = blame->user,
                            .role = blame->role,
                            .number = blame->number,
                            .opcode = blame->opcode,
                            .module = blame->module,
                            .message = blame->opcode ? blame->request : NULL,
                            .entity = blame->opcode ? NULL : blame->entity};
}

static void write_record(const ty_blame *blame)
{
    int fd = atomic_load(&report_fd);
    if (fd < 0 || (!blame->opcode && !blame->entity))
        return;
    ty_fault_record record = {.at_ms = htole64(ty_clock_wall_ms()),
                              .session = htole64(blame->session),
                              .number = htole32(blame->number),
                              .opcode = htole32(blame->opcode)};
    if (blame->entity)
        memcpy(record.entity, blame->entity, strnlen(blame->entity, TY_KEY_BYTES - 1));
    memcpy(ty_buf_bytes(&report) + ty_buf_size(&report) - 2 - sizeof record, &record, sizeof record);
    /* Redis must have it before anyone learns that this process is gone. */
    if (send(fd, ty_buf_bytes(&report), ty_buf_size(&report), MSG_NOSIGNAL) > 0)
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, REPORT_WAIT_MS);
}

static int log_frame(void *data, uintptr_t at, const char *file, int line, const char *function)
{
    int *depth = data;
    if (function && file)
        TY_ERROR("  #%d %s (%s:%d)", *depth, function, file, line);
    else
        TY_ERROR("  #%d 0x%" PRIxPTR, *depth, at);
    return ++*depth == FRAMES;
}

static void ignore_trace_error(void *data, const char *message, int number)
{
    (void)data;
    (void)message;
    (void)number;
}

void ty_fault_halt(void)
{
    for (;;)
        pause();
}

/* Logging is not safe in a handler, so it comes after the record, and under an alarm that ends the process anyway. */
static void on_fault(int number)
{
    ty_log_begin_last_words();
    if (atomic_exchange(&ty_fault_happened, true))
        ty_fault_halt();
    alarm(LAST_WORDS_S);
    const ty_blame *blame = ty_fault_blamed;
    if (blame)
        write_record(blame);
    ty_log_subject who = blame ? ty_blame_subject(blame) : (ty_log_subject){0};
    const char *where = blame ? "" : ", outside any module";
    if (*ty_assert_text)
        ty_log_about(TY_LOG_ERROR, &who, "%s", ty_assert_text);
    if (atomic_load(&hung))
        ty_log_about(TY_LOG_ERROR, &who, "fault: no return within limits.hang_ms (%u)%s", hang_limit_ms, where);
    else
        ty_log_about(TY_LOG_ERROR, &who, "fault: SIG%s%s", sigabbrev_np(number), where);
    ty_log_flush(); /* the backtrace needs memory that may be damaged */
    backtrace_full(symbols, 1, log_frame, ignore_trace_error, &(int){0});
    ty_log_flush();
    signal(number, SIG_DFL);
    raise(number);
}

void ty_fault_install(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    ty_assert_is_logged = true;
    symbols = backtrace_create_state(NULL, 0, ignore_trace_error, NULL);
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
    sigaddset(&action.sa_mask, SIGABRT); /* the watchdog must not cut the report of another fault short */
    for (size_t i = 0; i < TY_COUNT(faults); i++)
        sigaction(faults[i], &action, NULL);
}

void ty_fault_watch_thread(unsigned index)
{
    watched[index].thread = pthread_self();
    atomic_store(&watched[index].pulse, 2);
    ty_fault_pulse = &watched[index].pulse;
}

void ty_fault_enter_thread(void)
{
    /* A stack overflow needs another stack to be reported on. A sanitizer may have set one. */
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE)) {
        handler_stack = ty_heap_resize(NULL, 1, HANDLER_STACK_BYTES);
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = HANDLER_STACK_BYTES}, NULL);
    }
}

void ty_fault_leave_thread(void)
{
    if (handler_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(handler_stack);
}

/* It counts its own looks instead of the time, so a process that was stopped as a whole has not hung. */
static void *watch(void *unused)
{
    while (!atomic_load(&hung)) {
        poll(NULL, 0, (int)TY_MAX(1, hang_limit_ms / LOOKS_IN_HANG));
        for (struct watched *one = watched; one < watched + TY_MAX_THREADS; one++) {
            unsigned pulse = atomic_load(&one->pulse);
            one->looks = pulse % 2 && pulse == one->seen_pulse ? one->looks + 1 : 0;
            one->seen_pulse = pulse;
            if (one->looks == LOOKS_IN_HANG && !atomic_exchange(&hung, true))
                pthread_kill(one->thread, SIGABRT);
        }
    }
    return unused;
}

void ty_fault_watch(uint32_t hang_ms)
{
    hang_limit_ms = hang_ms;
    pthread_t thread;
    TY_ASSERT(pthread_create(&thread, NULL, watch, NULL) == 0);
    pthread_detach(thread);
}

void ty_fault_set_report_take(ty_buf *command)
{
    report = *command;
    *command = (ty_buf){0};
}

/* A copy is kept, so that the number never comes to mean a player's socket. */
void ty_fault_set_descriptor(int fd)
{
    int old = atomic_exchange(&report_fd, dup(fd));
    if (old >= 0)
        close(old);
}
