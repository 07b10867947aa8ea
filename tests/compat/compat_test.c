/* What each release left in its folder still works with this build. docs/compatibility.md says what a folder holds. */
#include "tests/compat/conversation.h"
#include "tests/compat/within.h"
#include "tests/integration/game.h"
#include "tests/integration/stores.h"

#include <glob.h>

typedef struct release {
    const char *folder, *built;
    const char *const *settings;
} release;

static void for_each_release(void (*check)(const release *old))
{
    glob_t found;
    ck_assert_msg(glob("tests/compat/[0-9]*", 0, NULL, &found) == 0, "run this in the repository's root");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *folder = ty_test_keep(realpath(found.gl_pathv[i], NULL)), *built = ty_test_built(found.gl_pathv[i]);
        check(&(release){folder, built,
                         TY_LIST(ty_test_format("TYR_PROCESS__MODULE_PATH=[\"%s\"]", built),
                                 ty_test_format("TYR_TABLES__FOLDER=%s/tables", folder),
                                 "PAYMENT_SECRET=test-only-payment-secret")});
    }
    globfree(&found);
}

#define FOR_EACH_RELEASE(test, check) \
    START_TEST(test)                  \
    {                                 \
        for_each_release(check);      \
    }                                 \
    END_TEST

static const char *path_of(const release *old, const char *file)
{
    return ty_test_format("%s/%s", old->folder, file);
}

static ty_cluster_desc game_of(const release *old)
{
    return (ty_cluster_desc){.yaml = ty_test_read(path_of(old, "tyr.yaml")), .settings = old->settings};
}

static ty_cluster *start(const release *old)
{
    ty_cluster_desc game = game_of(old);
    return ty_cluster_create(&game);
}

/* Programs */

static void run_client(const release *old, ty_cluster *cluster)
{
    ty_process_assert_sane(ty_stores_shell(
        ty_test_format("'%s/client' %s '%s'", old->built, ty_cluster_address(cluster, NULL), ty_cluster_ca_file()),
        NULL));
}

static void play(const release *old)
{
    ty_cluster *cluster = start(old);

    run_client(old, cluster);
    ty_outcome bots = TY_RUN("tyr", "bot", "--dir", ty_cluster_dir(cluster), "--count", "1", "--duration", "0.2",
                             "--scenario", ty_test_format("%s/bot.so", old->built));

    ck_assert_msg(bots.status == 0, "%s%s", bots.out, bots.err);
    ty_game_verify_ledger(cluster);
}
FOR_EACH_RELEASE(its_modules_serve_its_client_and_its_bot, play)

/* A copy, to lie beside the certificate that ty_cluster_create makes. */
static void load_settings(const release *old)
{
    TY_CLUSTER(.by_hand = true);
    const char *copy = ty_test_write("settings.yaml", ty_test_read(path_of(old, "settings.yaml")));
    for (const char *const *program = TY_LIST("tyr-gateway", "tyr-login", "tyr-world"); *program; program++) {
        ty_outcome checked = ty_process_run(TY_LIST(*program, "--check", "--config", copy), old->settings);
        ck_assert_str_eq(checked.err, "");
        ck_assert_int_eq(checked.status, 0);
    }
}
FOR_EACH_RELEASE(its_settings_load_without_a_warning, load_settings)

static void find_names(const release *old)
{
    ty_cluster *cluster = start(old);
    run_client(old, cluster); /* some metrics appear with the first request */
    ty_stores_shell(ty_test_format("'%s' '%s' '%s' '%s' '%s'", path_of(old, "../names.sh"), ty_test_built("."),
                                   ty_cluster_dir(cluster), path_of(old, "settings.yaml"), path_of(old, "names.txt")),
                    old->settings);
}
FOR_EACH_RELEASE(none_of_its_names_is_gone, find_names)

static void converse(const release *old)
{
    ty_conversation_play(path_of(old, "conversation.md"), old->settings);
}
FOR_EACH_RELEASE(its_conversation_gets_the_same_replies, converse)

/* Stored data */

static json_t *next_line(const char **text)
{
    size_t size = strcspn(*text, "\n");
    json_t *value = ty_json_parse(*text, size);
    *text += size + ((*text)[size] == '\n');
    return value;
}

/* `cluster` has not started yet. */
static void read_story(const release *old, ty_cluster *cluster, const char *store, const char *const *options)
{
    const char *dir = ty_cluster_dir(cluster), *data = path_of(old, store);
    ty_stores_shell(ty_test_format("cp '%s'/dir/* '%s'", old->folder, dir), NULL);
    ty_cluster_desc game = game_of(old);
    game.options = options;
    ty_cluster_start(cluster, &game);

    const char *now = ty_stores_shell(ty_test_format("'%s/story.sh' read '%s' '%s'", old->folder, dir, data), NULL);

    const char *path = ty_test_format("%s/answers.jsonl", data), *then = ty_test_read(path);
    ck_assert_msg(*then, "%s is missing", path);
    for (unsigned line = 1; *then || *now; line++) {
        const char *answer = now;
        ck_assert_msg(ty_json_is_within(next_line(&then), next_line(&now)), "%s:%u: the answer is now %.*s", path, line,
                      (int)TY_MIN(strcspn(answer, "\n"), 3000), answer);
    }
    ty_game_verify_ledger(cluster);
    ty_stores_shell(
        ty_test_format("for file in '%s'/dir/*; do cmp \"$file\" '%s'/\"${file##*/}\"; done", old->folder, dir), NULL);
    ty_cluster_stop(cluster);
}

static void open_redis(const release *old)
{
    ty_cluster *cluster = ty_stores_redis();
    const char *replies = ty_stores_shell(
        ty_test_format("redis-cli -u %s <'%s'", ty_stores_redis_url(cluster), path_of(old, "redis/dump.txt")), NULL);
    ck_assert_msg(!replies[strspn(replies, "OK0123456789\n")], "the dump did not load: %.1000s", replies);
    ty_cluster_stop(cluster);
    read_story(old, cluster, "redis", NULL);
}
FOR_EACH_RELEASE(what_it_stored_in_redis_opens_whole, open_redis)

static void open_postgres(const release *old)
{
    const char *url = ty_stores_postgres(NULL)->url;
    ty_stores_shell(ty_test_format("psql -Xq1 -v ON_ERROR_STOP=1 -f '%s' %s", path_of(old, "postgres/dump.sql"), url),
                    NULL);
    read_story(old, TY_CLUSTER(.by_hand = true), "postgres", TY_LIST("--store", url));
    ty_stores_shell(ty_test_format("psql -Xc 'SELECT at, entity, item, amount, balance, reason, counterpart, "
                                   "unique_id, revision, carried, stretch, id FROM tyr.ledger' %s",
                                   url),
                    NULL);
}
FOR_EACH_RELEASE(what_it_stored_in_postgres_opens_whole, open_postgres)

START_TEST(every_program_names_its_version)
{
    for (const char *const *program = TY_LIST("tyr", "tyr-gateway", "tyr-login", "tyr-world"); *program; program++) {
        ty_outcome asked = TY_RUN(*program, "--version");
        ck_assert_int_eq(asked.status, 0);
        ck_assert_str_eq(asked.out, ty_test_format("%s " TY_VERSION "\n", *program));
    }
    TY_ASSERT_CONTAINS(ty_test_read("client/js/package.json"), "\"version\": \"" TY_VERSION "\"");
}
END_TEST

TY_SUITE("compat", &its_modules_serve_its_client_and_its_bot, &its_settings_load_without_a_warning,
         &none_of_its_names_is_gone, &its_conversation_gets_the_same_replies, &what_it_stored_in_redis_opens_whole,
         &what_it_stored_in_postgres_opens_whole, &every_program_names_its_version);
