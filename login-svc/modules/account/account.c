#include "account/account.h"

#include "account/interface.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

ty_status account_log_in(ty_ctx *ctx, void *data)
{
    const attempt *login = data;
    *login->session.user = ((const Accounts__Credential *)login->credential->value)->user;
    return ty_session_open(ctx, &login->session);
}

ty_record *account_user_record(ty_ctx *ctx, uint64_t user)
{
    return ty_record_at(ctx, ty_format(ctx, "user/%" PRIu64, user), accounts__user);
}

static ty_status on_outside_read(ty_ctx *ctx, void *data)
{
    const attempt *login = data;
    if (login->credential->value)
        return account_log_in(ctx, data);
    login->credential->value = ty_new(ctx, accounts__credential);
    return account_create(ctx, data);
}

/* The credential was taken meanwhile or, all but never, the user's number was. */
static ty_status on_conflict(ty_ctx *ctx, void *data)
{
    const attempt *login = data;
    if (login->is_outside)
        return ty_record_read(ctx, login->credential, on_outside_read, data);
    return login->is_guest ? account_create(ctx, data) : ty_refuse(ctx, TY_ALREADY_EXISTS, "that name is taken");
}

static ty_status write_account(ty_ctx *ctx, void *data)
{
    const attempt *login = data;
    Accounts__Credential *credential = login->credential->value;
    credential->has_user = true;
    credential->user = ty_random_id();
    ty_record *record = account_user_record(ctx, credential->user);
    Accounts__User *user = record->value = ty_new(ctx, accounts__user);
    user->name = credential->name;
    user->has_created_s = true;
    user->created_s = ty_now_ms(ctx) / 1000;
    /* A guest whose key reaches nobody can never come back; a name and a password can. */
    return ty_records_write(ctx, &(ty_write_desc){.records = (ty_record *[]){login->credential, record},
                                                  .count = 2,
                                                  .next = account_log_in,
                                                  .conflict = on_conflict,
                                                  .data = data,
                                                  .only_with_session = login->is_guest});
}

ty_status account_create(ty_ctx *ctx, void *data)
{
    return ty_door_pass(ctx, write_account, data);
}

static char *as_text(ty_ctx *ctx, const uint8_t bytes[32])
{
    size_t size = sodium_base64_encoded_len(32, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
    return sodium_bin2base64(ty_alloc(ctx, size, 1), size, bytes, 32, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

static ty_status on_guest_read(ty_ctx *ctx, void *data)
{
    const attempt *login = data;
    return login->credential->value ? account_log_in(ctx, data)
                                    : ty_refuse(ctx, TY_UNAUTHENTICATED, "no guest has that key");
}

/* A key has 256 random bits, so a fast hash is enough to keep it out of the store. */
static ty_status on_guest(ty_ctx *ctx, const Account__Guest *guest, Account__Session *reply)
{
    uint8_t bytes[32];
    randombytes_buf(bytes, sizeof bytes);
    reply->key = *guest->key ? guest->key : as_text(ctx, bytes);
    crypto_generichash(bytes, sizeof bytes, (const uint8_t *)reply->key, strlen(reply->key), NULL, 0);

    attempt *login = ty_alloc(ctx, 1, sizeof *login);
    *login = (attempt){.session = {.user = &reply->user, .token = &reply->token}, .is_guest = true};
    login->credential = ty_record_at(ctx, ty_format(ctx, "guest/%s", as_text(ctx, bytes)), accounts__credential);
    if (*guest->key)
        return ty_record_read(ctx, login->credential, on_guest_read, login);
    login->credential->value = ty_new(ctx, accounts__credential);
    return account_create(ctx, login);
}

/* Hashed, so that an identity of any length and letters makes a key. */
static ty_status log_in_from_outside(ty_ctx *ctx, const char *identity, uint64_t *user, char **token)
{
    uint8_t hash[32];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)identity, strlen(identity), NULL, 0);
    attempt *login = ty_alloc(ctx, 1, sizeof *login);
    *login = (attempt){.session = {.user = user, .token = token}, .is_outside = true};
    login->credential = ty_record_at(ctx, ty_format(ctx, "outside/%s", as_text(ctx, hash)), accounts__credential);
    return ty_record_read(ctx, login->credential, on_outside_read, login);
}

static ty_status on_renew(ty_ctx *ctx, const Account__Renew *renew, Account__Session *reply)
{
    return ty_session_open(ctx,
                           &(ty_session_desc){.user = &reply->user, .token = &reply->token, .renews = renew->token});
}

static bool check_settings(const Accounts__Settings *settings, ty_problem *problem)
{
    if (settings->hash_passes < crypto_pwhash_OPSLIMIT_MIN)
        *problem = (ty_problem){"hash_passes", "must be at least 1"};
    else if (settings->hash_kib < crypto_pwhash_MEMLIMIT_MIN / 1024)
        *problem = (ty_problem){"hash_kib", "must be at least 8"};
    else if (settings->free_attempts < 1 || settings->free_attempts > 1000000)
        *problem = (ty_problem){"free_attempts", "must be from 1 to 1000000"};
    return !*problem->key;
}

static const account_interface interface = {.log_in = log_in_from_outside};

TY_MODULE(.name = "account", .id = ACCOUNT__MODULE__ID,
          .handlers = TY_LIST(
              TY_HANDLER(ACCOUNT__OP__GUEST, on_guest, account__guest, account__session, .before_login = true),
              TY_HANDLER(ACCOUNT__OP__REGISTER, account_on_register, account__register, account__session,
                         .before_login = true),
              TY_HANDLER(ACCOUNT__OP__LOGIN, account_on_login, account__login, account__session, .before_login = true),
              TY_HANDLER(ACCOUNT__OP__RENEW, on_renew, account__renew, account__session, .before_login = true),
              TY_HANDLER(ACCOUNT__OP__CLAIM, account_on_claim, account__claim, account__claimed)),
          .interfaces = TY_LIST(TY_INTERFACE(ACCOUNT_INTERFACE, &interface)),
          .settings = &accounts__settings__descriptor,
          .check_settings = TY_VALIDATOR(check_settings, accounts__settings));
