#include "cluster/resp.h"

#include <stdlib.h>
#include <string.h>

size_t ty_digits_write_before(uint64_t number, char *end)
{
    size_t size = 0;
    do
        *(end - ++size) = (char)('0' + number % 10);
    while (number /= 10);
    return size;
}

void ty_resp_write_head(ty_buf *out, char kind, uint64_t number)
{
    char text[24] = {[22] = '\r', [23] = '\n'};
    size_t size = ty_digits_write_before(number, text + 22);
    text[21 - size] = kind;
    ty_buf_append(out, text + 21 - size, size + 3);
}

void ty_resp_write_string(ty_buf *out, const void *bytes, size_t size_bytes)
{
    ty_resp_write_head(out, '$', size_bytes);
    ty_buf_append(out, bytes, size_bytes);
    ty_buf_append(out, "\r\n", 2);
}

void ty_args_bytes(ty_args *args, const void *bytes, size_t size_bytes)
{
    ty_resp_write_string(&args->encoded, bytes, size_bytes);
    args->count++;
}

void ty_args_text(ty_args *args, const char *text)
{
    ty_args_bytes(args, text, strlen(text));
}

void ty_args_number(ty_args *args, uint64_t number)
{
    char text[20];
    size_t size = ty_digits_write_before(number, text + sizeof text);
    ty_args_bytes(args, text + sizeof text - size, size);
}

void ty_resp_write_command(ty_buf *out, const char *const *words, size_t count, const ty_args *args)
{
    ty_resp_write_head(out, '*', count + args->count);
    for (size_t i = 0; i < count; i++)
        ty_resp_write_string(out, words[i], strlen(words[i]));
    ty_buf_append(out, ty_buf_bytes(&args->encoded), ty_buf_size(&args->encoded));
}

const redisReply *ty_reply_at(const redisReply *array, size_t index)
{
    static const redisReply nil = {.type = REDIS_REPLY_NIL};
    return array->type == REDIS_REPLY_ARRAY && index < array->elements ? array->element[index] : &nil;
}

uint64_t ty_reply_number(const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_STRING)
        return strtoull(reply->str, NULL, 10);
    return reply->type == REDIS_REPLY_INTEGER ? (uint64_t)reply->integer : 0;
}
