/* At most once: the highest request number of a session, and the replies to those of its durable requests that the
 * client may still resend. Handlers start in order, so any number up to the highest is a repeat. */
#ifndef TY_WIRE_OUTCOMES_H
#define TY_WIRE_OUTCOMES_H

#include "base/buf.h"
#include "wire/message.h"

#include <stdbool.h>

/* Zeroed, it is a new session. Most durable requests succeed with an empty reply, which costs one bit. */
typedef struct ty_outcomes {
    uint32_t highest;
    uint8_t plain[TY_REQUEST_WINDOW / 8];
    ty_buf others; /* packed replies */
} ty_outcomes;

typedef enum ty_outcome {
    TY_OUTCOME_FOUND,
    TY_OUTCOME_NEVER_RAN,
    TY_OUTCOME_FORGOTTEN,
} ty_outcome;

void ty_outcomes_release(ty_outcomes *outcomes);

/* Whether `number` is new. If so, it is the highest from now on. */
bool ty_outcomes_admit(ty_outcomes *outcomes, uint32_t number);

/* Remembers the reply to a durable request that was admitted. An error may be replaced by a later reply. */
void ty_outcomes_record(ty_outcomes *outcomes, const ty_message *reply);

/* For the repeat of a durable request. A reply that is found is valid until the next change. */
ty_outcome ty_outcomes_find(const ty_outcomes *outcomes, const ty_message *request, ty_message *reply);

#endif
