#include "tests/suite.h"
#include "wire/envelope.h"
#include "wire/outcomes.h"
#include "wire/replay.h"

#include <stdlib.h>

enum {
    LIMIT_BYTES = 4096,
    SLACK_BYTES = 2 * 8192,
};

static const uint8_t filler[3000];

/* A message that carries its own count, with a size that follows from it. */
static ty_message counted(uint32_t count)
{
    return (ty_message){.opcode = 300, .number = count, .body = filler, .size_bytes = count % 97 ? count % 61 : 3000};
}

static void assert_replays_from(const ty_replay *replay, uint32_t received)
{
    ty_buf copy = {0};
    ty_replay_copy(replay, received, &copy);
    ty_message message;
    bool in_order = true;
    for (size_t offset = 0; ty_packed_next(ty_buf_bytes(&copy), ty_buf_size(&copy), &offset, &message);)
        in_order &= message.number == ++received && message.size_bytes == counted(received).size_bytes;
    ck_assert(in_order);
    ck_assert_uint_eq(received, replay->sent);
    ty_buf_release(&copy);
}

START_TEST(a_replay_gives_exactly_what_was_missed_even_where_counts_wrap)
{
    unsigned seed = 1;
    uint32_t start = UINT32_MAX - 2000, acknowledged = start;
    ty_replay replay = {.first = start, .sent = start};
    for (int turn = 0; turn < 5000; turn++) {
        ty_message message = counted(replay.sent + 1);
        ty_replay_append(&replay, &message, LIMIT_BYTES);
        if (rand_r(&seed) % 300 == 0) {
            acknowledged += (uint32_t)rand_r(&seed) % (replay.sent - acknowledged + 1);
            ty_replay_acknowledge(&replay, acknowledged);
        }
        /* The furthest back that a client may be, and still be owed a replay. */
        uint32_t furthest = replay.sent;
        for (size_t bytes = 0; furthest != acknowledged; furthest--) {
            message = counted(furthest);
            if ((bytes += ty_packed_size(&message)) > LIMIT_BYTES)
                break;
        }
        ck_assert(ty_replay_reaches(&replay, furthest));
        assert_replays_from(&replay, furthest);
        ck_assert_uint_le(replay.kept_bytes, LIMIT_BYTES + SLACK_BYTES);
    }
    ck_assert(!ty_replay_reaches(&replay, start));
    ck_assert(!ty_replay_reaches(&replay, replay.sent + 1));
    ty_replay_release(&replay);
}

START_TEST(a_full_acknowledgement_frees_the_replay_and_a_false_one_does_nothing)
{
    ty_replay replay = {0};
    for (uint32_t count = 1; count <= 50; count++) {
        ty_message message = counted(count);
        ty_replay_append(&replay, &message, LIMIT_BYTES);
    }
    ty_replay_acknowledge(&replay, 51);
    assert_replays_from(&replay, 0);
    ty_replay_acknowledge(&replay, 50);
    ck_assert_ptr_null(replay.oldest);
    assert_replays_from(&replay, 50);
}

typedef enum fate {
    SKIPPED,
    SUCCEEDED,
    ANSWERED,
    REFUSED,
} fate;

static ty_message reply_for(const uint32_t *number, fate how)
{
    return (ty_message){.opcode = 300,
                        .flags = TY_FLAG_NUMBERED | (how == REFUSED ? TY_FLAG_ERROR : 0),
                        .number = *number,
                        .body = (const uint8_t *)number,
                        .size_bytes = how == SUCCEEDED ? 0 : sizeof *number};
}

static bool recalls(const ty_outcomes *outcomes, uint32_t number, fate how)
{
    ty_message found, expected = reply_for(&number, how);
    ty_outcome outcome = ty_outcomes_find(outcomes, &(ty_message){.opcode = 300, .number = number}, &found);
    if (outcomes->highest - number >= TY_REQUEST_WINDOW)
        return outcome == TY_OUTCOME_FORGOTTEN;
    if (how == SKIPPED)
        return outcome == TY_OUTCOME_NEVER_RAN;
    return outcome == TY_OUTCOME_FOUND && found.flags == expected.flags && found.number == number &&
           found.size_bytes == expected.size_bytes && memcmp(found.body, expected.body, found.size_bytes) == 0;
}

START_TEST(every_number_of_the_window_gets_its_first_outcome_whatever_the_gaps)
{
    static fate fates[20000];
    unsigned seed = 2;
    ty_outcomes outcomes = {0};
    for (uint32_t number = 1; number < 20000; number += rand_r(&seed) % 50 ? 1 : 1 + rand_r(&seed) % 600) {
        ck_assert(ty_outcomes_admit(&outcomes, number));
        ck_assert(!ty_outcomes_admit(&outcomes, number) && !ty_outcomes_admit(&outcomes, number - 1));
        fates[number] = rand_r(&seed) % 4;
        ty_message reply = reply_for(&number, fates[number]);
        if (fates[number] != SKIPPED)
            ty_outcomes_record(&outcomes, &reply);
        bool all = true;
        for (uint32_t old = number; old > 0 && number - old < 300; old--)
            all &= recalls(&outcomes, old, fates[old]);
        ck_assert_msg(all, "after number %u", number);
        ck_assert_uint_le(ty_buf_size(&outcomes.others), (size_t)TY_REQUEST_WINDOW * 20);
    }
    ty_outcomes_release(&outcomes);
}

START_TEST(an_envelope_is_whole_only_with_its_last_byte_and_lies_are_refused)
{
    ty_buf out = {0};
    ty_envelope_write(&out, (uint64_t[]){7, UINT64_MAX}, 2, &(ty_message){300, TY_FLAG_JSON, 4, 5, 2, (uint8_t *)"{}"});
    uint8_t *bytes = ty_buf_bytes(&out);
    size_t size = ty_buf_size(&out);
    ty_envelope read;
    for (size_t cut = 0; cut < size; cut++)
        ck_assert_int_eq(ty_envelope_read(bytes, cut, size, &read), TY_ENVELOPE_INCOMPLETE);
    ck_assert_int_eq(ty_envelope_read(bytes, size, size, &read), TY_ENVELOPE_WHOLE);
    ck_assert(read.size_bytes == size && read.count == 2 && ty_envelope_channel(&read, 1) == UINT64_MAX);
    ck_assert(read.message.opcode == 300 && read.message.flags == TY_FLAG_JSON && read.message.sender == 4);
    ck_assert(read.message.number == 5 && read.message.size_bytes == 2 && memcmp(read.message.body, "{}", 2) == 0);

    ck_assert_int_eq(ty_envelope_read(bytes, TY_ENVELOPE_HEADER_BYTES, 10, &read), TY_ENVELOPE_BROKEN);
    for (uint8_t count = 3; count < 6; count++) {
        bytes[4] = count;
        ck_assert_int_eq(ty_envelope_read(bytes, size, size, &read), TY_ENVELOPE_BROKEN);
    }
    ty_buf_release(&out);
}

TY_SUITE("stream", &a_replay_gives_exactly_what_was_missed_even_where_counts_wrap,
         &a_full_acknowledgement_frees_the_replay_and_a_false_one_does_nothing,
         &every_number_of_the_window_gets_its_first_outcome_whatever_the_gaps,
         &an_envelope_is_whole_only_with_its_last_byte_and_lies_are_refused);
