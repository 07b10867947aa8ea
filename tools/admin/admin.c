/* `tyr admin`, `tyr status` and `tyr reload`. They know no command: the cluster does. */
#include "admin/tokens.h"
#include "base/arguments.h"
#include "base/memory.h"
#include "tools/admin/access.h"
#include "tools/admin/table.h"
#include "tools/admin/watch.h"
#include "tools/command.h"

#include <stdio.h>
#include <string.h>

#define OPTIONS                                                                                      \
    "  --dir DIR          the cluster that tyr up runs there, with its development token\n"          \
    "  --at HOST:PORT     or the admin port of any process of a cluster\n"                           \
    "  --token-file FILE  holds the admin token (default with --at: the variable TYR_ADMIN_TOKEN)\n" \
    "  --process NAME     ask only this process\n"                                                   \
    "  --json             print the answer as it came\n"

static const char status_usage[] = "Usage: tyr status (--dir DIR | --at HOST:PORT) [OPTION]...\n"
                                   "Shows every process of a cluster, and fails if one does not answer.\n\n" OPTIONS;

static const char reload_usage[] =
    "Usage: tyr reload (--dir DIR | --at HOST:PORT) [OPTION]...\n"
    "Loads rebuilt and newly listed modules, and changed tables, into a running cluster. Players stay connected.\n"
    "A process in which one does not load keeps its old ones.\n\n" OPTIONS
    "  --watch            run make and reload whenever a file below the current folder is saved\n";

static const char admin_usage[] =
    "Usage: tyr admin (--dir DIR | --at HOST:PORT) [OPTION]... [COMMAND [FIELD=VALUE | JSON]...]\n"
    "       tyr admin new-token FILE NAME read|full\n"
    "Runs a command of the admin API, or lists the cluster's commands. new-token prints a new token, and adds its\n"
    "hash to FILE, which admin.tokens_file names.\n\n" OPTIONS "\n"
    "  tyr admin --dir .tyr log-level level=debug --process world-1\n";

static const struct option known_options[] = {
    {"dir", required_argument, NULL, 'd'},
    {"at", required_argument, NULL, 'a'},
    {"token-file", required_argument, NULL, 't'},
    {"process", required_argument, NULL, 'p'},
    {"json", no_argument, NULL, 'j'},
    {"watch", no_argument, NULL, 'w'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct options {
    ty_admin_access access;
    const char *process;
    bool json, watches;
} options;

static ty_status read_options(options *given, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;) {
        if (letter == 'd')
            given->access.dir = optarg;
        else if (letter == 'a')
            given->access.at = optarg;
        else if (letter == 't')
            given->access.token_file = optarg;
        else if (letter == 'p')
            given->process = optarg;
        else if (letter == 'j')
            given->json = true;
        else if (letter == 'w' && strcmp(argv[0], "reload") == 0)
            given->watches = true;
        else
            return letter == 'h' ? TY_CANCELLED : ty_argument_refuse(letter, argv, error);
    }
    return TY_OK;
}

static ty_status make_token(int count, char **words, ty_error *error)
{
    if (count != 3 || (strcmp(words[2], "read") != 0 && strcmp(words[2], "full") != 0))
        return ty_fail(error, TY_INVALID_ARGUMENT, "new-token takes FILE, NAME, and read or full");
    ty_admin_token token;
    TY_TRY(ty_tokens_add(words[0], words[1], strcmp(words[2], "full") == 0, &token, error));
    puts(token.text);
    return TY_OK;
}

/* Values go as strings, and the command's process reads each as what its field is. */
static ty_status read_fields(json_t *request, int count, char **words, ty_error *error)
{
    for (int i = 0; i < count; i++) {
        const char *word = words[i], *equals = strchr(word, '=');
        int failed = -1;
        if (*word == '{')
            failed = json_object_update_new(request, json_loads(word, JSON_REJECT_DUPLICATES, NULL));
        else if (equals)
            failed = json_object_setn_new(request, word, (size_t)(equals - word), json_string(equals + 1));
        if (failed)
            return ty_fail(error, TY_INVALID_ARGUMENT, "'%s' is neither FIELD=VALUE nor a JSON object", word);
    }
    return TY_OK;
}

/* A reply that is only a list of objects has a row for each. */
static void add_rows(json_t *rows, json_t *process, json_t *reply)
{
    json_t *only = json_object_size(reply) == 1 ? json_object_iter_value(json_object_iter(reply)) : NULL;
    bool is_list = json_is_object(json_array_get(only, 0));
    for (size_t i = 0; i < (is_list ? json_array_size(only) : 1); i++) {
        json_t *row = json_pack("{s:O*}", "process", process);
        json_object_update(row, is_list ? json_array_get(only, i) : reply);
        json_array_append_new(rows, row);
    }
}

static ty_status show(const options *given, json_t *answer, ty_error *error)
{
    json_t *answers = json_object_get(answer, "answers"), *rows = json_array();
    size_t failures = 0;
    if (!answers)
        add_rows(rows, NULL, answer);
    for (size_t i = 0; i < json_array_size(answers); i++) {
        json_t *each = json_array_get(answers, i), *failure = json_object_get(each, "error");
        failures += failure != NULL;
        json_t *reply = failure ? json_pack("{s:O?}", "error", json_object_get(failure, "message"))
                                : json_incref(json_object_get(each, "reply"));
        add_rows(rows, json_object_get(each, "process"), reply);
        json_decref(reply);
    }
    if (!given->json)
        ty_admin_print_table(rows);
    json_decref(rows);
    if (failures)
        return ty_fail(error, TY_UNKNOWN, "%zu of %zu processes failed", failures, json_array_size(answers));
    return TY_OK;
}

static ty_status call(const options *given, const char *command, int count, char **words, ty_error *error)
{
    json_t *request = json_object(), *answer = NULL;
    ty_status status = read_fields(request, count, words, error);
    if (status == TY_OK)
        status = ty_admin_access_call(&given->access, command, given->process, request, &answer, error);
    if (answer && given->json) {
        json_dumpf(answer, stdout, JSON_COMPACT);
        putchar('\n');
    }
    if (status == TY_OK)
        status = show(given, answer, error);
    fflush(stdout);
    json_decref(request);
    json_decref(answer);
    return status;
}

static void reload_on_save(void *given)
{
    ty_error error;
    if (call(given, "reload", 0, NULL, &error) != TY_OK)
        fprintf(stderr, "tyr reload: %s\n", error.message);
}

/* `command` is NULL if the first word names it. */
static ty_status run(const char *command, int argc, char **argv, ty_error *error)
{
    options given = {0};
    TY_TRY(read_options(&given, argc, argv, error));
    if (command)
        TY_TRY(ty_argument_refuse_rest(argc, argv, error));
    else
        command = optind < argc ? argv[optind++] : "commands";
    if (strcmp(command, "new-token") == 0)
        return make_token(argc - optind, argv + optind, error);
    if (!given.access.dir == !given.access.at)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say which cluster, with either --dir DIR or --at HOST:PORT");
    if (given.watches)
        ty_watch(reload_on_save, &given);
    return call(&given, command, argc - optind, argv + optind, error);
}

int ty_command_admin(int argc, char **argv)
{
    ty_error error;
    return ty_command_end("admin", admin_usage, run(NULL, argc, argv, &error), &error);
}

int ty_command_reload(int argc, char **argv)
{
    ty_error error;
    return ty_command_end("reload", reload_usage, run("reload", argc, argv, &error), &error);
}

int ty_command_status(int argc, char **argv)
{
    ty_error error;
    return ty_command_end("status", status_usage, run("status", argc, argv, &error), &error);
}
