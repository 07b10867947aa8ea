/* The route: whether a callback is genuine and makes sense. */
#include "payment/payment.h"

#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE_PREFIX "sha256="

enum {
    SHORTEST_SECRET_BYTES = 16,
    LONGEST_SECRET_BYTES = 1024,
    LONGEST_ORDER_BYTES = 200,
    MOST_STACKS = 32,
};

typedef struct callback {
    const Orders__Settings *settings;
    const ty_http_request *request;
    ty_http_response *response;
    uint8_t signature[crypto_auth_hmacsha256_BYTES];
    const char *secret_problem;
    bool is_genuine;
    Orders__Granted *granted;
} callback;

/* Starts a MAC under the secret, or returns what is wrong with that. A file is read each time, so it can be replaced.
 */
static const char *start_mac(const Orders__Settings *settings, crypto_auth_hmacsha256_state *mac)
{
    char secret[LONGEST_SECRET_BYTES + 3] = ""; /* room for a line's end, and to notice one that is too long */
    size_t size;
    if (*settings->secret_file) {
        FILE *file = fopen(settings->secret_file, "rbe");
        if (!file)
            return errno == ENOENT ? "names no file" : "cannot be read";
        size = fread(secret, 1, sizeof secret, file);
        fclose(file);
    } else {
        const char *value = getenv(settings->secret_variable);
        if (!value)
            return "names a variable that is not set";
        size = strnlen(value, sizeof secret);
        memcpy(secret, value, size);
    }
    while (size && size < sizeof secret && (secret[size - 1] == '\n' || secret[size - 1] == '\r'))
        size--;
    crypto_auth_hmacsha256_init(mac, (const uint8_t *)secret, size);
    sodium_memzero(secret, sizeof secret);
    return size < SHORTEST_SECRET_BYTES || size > LONGEST_SECRET_BYTES ? "must give 16 to 1,024 bytes" : NULL;
}

bool payment_check_settings(const Orders__Settings *settings, ty_problem *problem)
{
    if (!*settings->secret_file == !*settings->secret_variable) {
        *problem = (ty_problem){"", "needs either secret_file or secret_variable"};
        return false;
    }
    crypto_auth_hmacsha256_state mac;
    const char *text = start_mac(settings, &mac);
    snprintf(problem->key, sizeof problem->key, *settings->secret_file ? "secret_file" : "secret_variable");
    snprintf(problem->text, sizeof problem->text, "%s", text ? text : "");
    return !text;
}

/* On a worker thread, since it may read a file. */
static void verify(void *data)
{
    callback *came = data;
    crypto_auth_hmacsha256_state mac;
    uint8_t expected[sizeof came->signature];
    came->secret_problem = start_mac(came->settings, &mac);
    if (came->secret_problem)
        return;
    crypto_auth_hmacsha256_update(&mac, (const uint8_t *)came->request->body, came->request->size_bytes);
    crypto_auth_hmacsha256_final(&mac, expected);
    came->is_genuine = crypto_verify_32(expected, came->signature) == 0;
}

static ty_status check_order(ty_ctx *ctx, const Orders__Order *order)
{
    if (!*order->order || strlen(order->order) > LONGEST_ORDER_BYTES)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "order: must have 1 to %d bytes", LONGEST_ORDER_BYTES);
    if (!order->role)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "role: is missing");
    if (!order->n_items || order->n_items > MOST_STACKS)
        return ty_refuse(ctx, TY_INVALID_ARGUMENT, "items: must have 1 to %d entries", MOST_STACKS);
    for (size_t i = 0; i < order->n_items; i++)
        if (!order->items[i]->item || !order->items[i]->count || order->items[i]->count > UINT32_MAX)
            return ty_refuse(ctx, TY_INVALID_ARGUMENT, "items.%zu: needs an item, and a count from 1 to %u", i,
                             UINT32_MAX);
    return TY_OK;
}

/* From 1 to 2^63. The entity keeps the order's own text, so two that share a number are not taken for one. */
static uint64_t number_of(const char *order)
{
    uint8_t hash[crypto_generichash_BYTES];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)order, strlen(order), NULL, 0);
    uint64_t number = 0;
    for (size_t i = 0; i < sizeof number; i++)
        number = number << 8 | hash[i];
    return (number >> 1) + 1;
}

static ty_status on_stored(ty_ctx *ctx, void *data)
{
    static const char *const headers[] = {"Content-Type: application/json", NULL};
    const callback *came = data;
    *came->response = (ty_http_response){.headers = headers, .body = ty_to_json(ctx, &came->granted->base)};
    return TY_OK;
}

static ty_status on_verified(ty_ctx *ctx, void *data)
{
    callback *came = data;
    if (came->secret_problem) {
        ty_log(ctx, TY_LOG_ERROR, "the setting of the secret %s", came->secret_problem);
        return ty_refuse(ctx, TY_UNAVAILABLE, "signatures cannot be checked now");
    }
    if (!came->is_genuine)
        return ty_refuse(ctx, TY_UNAUTHENTICATED, "the signature is wrong");
    Orders__Order *order = ty_new(ctx, orders__order);
    TY_TRY(ty_from_json(ctx, &order->base, came->request->body, came->request->size_bytes));
    TY_TRY(check_order(ctx, order));
    came->granted = ty_new(ctx, orders__granted);
    return ty_call(ctx, &(ty_call_desc){.to = {PAYMENT_ORDER, number_of(order->order)},
                                        .request = &order->base,
                                        .reply = &came->granted->base,
                                        .next = on_stored,
                                        .data = came});
}

ty_status payment_on_callback(ty_ctx *ctx, const ty_http_request *request, ty_http_response *response)
{
    callback *came = ty_alloc(ctx, 1, sizeof *came);
    *came = (callback){ty_module_settings(ctx, orders__settings), request, response};
    const char *hex = ty_http_find_header(request->headers, "X-Signature");
    if (hex && strncmp(hex, SIGNATURE_PREFIX, strlen(SIGNATURE_PREFIX)) == 0)
        hex += strlen(SIGNATURE_PREFIX);
    if (!hex || strlen(hex) != 2 * sizeof came->signature ||
        sodium_hex2bin(came->signature, sizeof came->signature, hex, strlen(hex), NULL, NULL, NULL) != 0)
        return ty_refuse(ctx, TY_UNAUTHENTICATED, "X-Signature must be the body's HMAC-SHA256, in hex");
    return ty_work(ctx, verify, on_verified, came);
}
