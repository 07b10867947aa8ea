/* A login by the token of a platform, whose own server says whose token it is. */
#include "account.pb-c.h"
#include "account/interface.h"
#include "platform.pb-c.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TOKEN_MARK "{token}"
#define KEY_MARK "{key}"

typedef struct check {
    const Platform__Provider *provider;
    Account__Session *reply;
    ty_http_response response;
} check;

/* What is at a path such as "data.user.id", or NULL. */
static const json_t *value_at(ty_ctx *ctx, const json_t *value, const char *path)
{
    for (char *rest = ty_format(ctx, "%s", path); rest;)
        value = json_object_get(value, strsep(&rest, "."));
    return value;
}

/* A string, an integer or a boolean as text. Otherwise "". */
static const char *text_of(ty_ctx *ctx, const json_t *value)
{
    if (json_is_integer(value))
        return ty_format(ctx, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_is_string(value) ? ty_format(ctx, "%s", json_string_value(value)) : "";
}

/* The player's id, or "" if the platform does not vouch for the token. A boolean would be one account for all. */
static const char *vouched_user(ty_ctx *ctx, const Platform__Provider *provider, const json_t *answer)
{
    for (size_t i = 0; i < provider->n_require; i++)
        if (strcmp(text_of(ctx, value_at(ctx, answer, provider->require[i]->field)), provider->require[i]->equals) != 0)
            return "";
    const json_t *user = value_at(ctx, answer, provider->user_field);
    return json_is_boolean(user) ? "" : text_of(ctx, user);
}

/* A platform that is in trouble must not make a client throw a good token away. */
static ty_status on_answered(ty_ctx *ctx, void *data)
{
    const check *asked = data;
    const char *name = asked->provider->name;
    unsigned code = asked->response.code;
    json_t *answer =
        code == 200 ? json_loadb(asked->response.body, asked->response.size_bytes, JSON_REJECT_DUPLICATES, NULL) : NULL;
    bool is_a_verdict = answer || (code >= 400 && code < 500 && code != 408 && code != 429);
    const char *user = vouched_user(ctx, asked->provider, answer);
    json_decref(answer);
    if (!is_a_verdict) {
        ty_log(ctx, TY_LOG_WARNING, "%s answered %u%s", name, code, code == 200 ? ", but not in JSON" : "");
        return ty_refuse(ctx, TY_UNAVAILABLE, "%s cannot check tokens now", name);
    }
    if (!*user)
        return ty_refuse(ctx, TY_UNAUTHENTICATED, "%s does not accept that token", name);
    const account_interface *accounts = ty_interface(ctx, ACCOUNT_INTERFACE);
    return accounts->log_in(ctx, ty_format(ctx, "%s/%s", name, user), &asked->reply->user, &asked->reply->token);
}

static const char *fill(ty_ctx *ctx, const char *url, const char *mark, const char *value)
{
    const char *at = strstr(url, mark);
    return at ? ty_format(ctx, "%.*s%s%s", (int)(at - url), url, ty_http_escape(ctx, value), at + strlen(mark)) : url;
}

/* In a URL's path, "." and ".." would lead elsewhere, and no escape prevents it. */
static bool is_token(const char *token)
{
    for (const char *at = token; *at; at++)
        if (*at <= ' ' || *at > '~')
            return false;
    return token[strspn(token, ".")];
}

static ty_status on_login(ty_ctx *ctx, const Account__Platform *login, Account__Session *reply)
{
    const Platform__Settings *settings = ty_module_settings(ctx, platform__settings);
    check *asked = ty_alloc(ctx, 1, sizeof *asked);
    asked->reply = reply;
    for (size_t i = 0; i < settings->n_providers; i++)
        if (strcmp(settings->providers[i]->name, login->platform) == 0)
            asked->provider = settings->providers[i];
    if (!asked->provider)
        return ty_refuse(ctx, TY_NOT_FOUND, "this game has no such platform");
    if (!is_token(login->token))
        return ty_refuse(ctx, TY_UNAUTHENTICATED, "a token is printable ASCII, without spaces");
    if (!ty_interface(ctx, ACCOUNT_INTERFACE))
        return ty_refuse(ctx, TY_UNIMPLEMENTED, "the module platform needs the module account");

    const char *url = asked->provider->url, *key = getenv(asked->provider->key_variable);
    const char *headers[] = {"Accept: application/json",
                             strstr(url, TOKEN_MARK) ? NULL : ty_format(ctx, "Authorization: Bearer %s", login->token),
                             NULL};
    url = fill(ctx, fill(ctx, url, KEY_MARK, key ? key : ""), TOKEN_MARK, login->token);
    return ty_fetch(ctx, &(ty_fetch_desc){.request = {.url = url, .headers = headers},
                                          .response = &asked->response,
                                          .next = on_answered,
                                          .data = asked});
}

static const char *problem_of(const Platform__Settings *settings, size_t index)
{
    const Platform__Provider *provider = settings->providers[index];
    const char *url = provider->url, *host = strstr(url, "://");
    if (!*provider->name || strchr(provider->name, '/'))
        return "needs a name, with no \"/\" in it";
    for (size_t earlier = 0; earlier < index; earlier++)
        if (strcmp(settings->providers[earlier]->name, provider->name) == 0)
            return "has the name of an earlier one";
    if (strncmp(url, "https://", strlen("https://")) != 0 && strncmp(url, "http://", strlen("http://")) != 0)
        return "needs a url that starts with https:// or http://";
    if (memchr(host, '{', strcspn(host + 3, "/?") + 3))
        return "may have {token} and {key} only behind its url's host";
    if (strstr(url, KEY_MARK) && !getenv(provider->key_variable))
        return "has {key} in its url, so key_variable must name a variable that is set";
    for (size_t i = 0; i < provider->n_require; i++)
        if (!*provider->require[i]->field || !*provider->require[i]->equals)
            return "needs a field and what it equals in each entry of require";
    return NULL;
}

static bool check_settings(const Platform__Settings *settings, ty_problem *problem)
{
    for (size_t i = 0; i < settings->n_providers; i++) {
        const char *text = problem_of(settings, i);
        if (!text)
            continue;
        snprintf(problem->key, sizeof problem->key, "providers.%zu", i);
        snprintf(problem->text, sizeof problem->text, "%s", text);
        return false;
    }
    return true;
}

TY_MODULE(.name = "platform", .id = PLATFORM__MODULE__ID,
          .handlers = TY_LIST(TY_HANDLER(ACCOUNT__OP__PLATFORM, on_login, account__platform, account__session,
                                         .before_login = true)),
          .settings = &platform__settings__descriptor,
          .check_settings = TY_VALIDATOR(check_settings, platform__settings));
