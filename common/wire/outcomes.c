#include "wire/outcomes.h"

#include "wire/packed.h"

static size_t byte_of(uint32_t number)
{
    return number % TY_REQUEST_WINDOW / 8;
}

static uint8_t bit_of(uint32_t number)
{
    return (uint8_t)(1U << number % 8);
}

static bool in_window(const ty_outcomes *outcomes, uint32_t number)
{
    return outcomes->highest - number < TY_REQUEST_WINDOW;
}

/* An empty message in the encoding of `flags`, as the reply to `request`. */
static ty_message plain_reply(const ty_message *request)
{
    uint16_t json = request->flags & TY_FLAG_JSON;
    return (ty_message){.opcode = request->opcode,
                        .flags = TY_FLAG_NUMBERED | json,
                        .number = request->number,
                        .body = (const uint8_t *)"{}",
                        .size_bytes = json ? 2 : 0};
}

void ty_outcomes_release(ty_outcomes *outcomes)
{
    ty_buf_release(&outcomes->others);
    *outcomes = (ty_outcomes){0};
}

static void forget_old_replies(ty_outcomes *outcomes)
{
    ty_buf *others = &outcomes->others;
    ty_message oldest;
    while (ty_packed_read(ty_buf_bytes(others), ty_buf_size(others), &oldest) && !in_window(outcomes, oldest.number))
        ty_buf_consume(others, ty_packed_size(&oldest));
    if (!ty_buf_size(others))
        ty_buf_release(others);
}

bool ty_outcomes_admit(ty_outcomes *outcomes, uint32_t number)
{
    if (number <= outcomes->highest)
        return false;
    uint32_t step = number - outcomes->highest;
    for (uint32_t back = 0; back < step && back < TY_REQUEST_WINDOW; back++)
        outcomes->plain[byte_of(number - back)] &= (uint8_t)~bit_of(number - back);
    outcomes->highest = number;
    if (outcomes->others.block)
        forget_old_replies(outcomes);
    return true;
}

void ty_outcomes_record(ty_outcomes *outcomes, const ty_message *reply)
{
    if (!in_window(outcomes, reply->number))
        return;
    if (!(reply->flags & TY_FLAG_ERROR) && reply->size_bytes == plain_reply(reply).size_bytes)
        outcomes->plain[byte_of(reply->number)] |= bit_of(reply->number);
    else
        ty_packed_write(ty_buf_extend(&outcomes->others, ty_packed_size(reply)), reply);
}

ty_outcome ty_outcomes_find(const ty_outcomes *outcomes, const ty_message *request, ty_message *reply)
{
    if (!in_window(outcomes, request->number))
        return TY_OUTCOME_FORGOTTEN;
    if (outcomes->plain[byte_of(request->number)] & bit_of(request->number)) {
        *reply = plain_reply(request);
        return TY_OUTCOME_FOUND;
    }
    size_t offset = 0;
    ty_outcome outcome = TY_OUTCOME_NEVER_RAN;
    for (ty_message kept;
         ty_packed_next(ty_buf_bytes(&outcomes->others), ty_buf_size(&outcomes->others), &offset, &kept);) {
        if (kept.number == request->number) {
            *reply = kept;
            outcome = TY_OUTCOME_FOUND;
        }
    }
    return outcome;
}
