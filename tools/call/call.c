/* `tyr call`: its options, logging in, and the messages in turn. */
#include "base/arguments.h"
#include "base/buf.h"
#include "base/memory.h"
#include "tools/call/caller.h"
#include "tools/command.h"
#include "tools/gateways.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

static const char usage[] =
    "Usage: tyr call [OPTION]... MESSAGE [BODY] [MESSAGE [BODY]]...\n"
    "Sends each message in turn, and prints replies and pushes as JSON lines. Stops at the first refusal.\n"
    "A BODY is a JSON object, or - to read one from standard input.\n"
    "\n"
    "  tyr call --dir .tyr --enter shop.Buy '{\"item\": 2, \"count\": 3}' bag.List\n"
    "\n"
    "  --guest               log in as the guest of $TYR_GUEST_KEY, or as a new one\n"
    "  --name NAME           log in with a password: from --password-file, $TYR_PASSWORD or the terminal\n"
    "  --password-file FILE  its first line is the password\n"
    "  --register            create the account of --name\n"
    "  --enter               enter the account's first role, or a new one; as a guest, unless --name is given\n"
    "  --role NAME           the same with the role of this name\n"
    "  --listen SECONDS      go on printing pushes after the last reply; with no MESSAGE, the role's state first\n"
    "  --timeout SECONDS     how long a reply may take (default 20)\n"
    "  --build N             the build number to give in Hello (default 0)\n"
    "  --list                print every message's opcode and name\n"
    "\n" TY_GATEWAYS_USAGE;

static const struct option known_options[] = {
    TY_GATEWAYS_OPTIONS,
    {"guest", no_argument, NULL, 'G'},
    {"name", required_argument, NULL, 'n'},
    {"password-file", required_argument, NULL, 'p'},
    {"register", no_argument, NULL, 'R'},
    {"enter", no_argument, NULL, 'e'},
    {"role", required_argument, NULL, 'r'},
    {"listen", required_argument, NULL, 'l'},
    {"timeout", required_argument, NULL, 't'},
    {"build", required_argument, NULL, 'b'},
    {"list", no_argument, NULL, 'L'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

typedef struct call_options {
    ty_gateways gateways;
    const char *name, *password_file, *role;
    char *password;
    bool guest, registers, enters, lists;
    uint32_t listen_ms, timeout_ms, build;
    char **words; /* messages and bodies, up to a NULL */
} call_options;

static ty_status take_option(call_options *options, int letter, char **argv, ty_error *error)
{
    options->guest |= letter == 'G';
    options->enters |= letter == 'e' || letter == 'r';
    options->registers |= letter == 'R';
    options->lists |= letter == 'L';
    if (ty_gateways_take(&options->gateways, letter))
        return TY_OK;
    switch (letter) {
    case 'n':
        options->name = optarg;
        return TY_OK;
    case 'p':
        options->password_file = optarg;
        return TY_OK;
    case 'r':
        options->role = optarg;
        return TY_OK;
    case 'l':
        return ty_argument_seconds("--listen", optarg, &options->listen_ms, error);
    case 't':
        return ty_argument_seconds("--timeout", optarg, &options->timeout_ms, error);
    case 'b':
        return ty_argument_number("--build", optarg, 0, UINT32_MAX, &options->build, error);
    case 'h':
        return TY_CANCELLED;
    case ':':
    case '?':
        return ty_argument_refuse(letter, argv, error);
    default:
        return TY_OK;
    }
}

static bool is_body(const char *word)
{
    return word && (word[strspn(word, " \t\r\n")] == '{' || strcmp(word, "-") == 0);
}

/* Before anything is sent, so that a slip in the last message does not leave the first ones done. */
static ty_status check_words(char **words, ty_error *error)
{
    static const char name_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    for (; *words; words += is_body(words[1]) ? 2 : 1) {
        if (!strchr(*words, '.') || (*words)[strspn(*words, name_letters)])
            return ty_fail(error, TY_INVALID_ARGUMENT,
                           "'%s' is neither a message, such as echo.Echo, nor a JSON object that follows one", *words);
        if (!is_body(words[1]) || strcmp(words[1], "-") == 0)
            continue;
        json_error_t problem;
        json_t *body = json_loads(words[1], JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
        if (!body)
            return ty_fail(error, TY_INVALID_ARGUMENT, "the body of %s is not JSON, at byte %d", *words,
                           problem.position);
        json_decref(body);
    }
    return TY_OK;
}

/* The text up to the first `end`, without it. Free it. */
static char *read_until(FILE *file, int end)
{
    ty_buf text = {0};
    for (int byte; (byte = getc(file)) != EOF && byte != end;)
        *ty_buf_extend(&text, 1) = (uint8_t)byte;
    *ty_buf_extend(&text, 1) = '\0';
    char *copy = ty_heap_copy(ty_buf_bytes(&text), ty_buf_size(&text));
    ty_buf_release(&text);
    return copy;
}

static ty_status find_password(call_options *options, ty_error *error)
{
    if (options->password_file) {
        FILE *file = fopen(options->password_file, "re");
        if (!file)
            return ty_fail(error, TY_NOT_FOUND, "cannot read %s: %s", options->password_file, strerror(errno));
        options->password = read_until(file, '\n');
        options->password[strcspn(options->password, "\r")] = '\0';
        fclose(file);
        return TY_OK;
    }
    const char *password = getenv("TYR_PASSWORD");
    if (!password && isatty(STDIN_FILENO))
        password = getpass("Password: ");
    if (!password)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--name needs --password-file, $TYR_PASSWORD or a terminal");
    options->password = ty_heap_text(password);
    return TY_OK;
}

static ty_status read_options(call_options *options, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;)
        TY_TRY(take_option(options, letter, argv, error));
    options->words = argv + optind;
    if (options->guest && options->name)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--name cannot go with --guest");
    if ((options->registers || options->password_file) && !options->name)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--register and --password-file need --name");
    if (!options->timeout_ms)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--timeout must be more than 0");
    options->guest |= options->enters && !options->name;
    if (!*options->words && !options->lists && !options->guest && !options->name)
        return ty_fail(error, TY_INVALID_ARGUMENT, "name a message, as in: tyr call --enter bag.List");
    TY_TRY(check_words(options->words, error));
    TY_TRY(ty_gateways_find(&options->gateways, error));
    return options->name ? find_password(options, error) : TY_OK;
}

static ty_status log_in(ty_caller *caller, const call_options *options, ty_error *error)
{
    if (options->name) {
        json_t *body = json_pack("{s:s, s:s}", "name", options->name, "password", options->password);
        return ty_caller_ask_take(caller, options->registers ? "account.Register" : "account.Login", body, NULL, error);
    }
    const char *key = getenv("TYR_GUEST_KEY");
    json_t *reply;
    TY_TRY(ty_caller_ask_take(caller, "account.Guest", json_pack("{s:s}", "key", key ? key : ""), &reply, error));
    const char *new_key = json_string_value(json_object_get(reply, "key"));
    if (new_key && !(key && *key))
        fprintf(stderr, "A new guest. To come back as it: export TYR_GUEST_KEY=%s\n", new_key);
    json_decref(reply);
    return TY_OK;
}

/* `*role` is set to an object with the field "role". */
static ty_status choose_role(ty_caller *caller, const char *name, json_t **role, ty_error *error)
{
    char invented[16];
    if (!name) {
        json_t *listed;
        TY_TRY(ty_caller_ask_take(caller, "role.List", json_object(), &listed, error));
        *role = json_incref(json_array_get(json_object_get(listed, "roles"), 0));
        json_decref(listed);
        if (*role)
            return TY_OK;
        snprintf(invented, sizeof invented, "Caller%08x", randombytes_random());
    }
    return ty_caller_ask_take(caller, "role.Create", json_pack("{s:s}", "name", name ? name : invented), role, error);
}

static ty_status enter(ty_caller *caller, const char *name, ty_error *error)
{
    json_t *role;
    TY_TRY(choose_role(caller, name, &role, error));
    json_t *body = json_pack("{s:O?}", "role", json_object_get(role, "role"));
    json_decref(role);
    return ty_caller_ask_take(caller, "role.Enter", body, NULL, error);
}

static ty_status list_messages(ty_caller *caller, ty_error *error)
{
    TY_TRY(ty_caller_ask_take(caller, "session.Ping", json_object(), NULL, error));
    for (unsigned opcode = 1; opcode <= UINT16_MAX; opcode++) {
        const char *name = ty_client_opcode_name(caller->client, (uint16_t)opcode);
        if (name)
            printf("%5u  %s\n", opcode, name);
    }
    return TY_OK;
}

static ty_status send_messages(ty_caller *caller, const call_options *options, ty_error *error)
{
    caller->prints_pushes = true;
    for (char **words = options->words; *words;) {
        const char *name = *words++;
        const char *word = is_body(*words) ? *words++ : "{}";
        char *body = strcmp(word, "-") == 0 ? read_until(stdin, '\0') : ty_heap_text(word);
        ty_status status = ty_caller_show(caller, name, body, error);
        free(body);
        TY_TRY(status);
    }
    return ty_caller_listen(caller, options->listen_ms, error);
}

static ty_status converse(ty_caller *caller, const call_options *options, ty_error *error)
{
    if (options->lists)
        TY_TRY(list_messages(caller, error));
    if (options->guest || options->name)
        TY_TRY(log_in(caller, options, error));
    caller->prints_pushes = options->listen_ms && !*options->words;
    if (options->enters)
        TY_TRY(enter(caller, options->role, error));
    ty_status status = send_messages(caller, options, error);
    /* Leaving saves the role, and its reply comes behind every push that the messages caused. It is a courtesy, so
     * its failure is not the command's. */
    ty_error ignored;
    if (options->enters && !caller->stuck)
        ty_caller_ask_take(caller, "role.Leave", json_object(), NULL, &ignored);
    return status;
}

/* Whatever a server refuses is a failure of the call, and no mistake in how the command was used. */
static ty_status run(const call_options *options, ty_error *error)
{
    char *gateways = ty_gateways_join(&options->gateways, 0);
    ty_client_desc desc = {
        .gateways = gateways, .ca_file = options->gateways.ca_file, .build = options->build, .json = true};
    ty_caller caller = {.client = ty_client_create(&desc), .timeout_ms = options->timeout_ms};
    ty_status status = converse(&caller, options, error);
    ty_client_destroy(caller.client);
    free(gateways);
    return status == TY_OK ? TY_OK : TY_ABORTED;
}

int ty_command_call(int argc, char **argv)
{
    call_options options = {.timeout_ms = 20000};
    ty_error error;
    ty_status status = read_options(&options, argc, argv, &error);
    if (status == TY_OK)
        status = run(&options, &error);
    ty_gateways_release(&options.gateways);
    free(options.password);
    return ty_command_end("call", usage, status, &error);
}
