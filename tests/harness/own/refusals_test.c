/* What a real cluster would refuse must not pass inside a test. */
#include "chat.pb-c.h"
#include "echo.pb-c.h"
#include "torn.pb-c.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tyr/test.h>
#include <unistd.h>

static void expect_abort(void (*misuse)(void), const char *reason)
{
    FILE *said = tmpfile();
    ck_assert_ptr_nonnull(said);
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(fileno(said), STDERR_FILENO);
        misuse();
        _exit(EXIT_SUCCESS);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    char text[4096] = "";
    ck_assert_int_ge(pread(fileno(said), text, sizeof text - 1, 0), 0);
    fclose(said);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT && strstr(text, reason), "it said: %s", text);
}

static void share_an_opcode(void)
{
    TY_TEST_START(.config = "harness/own/clash.yaml");
}

static void send_too_much(void)
{
    static char text[5000];
    memset(text, 'a', sizeof text - 1);
    TY_TEST_START(.settings = TY_LIST("TYR_LIMITS__MESSAGE_BYTES=4096"));
    TY_TEST_SEND(ty_test_join("Ann"), chat__say, .text = text);
}

static void read_another_reply(void)
{
    TY_TEST_START();
    ty_test_player *ann = ty_test_join("Ann");
    TY_TEST_SEND(ann, chat__say, .text = "hello");
    (void)ty_test_reply(ann, echo__place);
}

START_TEST(two_services_cannot_share_an_opcode)
{
    expect_abort(share_an_opcode, "belongs to both");
}
END_TEST

START_TEST(a_request_keeps_to_the_gateways_limit)
{
    expect_abort(send_too_much, "limits.message_bytes");
}
END_TEST

START_TEST(a_reply_is_read_only_as_its_own_type)
{
    expect_abort(read_another_reply, "not with echo.Place");
}
END_TEST

START_TEST(a_record_that_lacks_a_required_field_is_not_written)
{
    TY_TEST_START(.settings = TY_LIST("TYR_LOGIN__MODULES=[account, role, torn]"));
    ck_assert_int_eq(TY_TEST_SEND(ty_test_join("Ann"), torn__write), TY_INTERNAL);
}
END_TEST

TY_TESTS(&two_services_cannot_share_an_opcode, &a_request_keeps_to_the_gateways_limit,
         &a_reply_is_read_only_as_its_own_type, &a_record_that_lacks_a_required_field_is_not_written);
