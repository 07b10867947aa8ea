/* Tests of modules, for Check. docs/testing.md is the guide. Link with -ltyr-test and Check.
 *
 * A test has one game, which is either inside its own process or a real cluster. Nothing is freed or stopped by hand:
 * what these functions return lives until the test ends. A misuse, or a game that does not start, says why and aborts.
 */
#ifndef TYR_TEST_H
#define TYR_TEST_H

#ifndef TY_TEST_LIBRARY /* which itself builds without Check */
#include <check.h>
#endif
#include <tyr/tyr.h>

/* The `main` of a test program: TY_TESTS(&one_test, &another). */
#define TY_TESTS(...)                                               \
    int main(void)                                                  \
    {                                                               \
        const TTest *const *const tests[] = {__VA_ARGS__};          \
        Suite *suite = suite_create(__FILE__);                      \
        for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) { \
            TCase *alone = tcase_create((*tests[i])->name);         \
            tcase_set_timeout(alone, 60);                           \
            tcase_add_test(alone, *tests[i]);                       \
            suite_add_tcase(suite, alone);                          \
        }                                                           \
        SRunner *runner = srunner_create(suite);                    \
        srunner_run_all(runner, CK_ENV);                            \
        int failed = srunner_ntests_failed(runner);                 \
        srunner_free(runner);                                       \
        return failed != 0;                                         \
    }                                                               \
    _Static_assert(1, "takes the semicolon")

typedef struct ty_test_desc {
    const char *config; /* ./tyr.yaml if there is one, else the demo's */
    ty_list settings;   /* laid over it, as "TYR_MODULES__BAG__CAPACITY=5" */

    /* Without it, the game's services run inside the test, on one thread, with a store in memory and a clock that
     * stands still unless the test moves it or waits for a reply. With it, `tyr up` runs them, with real time and
     * Redis. */
    bool cluster;
    unsigned gateways, worlds; /* of a cluster; 1 each */
    uint64_t now_ms;           /* inside: the wall clock at the start; 2030-01-01 00:00 UTC */
    uint64_t reserved[8];
} ty_test_desc;

/* Starts the game, and returns once it serves. A test calls it once, first: TY_TEST_START(.cluster = true). */
#define TY_TEST_START(...) ty_test_start(&(ty_test_desc){__VA_ARGS__})
TY_API void ty_test_start(const ty_test_desc *desc);

typedef struct ty_test_player ty_test_player;

/* A new account with a new role, in the world. A cluster needs the modules `account` and `role` for it. */
TY_API ty_test_player *ty_test_join(const char *name);

/* The id of the player's role. */
TY_API uint64_t ty_test_role(const ty_test_player *player);

/* `role.Leave`, and `role.Enter` again, which opens a new stream. Both must succeed. */
TY_API void ty_test_leave(ty_test_player *player);
TY_API void ty_test_enter(ty_test_player *player);

/* Sends a request with these fields, and returns the status of its reply:
 *     ck_assert_int_eq(TY_TEST_SEND(ann, shop__buy, .item = 2, .count = 1), TY_OK); */
#define TY_TEST_SEND(player, message, ...) \
    ty_test_send(player, &(TY_TYPE(message)){.base = PROTOBUF_C_MESSAGE_INIT(&message##__descriptor), __VA_ARGS__}.base)
TY_API ty_status ty_test_send(ty_test_player *player, const ProtobufCMessage *request);

/* The same for one that must succeed: otherwise the test fails, with the refusal's text. */
#define TY_TEST_OK(player, ...) \
    ck_assert_msg(TY_TEST_SEND(player, __VA_ARGS__) == TY_OK, "refused: %s", ty_test_refusal(player))

/* The reply to the player's latest request, which has succeeded; or the text of its refusal, or "". */
#define ty_test_reply(player, message) ((const TY_TYPE(message) *)ty_test_reply_of(player, &message##__descriptor))
TY_API const void *ty_test_reply_of(const ty_test_player *player, const ProtobufCMessageDescriptor *type);
TY_API const char *ty_test_refusal(const ty_test_player *player);

/* Takes the player's oldest push of that type, or gives NULL. In a cluster it waits up to ten seconds for one.
 * Each module's view is among them, once for each stream that has opened: after joining, entering, and perhaps a kill.
 */
#define ty_test_push(player, message) ((const TY_TYPE(message) *)ty_test_push_of(player, &message##__descriptor))
TY_API const void *ty_test_push_of(ty_test_player *player, const ProtobufCMessageDescriptor *type);

/* Kills a process, such as "world-1", or "ranking-1" of a game's own service, and returns once its successor runs.
 * Inside the test, every entity of that service loses what is not saved. Players resume. */
TY_API void ty_test_kill(const char *process);

/* The rest is only for a game inside the test. */

/* Lets time pass, with every tick and timer in its turn. */
TY_API void ty_test_run(uint64_t duration_ms);

/* Moves the clocks at once, as after a long pause: each timer that is then due fires once. For hours and days. Ten
 * milliseconds more then pass, in which entities wake. */
TY_API void ty_test_jump(uint64_t duration_ms);

/* What the store has of an entity now, which an ordinary change reaches within `world.save_ms`: a module's state, or
 * NULL; and the count of an item. */
#define ty_test_saved(entity, message) ((const TY_TYPE(message) *)ty_test_saved_of(entity, &message##__descriptor))
TY_API const void *ty_test_saved_of(ty_ref entity, const ProtobufCMessageDescriptor *type);
TY_API uint64_t ty_test_items(ty_ref entity, uint32_t item);

typedef struct ty_test_entry {
    uint32_t item;
    int64_t amount;
    uint64_t balance;
    uint64_t unique; /* its id, or 0 */
    const char *reason, *counterpart;
    uint64_t reserved[4];
} ty_test_entry;

/* Its stored entries, oldest first. Their number is written to `*count`. */
TY_API const ty_test_entry *ty_test_ledger(ty_ref entity, size_t *count);

/* The player's role, for those three. */
TY_API ty_ref ty_test_ref(const ty_test_player *player);

#endif
