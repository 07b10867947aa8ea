#include "runtime/quarantine.h"

#include "base/metrics.h"

#include <endian.h>
#include <pthread.h>

enum {
    RECORDS = 256,
};

TY_REFUSALS(quarantined, "faults");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ty_fault_record known[RECORDS];
static uint64_t known_version;
static atomic_size_t known_count; /* also read without the lock, so that a cluster with no faults never takes it */

void ty_quarantine_learn(const ty_fault_list *faults)
{
    pthread_mutex_lock(&lock);
    if (faults->version > known_version) {
        size_t count = 0;
        for (size_t i = 0; i < faults->records->elements && count < RECORDS; i++)
            if (faults->records->element[i]->len == sizeof *known)
                memcpy(&known[count++], faults->records->element[i]->str, sizeof *known);
        known_count = count;
        known_version = faults->version;
    }
    pthread_mutex_unlock(&lock);
}

ty_status ty_quarantine_check_request(const ty_blame *blame, unsigned limit, ty_error *error)
{
    if (!atomic_load_explicit(&known_count, memory_order_relaxed))
        return TY_OK;
    unsigned faults = 0;
    bool was_the_cause = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < known_count; i++) {
        const ty_fault_record *record = &known[i];
        if (le32toh(record->opcode) != blame->opcode)
            continue;
        bool same_entity = blame->entity && strncmp(record->entity, blame->entity, TY_KEY_BYTES - 1) == 0;
        faults += blame->opcode || same_entity;
        was_the_cause |= blame->opcode && same_entity && le64toh(record->session) == blame->session &&
                         le32toh(record->number) == blame->number;
    }
    pthread_mutex_unlock(&lock);
    if (!was_the_cause && faults < limit)
        return TY_OK;
    ty_metric_add(&quarantined, 1);
    if (was_the_cause)
        return ty_fail(error, TY_INTERNAL, "this request crashed a server, and is not run again");
    return ty_fail(error, TY_INTERNAL, "%s is quarantined after %u faults",
                   blame->opcode ? blame->request : blame->entity, faults);
}

ty_status ty_quarantine_check_entity(const char *key, unsigned limit, ty_error *error)
{
    return ty_quarantine_check_request(&(ty_blame){.entity = key}, limit, error);
}
