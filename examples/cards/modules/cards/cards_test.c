#include "bag.pb-c.h"
#include "cards.pb-c.h"

#include <tyr/test.h>

typedef struct table {
    ty_test_player *players[2];
    const Cards__Seat *seats[2];
} table;

static const Cards__Seat *next_seat(ty_test_player *player)
{
    const Cards__Seat *seat = ty_test_push(player, cards__seat);
    ck_assert_ptr_nonnull(seat);
    return seat;
}

static uint64_t gold(ty_test_player *player)
{
    TY_TEST_OK(player, bag__list);
    return ty_test_reply(player, bag__state)->items[0]->count;
}

static ty_test_player *join(const char *name)
{
    ty_test_player *player = ty_test_join(name);
    ck_assert_int_eq(next_seat(player)->phase, CARDS__PHASE__IDLE);
    TY_TEST_OK(player, cards__join);
    ck_assert_int_eq(next_seat(player)->phase, CARDS__PHASE__WAITING);
    return player;
}

/* A stream that opens anew repeats the view, so this reads on to the one with that many cards in both hands. */
static void catch_up(table *at, size_t cards)
{
    for (int i = 0; i < 2; i++) {
        const Cards__Seat *seat;
        do
            seat = at->seats[i] = next_seat(at->players[i]);
        while (!seat->match || 10 - 2 * (seat->my_tricks + seat->their_tricks) - (seat->led != 0) != cards);
    }
}

static table pair(void)
{
    table at = {0};
    at.players[0] = join("Ann");
    at.players[1] = join("Bob");
    catch_up(&at, 10);
    return at;
}

/* Kills one of `victims` before each card, while there are any. */
static void play_out(table *at, const char *const *victims)
{
    for (size_t cards = 10; at->seats[0]->phase < CARDS__PHASE__WON; catch_up(at, --cards)) {
        if (*victims)
            ty_test_kill(*victims++);
        int up = at->seats[1]->phase == CARDS__PHASE__MY_TURN;
        TY_TEST_OK(at->players[up], cards__play, .card = at->seats[up]->hand[0]);
    }
    int winner = at->seats[1]->phase == CARDS__PHASE__WON;
    ck_assert_uint_eq(at->seats[winner]->my_tricks, 3);
    ck_assert_int_eq(at->seats[!winner]->phase, CARDS__PHASE__LOST);
    ck_assert_uint_eq(gold(at->players[winner]), 1100);
    ck_assert_uint_eq(gold(at->players[!winner]), 900);
}

START_TEST(only_a_card_of_ones_own_is_played_and_only_in_turn)
{
    TY_TEST_START();
    table at = pair();
    ty_test_player *ann = at.players[0], *bob = at.players[1];

    ck_assert_int_eq(TY_TEST_SEND(bob, cards__play, .card = at.seats[1]->hand[0]), TY_FAILED_PRECONDITION);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(TY_TEST_SEND(ann, cards__play, .card = at.seats[1]->hand[i]), TY_NOT_FOUND);
    ck_assert_int_eq(TY_TEST_SEND(ann, cards__join), TY_FAILED_PRECONDITION);
    ck_assert_uint_eq(gold(ann), 900);
}
END_TEST

START_TEST(the_higher_card_takes_the_trick)
{
    TY_TEST_START();
    table at = pair();
    uint32_t anns = at.seats[0]->hand[0], bobs = at.seats[1]->hand[0];

    TY_TEST_OK(at.players[0], cards__play, .card = anns);
    TY_TEST_OK(at.players[1], cards__play, .card = bobs);

    catch_up(&at, 8);
    ck_assert_uint_eq(at.seats[bobs > anns]->my_tricks, 1);
    ck_assert_int_eq(at.seats[bobs > anns]->phase, CARDS__PHASE__MY_TURN);
}
END_TEST

START_TEST(a_stake_that_finds_no_opponent_comes_back)
{
    TY_TEST_START();
    ty_test_player *ann = join("Ann");

    ty_test_jump(60000);

    ck_assert_int_eq(next_seat(ann)->phase, CARDS__PHASE__IDLE);
    ck_assert_uint_eq(gold(ann), 1000);
}
END_TEST

START_TEST(a_late_player_loses_and_an_absent_winner_is_paid_once)
{
    TY_TEST_START();
    table at = pair();
    ty_test_player *bob = at.players[1];
    ty_test_leave(bob);
    ty_test_kill("dealing-1");

    ty_test_jump(29000);
    ck_assert_ptr_null(ty_test_push(at.players[0], cards__seat));
    ty_test_run(2000);
    ck_assert_int_eq(next_seat(at.players[0])->phase, CARDS__PHASE__LOST);

    ty_test_kill("dealing-1");
    ty_test_kill("world-1");
    ty_test_jump(60000);
    ty_test_enter(bob);
    ck_assert_int_eq(next_seat(bob)->phase, CARDS__PHASE__WON);
    ck_assert_uint_eq(gold(bob), 1100);
    ck_assert_uint_eq(ty_test_items((ty_ref){"match", 1}, 1), 0);
}
END_TEST

START_TEST(a_player_who_comes_back_has_the_same_hand)
{
    TY_TEST_START();
    table at = pair();

    ty_test_leave(at.players[0]);
    ty_test_enter(at.players[0]);

    const Cards__Seat *seat = next_seat(at.players[0]);
    ck_assert_uint_eq(seat->n_hand, 5);
    ck_assert_mem_eq(seat->hand, at.seats[0]->hand, 5 * sizeof *seat->hand);
    play_out(&at, (const char *[]){NULL});
}
END_TEST

START_TEST(a_match_outlives_every_process)
{
    TY_TEST_START(.cluster = true);
    table at = pair();
    play_out(&at, (const char *[]){"dealing-1", "world-1", "login-1", "gateway-1", NULL});
}
END_TEST

TY_TESTS(&only_a_card_of_ones_own_is_played_and_only_in_turn, &the_higher_card_takes_the_trick,
         &a_stake_that_finds_no_opponent_comes_back, &a_late_player_loses_and_an_absent_winner_is_paid_once,
         &a_player_who_comes_back_has_the_same_hand, &a_match_outlives_every_process);
