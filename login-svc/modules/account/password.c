#include "account/account.h"

#include <sodium.h>
#include <string.h>

enum {
    FEWEST_CHARACTERS = 8,
    MOST_CHARACTERS = 64,
    ADDRESSES_PER_NAME = 10,
};

typedef struct password_attempt {
    attempt login; /* first, so that the steps of account.h can be given the same data */
    const Accounts__Settings *settings;
    ty_record *claimed; /* the user that gets the name, or NULL for a new one */
    char *name;
    const char *password;
    const char *stored_hash; /* NULL: make `hash` instead */
    char hash[crypto_pwhash_STRBYTES];
    bool succeeded;
    ty_throttle throttles[2];
} password_attempt;

/* On a worker thread. A name that does not exist costs one hash too, so the time does not tell which names do. */
static void hash_or_verify(void *data)
{
    password_attempt *tried = data;
    size_t size = strlen(tried->password);
    if (tried->stored_hash)
        tried->succeeded = crypto_pwhash_str_verify(tried->stored_hash, tried->password, size) == 0;
    else
        tried->succeeded =
            crypto_pwhash_str_alg(tried->hash, tried->password, size, tried->settings->hash_passes,
                                  tried->settings->hash_kib * (size_t)1024, crypto_pwhash_ALG_ARGON2ID13) == 0;
}

static password_attempt *begin(ty_ctx *ctx, const char *key, const char *password, Account__Session *reply)
{
    password_attempt *tried = ty_alloc(ctx, 1, sizeof *tried);
    if (reply)
        tried->login.session = (ty_session_desc){.user = &reply->user, .token = &reply->token};
    tried->login.credential = ty_record_at(ctx, ty_format(ctx, "name/%s", key), accounts__credential);
    tried->settings = ty_module_settings(ctx, accounts__settings);
    tried->password = password;
    return tried;
}

/* Register, and Claim, which differs in having a user already. */

static ty_status read_user(ty_ctx *ctx, void *data);

/* Both or neither, so of two claims at once only one gets the name, and an account only one. */
static ty_status write_claim(ty_ctx *ctx, password_attempt *tried)
{
    Accounts__Credential *credential = tried->login.credential->value;
    credential->has_user = true;
    credential->user = ty_user(ctx);
    ((Accounts__User *)tried->claimed->value)->name = tried->name;
    return ty_records_write(ctx, &(ty_write_desc){.records = (ty_record *[]){tried->login.credential, tried->claimed},
                                                  .count = 2,
                                                  .next = ty_done,
                                                  .conflict = read_user,
                                                  .data = tried});
}

static ty_status on_hashed(ty_ctx *ctx, void *data)
{
    password_attempt *tried = data;
    if (!tried->succeeded)
        return ty_refuse(ctx, TY_RESOURCE_EXHAUSTED, "there is no memory to hash the password");
    Accounts__Credential *credential = tried->login.credential->value = ty_new(ctx, accounts__credential);
    credential->name = tried->name;
    credential->password_hash = tried->hash;
    return tried->claimed ? write_claim(ctx, tried) : account_create(ctx, data);
}

static ty_status on_name_read(ty_ctx *ctx, void *data)
{
    const password_attempt *tried = data;
    if (tried->login.credential->value)
        return ty_refuse(ctx, TY_ALREADY_EXISTS, "that name is taken");
    return ty_work(ctx, hash_or_verify, on_hashed, data);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += (*text & 0xC0) != 0x80;
    return count;
}

static ty_status check_choice(ty_ctx *ctx, const char *wanted, const char *password, char **name)
{
    TY_TRY(ty_name_check(ctx, wanted, name));
    size_t characters = count_characters(password);
    if (characters < FEWEST_CHARACTERS || characters > MOST_CHARACTERS)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "a password has %d to %d characters", FEWEST_CHARACTERS,
                         MOST_CHARACTERS);
    return TY_OK;
}

ty_status account_on_register(ty_ctx *ctx, const Account__Register *request, Account__Session *reply)
{
    char *name;
    TY_TRY(check_choice(ctx, request->name, request->password, &name));
    password_attempt *tried = begin(ctx, ty_name_key(ctx, name), request->password, reply);
    tried->name = name;
    return ty_record_read(ctx, tried->login.credential, on_name_read, tried);
}

static ty_status on_user_read(ty_ctx *ctx, void *data)
{
    const password_attempt *tried = data;
    if (!tried->claimed->value) /* a game's own login may have made the user */
        tried->claimed->value = ty_new(ctx, accounts__user);
    const Accounts__User *user = tried->claimed->value;
    if (user->name)
        return ty_refuse(ctx, TY_FAILED_PRECONDITION, "this account has the name %s already", user->name);
    return ty_record_read(ctx, tried->login.credential, on_name_read, data);
}

static ty_status read_user(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((password_attempt *)data)->claimed, on_user_read, data);
}

ty_status account_on_claim(ty_ctx *ctx, const Account__Claim *request, Account__Claimed *reply)
{
    (void)reply;
    char *name;
    TY_TRY(check_choice(ctx, request->name, request->password, &name));
    password_attempt *tried = begin(ctx, ty_name_key(ctx, name), request->password, NULL);
    tried->name = name;
    tried->claimed = account_user_record(ctx, ty_user(ctx));
    return read_user(ctx, tried);
}

/* Login. An attempt is counted before it is judged, so guesses made at the same time count too. */

static ty_status on_verified(ty_ctx *ctx, void *data)
{
    const password_attempt *tried = data;
    if (!tried->stored_hash || !tried->succeeded)
        return ty_refuse(ctx, TY_UNAUTHENTICATED, "the name or the password is wrong");
    ty_throttle_clear(ctx, tried->throttles, 2);
    return account_log_in(ctx, data);
}

static ty_status on_credential_read(ty_ctx *ctx, void *data)
{
    password_attempt *tried = data;
    const Accounts__Credential *credential = tried->login.credential->value;
    tried->stored_hash = credential ? credential->password_hash : NULL;
    return ty_work(ctx, hash_or_verify, on_verified, data);
}

static ty_status on_counted(ty_ctx *ctx, void *data)
{
    return ty_record_read(ctx, ((attempt *)data)->credential, on_credential_read, data);
}

ty_status account_on_login(ty_ctx *ctx, const Account__Login *request, Account__Session *reply)
{
    const char *key = ty_name_key(ctx, request->name);
    password_attempt *tried = begin(ctx, key ? key : "", request->password, reply);
    uint32_t free_attempts = tried->settings->free_attempts, longest_wait_s = tried->settings->longest_wait_s;
    /* A guesser is slowed at its own address long before the name is slowed for its owner. */
    tried->throttles[0] = (ty_throttle){ty_format(ctx, "login %s %s", ty_client_address(ctx), key ? key : ""),
                                        free_attempts, longest_wait_s};
    tried->throttles[1] =
        (ty_throttle){ty_format(ctx, "login * %s", key ? key : ""), free_attempts * ADDRESSES_PER_NAME, longest_wait_s};
    return ty_throttle_attempt(ctx, tried->throttles, 2, on_counted, tried);
}
