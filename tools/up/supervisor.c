#include "tools/up/supervisor.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RESTART_MIN_MS = 100,
    RESTART_MAX_MS = 1000,
    STEADY_MS = 2000, /* a process that lived this long is not one that keeps dying */
    PROBE_MIN_MS = 2,
    PROBE_MAX_MS = 50,
    LONGEST_SLEEP_MS = 60000,
};

typedef struct supervisor {
    ty_plan *plan;
    ty_child *children, *end;
    void (*on_ready)(const ty_plan *plan);
    int signal_fd;
    ty_stage stage; /* the highest that has started or, while stopping, the one that is being stopped */
    bool stopping, failed;
    uint64_t stage_stopped_ms;
    uint64_t now_ms, wake_ms;
} supervisor;

/* Whether the time has come. If not, the loop wakes for it. */
static bool reached(supervisor *self, uint64_t time_ms)
{
    if (self->now_ms < time_ms)
        self->wake_ms = TY_MIN(self->wake_ms, time_ms);
    return self->now_ms >= time_ms;
}

static bool has_started(const supervisor *self)
{
    return self->stage == TY_STAGE_BOTS;
}

/* Stopping */

static void stop_stage(supervisor *self, ty_stage stage)
{
    self->stage = stage;
    self->stage_stopped_ms = self->now_ms;
    for (ty_child *child = self->children; child < self->end; child++) {
        if (child->pid && child->stage == stage)
            kill(child->pid, SIGTERM);
    }
}

static void stop(supervisor *self)
{
    if (self->stopping)
        return;
    self->stopping = true;
    stop_stage(self, self->stage);
}

static void fail(supervisor *self)
{
    self->failed = true;
    stop(self);
}

static void kill_now(supervisor *self, ty_child *child)
{
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    ty_probe_cancel(&child->probe);
    child->pid = 0;
    self->failed |= child->stage != TY_STAGE_BOTS;
}

static void abandon(supervisor *self)
{
    TY_ERROR("interrupted again: killing what still runs");
    for (ty_child *child = self->children; child < self->end; child++) {
        if (child->pid)
            kill_now(self, child);
    }
    self->stage = TY_STAGE_REDIS;
}

static bool stage_has_ended(supervisor *self)
{
    bool ended = true;
    for (ty_child *child = self->children; child < self->end; child++) {
        if (!child->pid || child->stage != self->stage)
            continue;
        if (reached(self, self->stage_stopped_ms + child->stop_limit_ms)) {
            TY_ERROR("%s did not stop within %.1f s: killing it", child->listed.name,
                     (double)child->stop_limit_ms / 1000);
            kill_now(self, child);
        }
        ended &= !child->pid;
    }
    return ended;
}

/* A frozen process could neither save nor let the others save. No other gets the signal: it would cancel the SIGSTOP
 * for which a tracer that is attaching waits, as LeakSanitizer does when a process ends. */
static void thaw(const supervisor *self)
{
    for (const ty_child *child = self->children; child < self->end; child++) {
        siginfo_t frozen = {0};
        if (child->pid && waitid(P_PID, (id_t)child->pid, &frozen, WSTOPPED | WNOHANG) == 0 && frozen.si_pid)
            kill(child->pid, SIGCONT);
    }
}

/* Whether everything has ended. */
static bool go_on_stopping(supervisor *self)
{
    thaw(self);
    while (stage_has_ended(self)) {
        if (self->stage == TY_STAGE_REDIS)
            return true;
        stop_stage(self, self->stage - 1);
    }
    return false;
}

/* Processes that end */

static void report_end(const ty_child *child, int status, ty_log_level level, const char *sequel)
{
    if (WIFSIGNALED(status)) {
        ty_log_line(level, "%s (pid %d) was ended by signal %d (%s)%s", child->listed.name, child->pid,
                    WTERMSIG(status), strsignal(WTERMSIG(status)), sequel);
        return;
    }
    if (WEXITSTATUS(status) != 0)
        ty_child_show_output(child);
    ty_log_line(level, "%s (pid %d) exited with status %d%s", child->listed.name, child->pid, WEXITSTATUS(status),
                sequel);
}

static void judge_last_end(supervisor *self, const ty_child *child, int status)
{
    int signal_number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    bool before_its_handler = signal_number == SIGTERM && !child->ready;
    if (status == 0 || before_its_handler || child->stage == TY_STAGE_BOTS)
        return;
    /* SIGKILL came from outside, perhaps just before the order to stop, and says nothing against the process. */
    bool at_fault = signal_number != SIGKILL;
    report_end(child, status, at_fault ? TY_LOG_ERROR : TY_LOG_WARNING, " while the cluster stopped");
    self->failed |= at_fault;
}

static void plan_restart(const supervisor *self, ty_child *child)
{
    bool keeps_dying = self->now_ms - child->started_ms < STEADY_MS;
    uint64_t delay_ms = keeps_dying ? TY_MIN(2 * child->restart_delay_ms, RESTART_MAX_MS) : 0;
    child->restart_delay_ms = TY_MAX(delay_ms, RESTART_MIN_MS);
    child->due_ms = self->now_ms + child->restart_delay_ms;
}

static void on_end(supervisor *self, ty_child *child, int status)
{
    bool fails_start = !self->stopping && !has_started(self);
    if (self->stopping)
        judge_last_end(self, child, status);
    else if (fails_start)
        report_end(child, status, TY_LOG_ERROR, ", so the cluster cannot start");
    else
        report_end(child, status, TY_LOG_WARNING, "; starting it again");
    ty_probe_cancel(&child->probe);
    child->pid = 0;
    child->ready = false;
    plan_restart(self, child);
    if (fails_start)
        fail(self);
}

static void read_signals(supervisor *self)
{
    struct signalfd_siginfo received;
    while (read(self->signal_fd, &received, sizeof received) == sizeof received) {
        if (received.ssi_signo == SIGINT && self->stopping) {
            abandon(self);
        } else if (received.ssi_signo != SIGCHLD && !self->stopping) {
            TY_INFO("stopping");
            stop(self);
        }
    }
    for (ty_child *child = self->children; child < self->end; child++) {
        int status;
        if (child->pid && waitpid(child->pid, &status, WNOHANG) > 0)
            on_end(self, child, status);
    }
}

/* Starting */

static void write_listing(supervisor *self)
{
    ty_error error;
    if (ty_plan_write_listing(self->plan, &error) == TY_OK)
        return;
    TY_ERROR("%s", error.message);
    if (!has_started(self))
        fail(self);
}

static void start(supervisor *self, ty_child *child)
{
    ty_error error;
    child->started_ms = self->now_ms;
    if (ty_child_start(child, &error) == TY_OK) {
        child->ready = !child->probe.port;
        return;
    }
    TY_ERROR("%s", error.message);
    plan_restart(self, child);
    if (!has_started(self))
        fail(self);
}

static void probe(supervisor *self, ty_child *child)
{
    ty_probe_result result = ty_probe_advance(&child->probe);
    if (result == TY_PROBE_NOT_READY) {
        uint64_t delay_ms = TY_MIN(PROBE_MIN_MS + (self->now_ms - child->started_ms) / 16, PROBE_MAX_MS);
        child->due_ms = self->now_ms + delay_ms;
    } else if (result == TY_PROBE_READY) {
        child->ready = true;
        child->listed.pid = child->pid;
        if (has_started(self)) {
            write_listing(self);
            TY_INFO("%s is ready again (pid %d)", child->listed.name, child->pid);
        }
    }
}

/* While the cluster stops, only Redis is kept running, for as long as a service may have something to save. */
static bool should_run(const supervisor *self, const ty_child *child)
{
    if (self->stopping)
        return child->stage == TY_STAGE_REDIS && self->stage > TY_STAGE_REDIS;
    return child->stage <= self->stage;
}

static void tend(supervisor *self, ty_child *child)
{
    if (!child->pid && self->now_ms >= child->due_ms)
        start(self, child);
    if (child->pid && !child->ready && self->now_ms >= child->due_ms)
        probe(self, child);
    if (child->ready)
        return;
    if (!child->probe.open)
        self->wake_ms = TY_MIN(self->wake_ms, child->due_ms);
    bool limited = child->start_limit_ms && !has_started(self) && !self->stopping;
    if (limited && reached(self, child->started_ms + child->start_limit_ms)) {
        TY_ERROR("%s was not ready within %.0f s", child->listed.name, (double)child->start_limit_ms / 1000);
        fail(self);
    }
}

/* Whether all that should run is ready. */
static bool tend_all(supervisor *self)
{
    bool ready = true;
    for (ty_child *child = self->children; child < self->end; child++) {
        if (should_run(self, child)) {
            tend(self, child);
            ready &= child->ready;
        } else {
            ty_probe_cancel(&child->probe);
        }
    }
    return ready;
}

static void start_next_stage(supervisor *self)
{
    if (self->stage == TY_STAGE_GATEWAYS) {
        write_listing(self);
        if (self->stopping)
            return;
        self->on_ready(self->plan);
    }
    self->stage++;
}

/* The loop */

static int open_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as it is under nohup */
        sigaddset(&signals, SIGHUP);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the exit statuses would be lost */
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void sleep_until_needed(const supervisor *self, struct pollfd *watched)
{
    nfds_t count = 0;
    watched[count++] = (struct pollfd){.fd = self->signal_fd, .events = POLLIN};
    for (const ty_child *child = self->children; child < self->end; child++)
        watched[count++] = ty_probe_wanted(&child->probe);
    uint64_t now_ms = ty_clock_ms();
    poll(watched, count, self->wake_ms > now_ms ? (int)(self->wake_ms - now_ms) : 0);
}

bool ty_supervise(ty_plan *plan, void (*on_ready)(const ty_plan *plan))
{
    supervisor self = {.plan = plan,
                       .children = plan->children,
                       .end = plan->children + plan->count,
                       .on_ready = on_ready,
                       .signal_fd = open_signals()};
    if (self.signal_fd < 0) {
        TY_ERROR("cannot watch for signals: %s", strerror(errno));
        return false;
    }
    struct pollfd *watched = ty_heap_zeroed(plan->count + 1, sizeof *watched);
    for (;;) {
        self.now_ms = ty_clock_ms();
        self.wake_ms = self.now_ms + LONGEST_SLEEP_MS;
        read_signals(&self);
        while (tend_all(&self) && !has_started(&self) && !self.stopping)
            start_next_stage(&self);
        if (self.stopping && go_on_stopping(&self))
            break;
        sleep_until_needed(&self, watched);
    }
    free(watched);
    close(self.signal_fd);
    return !self.failed;
}
