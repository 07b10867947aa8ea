/* Logging in through a platform, and giving such an account, or a guest, a name. */
#include "tests/integration/talk.h"

#include <sys/socket.h>

#define PASSWORD "correct horse"

static ty_cluster *start(const ty_mock *mock)
{
    const char *yaml = ty_test_format("login: {modules: [account, role, platform], threads: 2}\n"
                                      "world: {modules: [echo]}\n"
                                      "modules:\n  platform:\n    providers:\n"
                                      "      - {name: open, url: '%1$s/me', require: [{field: aud, equals: pets}]}\n"
                                      "      - {name: store, url: '%1$s/check?key={key}&ticket={token}',\n"
                                      "         key_variable: STORE_KEY, user_field: response.id}\n",
                                      mock->url);
    return TY_CLUSTER(.logins = 2, .yaml = yaml,
                      .settings = TY_LIST("no_proxy=*", "STORE_KEY=k&y", "TYR_HTTP__FETCH_MS=60000"));
}

static size_t present(ty_player *player, const char *platform, const char *token)
{
    return ty_player_send(player, "account.Platform", "{'platform': '%s', 'token': '%s'}", platform, token);
}

static ty_answer log_in(ty_player *player, const ty_mock *mock, unsigned code, const char *answer)
{
    size_t ticket = present(player, "open", "t0ken");
    ty_mock_respond(ty_mock_accept(mock, NULL), code, "", answer);
    return ty_player_reply(player, ticket);
}

static size_t claim(ty_player *player, const char *name)
{
    return ty_player_send(player, "account.Claim", "{'name': '%s', 'password': '" PASSWORD "'}", name);
}

START_TEST(a_platforms_user_has_one_account_on_that_platform)
{
    ty_mock mock = ty_mock_create();
    ty_cluster *cluster = start(&mock);
    ty_player *first = ty_player_connect(cluster, NULL), *later = ty_player_connect(cluster, NULL);
    const char *request;
    size_t ticket = present(first, "open", "t0ken");
    ty_mock_respond(ty_mock_accept(&mock, &request), 200, "", "{'sub': '42', 'aud': 'pets'}");
    TY_EXPECT_OK(ty_player_reply(first, ticket));
    TY_ASSERT_CONTAINS(request, "\r\nAuthorization: Bearer t0ken\r\n");
    ty_player_enter(first, "Ann");

    TY_EXPECT_OK(log_in(later, &mock, 200, "{'aud': 'pets', 'sub': 42}"));
    ck_assert_uint_eq(later->user, first->user);
    ck_assert_uint_eq(ty_player_enter(later, "Ann")->role, first->role);

    ty_player *other = ty_player_connect(cluster, NULL);
    ticket = present(other, "store", "a&b={key}");
    ty_mock_respond(ty_mock_accept(&mock, &request), 200, "", "{'response': {'id': '42'}}");
    TY_EXPECT_OK(ty_player_reply(other, ticket));
    TY_ASSERT_CONTAINS(request, "GET /check?key=k%26y&ticket=a%26b%3D%7Bkey%7D HTTP");
    ck_assert_uint_ne(other->user, first->user);

    /* The client knows it for a login, and so resumes its session. */
    ty_cluster_replace(cluster, "gateway-1", SIGKILL);
    TY_EXPECT_OK(ty_player_call(later, "echo.Echo", "{}"));
}
END_TEST

START_TEST(first_logins_at_once_make_one_account)
{
    ty_mock mock = ty_mock_create();
    ty_cluster *cluster = start(&mock);
    int asked[6];
    for (size_t i = 0; i < TY_COUNT(asked); i++) {
        present(ty_player_connect(cluster, NULL), "open", "t0ken");
        asked[i] = ty_mock_accept(&mock, NULL);
    }
    for (size_t i = 0; i < TY_COUNT(asked); i++)
        ty_mock_respond(asked[i], 200, "", "{'sub': '42', 'aud': 'pets'}");
    ty_cluster_stop(cluster);
    ty_cluster_start(cluster, NULL);
    ck_assert_uint_eq(ty_test_count(ty_cluster_redis(cluster, "KEYS *login:user/*"), "user/"), 1);
}
END_TEST

START_TEST(a_bad_token_is_told_from_a_platform_in_trouble)
{
    ty_mock mock = ty_mock_create();
    ty_cluster *cluster = start(&mock);
    ty_player *player = ty_player_connect(cluster, NULL);
    TY_EXPECT(log_in(player, &mock, 401, "{'sub': '42', 'aud': 'pets'}"), TY_UNAUTHENTICATED);
    TY_EXPECT(log_in(player, &mock, 200, "{'sub': '42', 'aud': 'another game'}"), TY_UNAUTHENTICATED);
    TY_EXPECT(log_in(player, &mock, 200, "{'sub': null, 'aud': 'pets'}"), TY_UNAUTHENTICATED);
    TY_EXPECT(log_in(player, &mock, 200, "{'sub': false, 'aud': 'pets'}"), TY_UNAUTHENTICATED);
    TY_EXPECT(log_in(player, &mock, 200, "<html>"), TY_UNAVAILABLE);
    TY_EXPECT(log_in(player, &mock, 500, ""), TY_UNAVAILABLE);
    TY_EXPECT(log_in(player, &mock, 429, ""), TY_UNAVAILABLE);
    TY_EXPECT(ty_player_reply(player, present(player, "unknown", "t0ken")), TY_NOT_FOUND);
    for (const char *const *token = TY_LIST("", "..", "a\\r\\nB: c", "é"); *token; token++)
        TY_EXPECT(ty_player_reply(player, present(player, "open", *token)), TY_UNAUTHENTICATED);
    ck_assert(!ty_talk_has_heard(mock.listener));
    shutdown(mock.listener, SHUT_RD); /* unlike a close, this keeps the port from other programs */
    TY_EXPECT(ty_player_reply(player, present(player, "store", "t0ken")), TY_UNAVAILABLE);
    ck_assert_uint_eq(ty_cluster_logged(cluster, "t0ken"), 0);
}
END_TEST

START_TEST(a_bad_provider_stops_the_start)
{
    static const char *const cases[][2] = {
        {"{url: 'https://a.example'}", "needs a name"},
        {"{name: a, url: 'ftp://a.example'}", "starts with https://"},
        {"{name: a, url: 'https://a.example{token}'}", "only behind its url's host"},
        {"{name: a, url: 'https://a.example/{key}', key_variable: NOT_SET_ANYWHERE}", "a variable that is set"},
    };
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ty_test_write("tyr.yaml", ty_test_format("login: {modules: [platform]}\nmodules: {platform: {providers: [%s]}}",
                                                 cases[i][0]));
        ty_outcome checked = TY_RUN("tyr-login", "--check");
        TY_ASSERT_CONTAINS(checked.err, "tyr.yaml:2: modules.platform.providers.0: ");
        TY_ASSERT_CONTAINS(checked.err, cases[i][1]);
    }
}
END_TEST

START_TEST(a_guest_becomes_a_named_account_and_keeps_its_roles)
{
    ty_cluster *cluster = TY_CLUSTER(.logins = 2);
    ty_player *ann = ty_player_join(cluster, "Ann"), *bob = ty_player_join(cluster, "Bob");
    TY_EXPECT(ty_player_call(ann, "account.Claim", "{'name': 'Winner', 'password': 'short'}"), TY_INVALID_ARGUMENT);
    size_t anns = claim(ann, "Winner"), bobs = claim(bob, "WINNER");
    bool ann_won = ty_player_reply(ann, anns).status == TY_OK;
    ty_player *winner = ann_won ? ann : bob, *loser = ann_won ? bob : ann;
    TY_EXPECT_OK(ty_player_reply(winner, ann_won ? anns : bobs));
    TY_EXPECT(ty_player_reply(loser, ann_won ? bobs : anns), TY_ALREADY_EXISTS);
    TY_EXPECT(ty_player_reply(winner, claim(winner, "Second")), TY_FAILED_PRECONDITION);
    TY_EXPECT_OK(ty_player_reply(loser, claim(loser, "Second")));
    TY_EXPECT_OK(ty_player_call(winner, "echo.Echo", "{}"));

    ty_player *named = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(named, "account.Login", "{'name': 'winner', 'password': '" PASSWORD "'}"));
    ck_assert_uint_eq(ty_player_enter(named, ann_won ? "Ann" : "Bob")->role, winner->role);

    ty_player *registered = ty_player_connect(cluster, NULL);
    TY_EXPECT_OK(ty_player_call(registered, "account.Register", "{'name': 'Third', 'password': '" PASSWORD "'}"));
    TY_EXPECT(ty_player_reply(registered, claim(registered, "Fourth")), TY_FAILED_PRECONDITION);
}
END_TEST

TY_SUITE("identities", &a_platforms_user_has_one_account_on_that_platform, &first_logins_at_once_make_one_account,
         &a_bad_token_is_told_from_a_platform_in_trouble, &a_bad_provider_stops_the_start,
         &a_guest_becomes_a_named_account_and_keeps_its_roles);
