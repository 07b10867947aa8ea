/* The stream across a lost connection, and requests that are sent again. */
#include "tests/integration/market.h"
#include "tests/integration/relay.h"

/* Connects anew and resumes. `*missed` gets the texts of the messages that came before the reply. */
static ty_raw *resume(ty_cluster *cluster, const char *gateway, ty_raw *old, const char **missed)
{
    ty_raw_close(old);
    ty_raw *raw = ty_raw_connect(cluster, gateway);
    raw->token = old->token;
    raw->stream = old->stream;
    raw->received = old->received;
    raw->number = old->number;
    uint32_t number = ty_raw_queue(raw, "session.Resume", "{'token': '%s', 'stream': '%" PRIu64 "', 'received': %u}",
                                   old->token, old->stream, old->received);
    const char *texts = "";
    for (;;) {
        ck_assert(ty_raw_read(raw));
        if (raw->message.opcode == ty_raw_opcode(raw, "session.Resume"))
            break;
        texts = ty_test_format("%s[%s]", texts, ty_json_text(ty_raw_answer(raw).body, "text"));
    }
    ck_assert_uint_eq(raw->message.number, number);
    TY_EXPECT_OK(ty_raw_answer(raw));
    if (missed)
        *missed = texts;
    return raw;
}

static void say(ty_player *player, const char *text)
{
    TY_EXPECT_OK(ty_player_call(player, "chat.Say", "{'text': '%s'}", text));
}

static const char *lines_of(ty_answer answer)
{
    return ty_game_join(TY_EXPECT_OK(answer), "lines");
}

START_TEST(a_resume_through_another_gateway_gets_exactly_the_counted_messages_it_missed)
{
    ty_cluster *cluster = TY_GAME(.gateways = 2);
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    ty_player *bob = ty_player_enter(ty_player_guest(ty_player_connect(cluster, "gateway-2")), "Bob");
    /* Some later tick shows him to Ann, who must not miss that too. */
    ck_assert_uint_eq(ty_json_number(ty_raw_push(ann, "view.Update").body, "entered.0.role"), bob->role);
    say(bob, "read");
    ty_raw_push(ann, "chat.Said");
    ty_raw_queue(ann, "chat.Say", "{'text': 'own'}");
    ty_raw_flush(ann);
    ty_player_push(bob, "chat.Said", 1);

    ty_cluster_signal(cluster, "gateway-1", SIGKILL);
    TY_EXPECT_OK(ty_player_call(bob, "notes.Shout", "{'pushBytes': 3}"));
    say(bob, "last");
    const char *missed;
    ty_raw *back = resume(cluster, "gateway-2", ann, &missed);

    ck_assert_str_eq(missed, "[own][][xxx][last]");
    ck_assert_uint_eq(back->stream, ann->stream);
    resume(cluster, "gateway-2", back, &missed);
    ck_assert_str_eq(missed, "");
}
END_TEST

/* The world is held until the gateway has asked it for the stream anew, so the old pushes arrive after that. */
START_TEST(a_resume_on_the_same_connection_gets_what_was_on_its_way_only_once)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_WORLD__THREADS=1"));
    ty_raw *ann = ty_raw_join(cluster, "Ann"), *stranger = ty_raw_connect(cluster, NULL);
    ty_cluster_signal(cluster, "world-1", SIGSTOP);
    int64_t before = ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_messages_total{direction=\"in\"}");
    ty_raw_queue(ann, "chat.Say", "{'text': 'once'}");
    uint32_t resuming = ty_raw_queue(ann, "session.Resume", "{'token': '%s', 'stream': '%" PRIu64 "', 'received': %u}",
                                     ann->token, ann->stream, ann->received);
    ty_raw_flush(ann);
    TY_AWAIT(ty_cluster_metric(cluster, "gateway-1", "tyr_gateway_messages_total{direction=\"in\"}") == before + 2);
    TY_EXPECT(ty_raw_call(stranger, "session.Resume", "{'token': '1.wrong'}"),
              TY_UNAUTHENTICATED); /* Redis has answered Ann's too */

    ty_cluster_signal(cluster, "world-1", SIGCONT);

    size_t said = 0;
    while (ty_raw_read(ann) && ann->message.number != resuming)
        said += ann->message.opcode == ty_raw_opcode(ann, "chat.Said");
    TY_EXPECT_OK(ty_raw_answer(ann));
    ck_assert_uint_eq(said, 1);
}
END_TEST

START_TEST(the_client_library_resumes_by_itself_when_its_gateway_is_killed)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    ty_cluster_signal(cluster, "gateway-1", SIGSTOP);
    size_t ticket = ty_player_send(ann, "notes.Seal", "{'text': 'once'}");
    ty_players_poll(0);

    ty_cluster_signal(cluster, "gateway-1", SIGKILL);

    ck_assert_str_eq(lines_of(ty_player_reply(ann, ticket)), "once");
    ck_assert_uint_eq(ann->interrupted, 1);
    ck_assert_uint_eq(ann->back, 1);
    ck_assert_uint_eq(ann->opened, 1);
}
END_TEST

START_TEST(past_replay_bytes_a_resume_gets_a_fresh_stream)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__REPLAY_BYTES=1000"));
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    ty_player *bob = ty_player_join(cluster, "Bob");
    ty_raw_close(ann);

    for (int i = 0; i < 50; i++) /* a replay keeps up to two chunks of 8 KiB more than its limit */
        say(bob, ty_test_repeat("x", 400));
    const char *missed;
    ty_raw *back = resume(cluster, NULL, ann, &missed);

    ck_assert_uint_ne(back->stream, ann->stream);
    ck_assert_str_eq(missed, "[][][][]"); /* Opened, bag.State, notes.State and view.Update */
}
END_TEST

START_TEST(past_resume_ms_the_role_is_saved_and_a_resume_gets_a_fresh_stream)
{
    ty_cluster *cluster = TY_GAME(.settings = TY_LIST("TYR_LIMITS__RESUME_MS=50"));
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    uint64_t began_ms = ty_clock_ms();
    TY_EXPECT_OK(ty_raw_call(ann, "notes.Write", "{'text': 'kept'}"));

    ty_raw_close(ann);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_world_roles") == 0);
    ck_assert_uint_ge(ty_clock_ms() - began_ms, 45);
    ty_raw *back = resume(cluster, NULL, ann, NULL);

    ck_assert_uint_ne(back->stream, ann->stream);
    ck_assert_str_eq(lines_of(ty_raw_call(back, "notes.Read", "{}")), "kept");
}
END_TEST

/* One request of each outcome. Run a second time, each would end otherwise. */
static const struct {
    const char *name, *body;
    ty_status first, repeat;
} requests[] = {
    {"notes.Write", "{'text': 'ordinary'}", TY_OK, TY_REPLY_LOST},
    {"notes.Seal", "{'text': 'refused', 'refuse': true}", TY_ABORTED, TY_ABORTED},
    {"notes.Seal", "{'text': 'durable'}", TY_OK, TY_OK},
    {"shop.Buy", "{'item': 2, 'count': 600}", TY_OK, TY_OK},
    {"shop.Buy", "{'item': 2, 'count': 500}", TY_FAILED_PRECONDITION, TY_FAILED_PRECONDITION},
    {"shop.Buy", "{'item': 2, 'count': 1}", TY_OK, TY_OK},
};

/* Sends those, has the world get `signal_number` unless that is 0, resumes, and sends them again. */
static void repeat_after(int signal_number)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    uint32_t before = ann->number;
    json_t *first[TY_COUNT(requests)];
    for (size_t i = 0; i < TY_COUNT(requests); i++)
        first[i] = TY_EXPECT(ty_raw_call(ann, requests[i].name, "%s", requests[i].body), requests[i].first);

    if (signal_number)
        ty_cluster_replace(cluster, "world-1", signal_number);
    ann = resume(cluster, NULL, ann, NULL);

    ann->number = before;
    for (size_t i = 0; i < TY_COUNT(requests); i++) {
        json_t *again = TY_EXPECT(ty_raw_call(ann, requests[i].name, "%s", requests[i].body), requests[i].repeat);
        ck_assert_msg(requests[i].repeat == TY_REPLY_LOST || json_equal(again, first[i]), "outcome %zu differs", i);
    }
    ck_assert_str_eq(lines_of(ty_raw_call(ann, "notes.Read", "{}")), "ordinary durable");
    ck_assert_uint_eq(ty_json_number(TY_EXPECT_OK(ty_raw_call(ann, "bag.List", "{}")), "items.1.count"), 601);
    ty_game_verify_ledger(cluster);
}

START_TEST(a_repeat_gets_its_first_outcome_on_the_same_world)
{
    repeat_after(0);
}
END_TEST

START_TEST(a_repeat_gets_its_first_outcome_on_the_successor_of_a_killed_world)
{
    repeat_after(SIGKILL);
}
END_TEST

START_TEST(a_repeat_gets_its_first_outcome_on_the_successor_of_a_drained_world)
{
    repeat_after(SIGTERM);
}
END_TEST

START_TEST(a_repeat_of_a_request_that_still_waits_does_not_start_it_again)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    uint32_t slow = ty_raw_queue(ann, "notes.Seal", "{'text': 'slow', %s}", ty_game_gate(false));
    TY_EXPECT_OK(ty_raw_call(ann, "echo.Echo", "{}"));
    ann = resume(cluster, NULL, ann, NULL);

    ann->number = slow - 1;
    ty_raw_queue(ann, "notes.Seal", "{'text': 'slow', %s}", ty_game_gate(false));
    ty_raw_flush(ann);
    TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_repeated_requests_total") == 1);
    ty_game_open_gate();

    ck_assert_str_eq(lines_of(ty_raw_reply(ann, slow)), "slow");
    ck_assert_uint_eq(ty_cluster_logged(cluster, "slow waits"), 1);
}
END_TEST

START_TEST(a_durable_request_that_died_waiting_is_reported_as_not_applied)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    size_t slow = ty_player_send(ann, "notes.Seal", "{'text': 'slow', %s}", ty_game_gate(false));
    TY_EXPECT_OK(ty_player_call(ann, "notes.Seal", "{'text': 'quick'}"));

    ty_cluster_signal(cluster, "world-1", SIGKILL);
    ty_game_open_gate();

    TY_EXPECT(ty_player_reply(ann, slow), TY_UNAVAILABLE);
    ck_assert_str_eq(ty_game_lines(ann), "quick");
}
END_TEST

/* The other owner may have applied what the client is about to resend. */
START_TEST(a_resume_is_not_served_from_memory_if_another_owner_has_had_the_role)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    TY_EXPECT_OK(ty_raw_call(ann, "notes.Seal", "{'text': 'stored'}"));
    TY_EXPECT_OK(ty_raw_call(ann, "notes.Write", "{'text': 'outdated'}"));

    ty_cluster_redis(cluster, "HSET tyr:record:role:%" PRIu64 " version 1:99:1", ann->role);
    ann = resume(cluster, NULL, ann, NULL);

    ck_assert_str_eq(lines_of(ty_raw_call(ann, "notes.Read", "{}")), "stored");
}
END_TEST

START_TEST(others_neither_wait_for_the_write_that_admits_a_resume_nor_prolong_it)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *store = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_game_add(cluster, "world-1", TY_LIST(ty_relay_setting(store, "STORE"), "TYR_WORLD__THREADS=1"));
    ty_raw *old = ty_raw_join(cluster, "Ann"), *ann = ty_raw_connect(cluster, NULL);
    ty_player *bob = ty_player_join(cluster, "Bob");
    ty_relay_set_trap(store, "role:", TY_RELAY_AFTER);
    uint32_t resuming = ty_raw_queue(ann, "session.Resume", "{'token': '%s'}", old->token);
    ty_raw_flush(ann);
    TY_AWAIT(ty_relay_has_caught(store));

    TY_EXPECT_OK(ty_player_call(bob, "trade.Offer",
                                "{'to': '%" PRIu64 "', 'gives': {'items': [{'item': 1, 'count': 1}]}}", old->role));
    ty_relay_release(store);

    TY_EXPECT_OK(ty_raw_reply(ann, resuming));
}
END_TEST

START_TEST(a_gift_in_every_commit_does_not_keep_a_player_out)
{
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *store = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_game_add(cluster, "world-1", TY_LIST(ty_relay_setting(store, "STORE"), "TYR_WORLD__THREADS=1"));
    ty_raw *old = ty_raw_join(cluster, "Ann"), *ann = ty_raw_connect(cluster, NULL), *bob = ty_raw_join(cluster, "Bob");
    int64_t served = ty_cluster_metric(cluster, "world-1", "tyr_requests_total");
    ty_relay_set_trap(store, "role:", TY_RELAY_AFTER);
    uint32_t resuming = ty_raw_queue(ann, "session.Resume", "{'token': '%s'}", old->token), gifts[12];
    ty_raw_flush(ann);

    for (size_t i = 0; i < TY_COUNT(gifts); i++) {
        TY_AWAIT(ty_relay_has_caught(store));
        gifts[i] = ty_raw_queue(bob, "trade.Give", "{'to': '%" PRIu64 "', 'item': 1, 'count': 1}", old->role);
        ty_raw_flush(bob);
        TY_AWAIT(ty_cluster_metric(cluster, "world-1", "tyr_requests_total") > served + (int64_t)i);
        ty_relay_set_trap(store, "role:", TY_RELAY_AFTER);
        ty_relay_release(store);
    }

    TY_AWAIT(ty_relay_has_caught(store));
    TY_EXPECT_OK(ty_raw_reply(ann, resuming));
    ty_relay_release(store);
    size_t refused = 0;
    for (size_t i = 0; i < TY_COUNT(gifts); i++)
        refused += ty_raw_reply(bob, gifts[i]).status != TY_OK;
    ck_assert_uint_eq(refused, 1);
}
END_TEST

START_TEST(a_durable_call_in_every_commit_does_not_keep_a_player_out)
{
    enum {
        POKES = 12
    };
    ty_cluster *cluster = TY_MARKET(.worlds = TY_NONE);
    ty_relay *store = ty_relay_create(ty_cluster_port(cluster, "redis", "redis"));
    ty_game_add(cluster, "world-1", TY_LIST(ty_relay_setting(store, "STORE"), "TYR_WORLD__THREADS=1"));
    ty_raw *old = ty_raw_join(cluster, "Ann"), *ann = ty_raw_connect(cluster, NULL), *bob = ty_raw_join(cluster, "Bob");
    ty_relay_set_trap(store, "role:", TY_RELAY_AFTER);
    uint32_t resuming = ty_raw_queue(ann, "session.Resume", "{'token': '%s'}", old->token);
    ty_raw_flush(ann);

    for (int i = 0; i < POKES; i++) {
        TY_AWAIT(ty_relay_has_caught(store));
        TY_EXPECT_OK(ty_raw_call(bob, "till.Poke", "{'to': '%" PRIu64 "'}", old->role));
        TY_EXPECT_OK(ty_raw_call(bob, "echo.Echo", "{}")); /* by now the call has arrived */
        ty_relay_set_trap(store, "role:", TY_RELAY_AFTER);
        ty_relay_release(store);
    }

    TY_AWAIT(ty_relay_has_caught(store));
    TY_EXPECT_OK(ty_raw_reply(ann, resuming));
    ty_relay_release(store);
    TY_AWAIT(ty_market_total(cluster, TY_RECEIPT, "held") == POKES);
}
END_TEST

/* As when a gateway that was following the role has stalled, and the client has resumed through another. */
START_TEST(the_next_owner_does_not_admit_a_connection_that_is_older_than_the_last_one)
{
    ty_cluster *cluster = TY_GAME();
    ty_raw *ann = ty_raw_join(cluster, "Ann");
    ty_cluster_replace(cluster, "world-1", SIGKILL);
    ty_cluster_redis(cluster, "HSET tyr:session:%" PRIu64 " attachment 8000000000000000", ann->user);
    uint64_t user = ann->user;
    ann = resume(cluster, NULL, ann, NULL);
    ty_cluster_replace(cluster, "world-1", SIGKILL);

    ty_cluster_redis(cluster, "HSET tyr:session:%" PRIu64 " attachment 1", user);
    ty_raw *older = ty_raw_connect(cluster, NULL);
    ty_raw_queue(older, "session.Resume", "{'token': '%s'}", ann->token);

    ck_assert(ty_raw_read(older));
    ck_assert_uint_eq(older->message.opcode, ty_raw_opcode(older, "session.Interrupted"));
    ty_game_await_log(cluster, "has Redis's clock gone back?");
}
END_TEST

START_TEST(a_new_session_numbers_its_requests_anew)
{
    ty_cluster *cluster = TY_GAME();
    ty_player *ann = ty_player_join(cluster, "Ann");
    for (int i = 0; i < 5; i++)
        TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));

    ann = ty_game_return(cluster, ann);
    TY_EXPECT_OK(ty_game_enter(ann));
    for (int i = 0; i < 5; i++)
        TY_EXPECT_OK(ty_player_call(ann, "shop.Buy", "{'item': 2, 'count': 1}"));

    ck_assert_uint_eq(ty_game_count(ann, TY_POTION), 10);
}
END_TEST

TY_SUITE("resume", &a_resume_through_another_gateway_gets_exactly_the_counted_messages_it_missed,
         &a_resume_on_the_same_connection_gets_what_was_on_its_way_only_once,
         &the_client_library_resumes_by_itself_when_its_gateway_is_killed,
         &past_replay_bytes_a_resume_gets_a_fresh_stream,
         &past_resume_ms_the_role_is_saved_and_a_resume_gets_a_fresh_stream,
         &a_repeat_gets_its_first_outcome_on_the_same_world,
         &a_repeat_gets_its_first_outcome_on_the_successor_of_a_killed_world,
         &a_repeat_gets_its_first_outcome_on_the_successor_of_a_drained_world,
         &a_repeat_of_a_request_that_still_waits_does_not_start_it_again,
         &a_durable_request_that_died_waiting_is_reported_as_not_applied,
         &a_resume_is_not_served_from_memory_if_another_owner_has_had_the_role,
         &others_neither_wait_for_the_write_that_admits_a_resume_nor_prolong_it,
         &a_gift_in_every_commit_does_not_keep_a_player_out, &a_durable_call_in_every_commit_does_not_keep_a_player_out,
         &the_next_owner_does_not_admit_a_connection_that_is_older_than_the_last_one,
         &a_new_session_numbers_its_requests_anew);
