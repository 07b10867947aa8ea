/* Real faults: a crash, an abort, or code that never returns. After one, memory cannot be trusted, so the process says
 * who was running, leaves one record for the quarantine, saves nothing, and ends. */
#ifndef TY_RUNTIME_FAULT_H
#define TY_RUNTIME_FAULT_H

#include "base/buf.h"
#include "base/log.h"

#include <stdatomic.h>

enum {
    TY_KEY_BYTES = 40, /* of a persistent entity, such as "role:7", with its NUL */
};

/* On whose behalf a module's code runs. What does not apply is 0 or NULL. */
typedef struct ty_blame {
    uint64_t user, role, session;
    uint32_t number;
    uint16_t opcode;
    const char *module, *request, *entity;
} ty_blame;

/* What Redis keeps of a fault. Integers are little-endian. */
typedef struct ty_fault_record {
    uint64_t at_ms;
    uint64_t session;
    uint32_t number;
    uint32_t opcode; /* 0 if no request was running: then the entity is to blame */
    char entity[TY_KEY_BYTES];
} ty_fault_record;

/* The fields of a line of the log. */
ty_log_subject ty_blame_subject(const ty_blame *blame);

void ty_fault_install(void);

/* Each thread that runs a module's code calls these first and last. */
void ty_fault_enter_thread(void);
void ty_fault_leave_thread(void);

/* Has the watchdog look at the calling thread, which runs the loop `index`. */
void ty_fault_watch_thread(unsigned index);

/* Starts a thread that aborts a loop's thread when one callback has run for `hang_ms`. */
void ty_fault_watch(uint32_t hang_ms);

/* Takes the Redis command that ends in a blank record, and, at each connect, the descriptor to write it to. */
void ty_fault_set_report_take(ty_buf *command);
void ty_fault_set_descriptor(int fd);

extern _Thread_local const ty_blame *volatile ty_fault_blamed;
extern _Thread_local atomic_uint *ty_fault_pulse; /* odd while a callback runs */
extern atomic_bool ty_fault_happened;

_Noreturn void ty_fault_halt(void);

/* While another thread reports a fault, never returns. For places where the caller holds no lock. */
static inline void ty_fault_halt_if_any(void)
{
    if (atomic_load_explicit(&ty_fault_happened, memory_order_relaxed))
        ty_fault_halt();
}

/* Brackets a module's code: first with its blame, then with NULL. */
static inline void ty_fault_blame(const ty_blame *blame)
{
    ty_fault_blamed = blame;
    if (ty_fault_pulse)
        atomic_store_explicit(ty_fault_pulse, atomic_load_explicit(ty_fault_pulse, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

#endif
