/* The limits of small readers: what is just within one is read, and what is just or far past it is refused. */
#include "admin/tokens.h"
#include "base/buf.h"
#include "base/memory.h"
#include "net/secret.h"
#include "tests/suite.h"
#include "wire/endian.h"
#include "wire/http.h"
#include "wire/proxy.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const off_t huge_file_bytes = (off_t)64 << 30;

static ty_error error;
static char path[32];

/* At `path`. Past its first MiB it is a hole, which takes no room. */
static void make_file(char letter, off_t size_bytes)
{
    static char start[1 << 20];
    int fd = memfd_create("file", 0);
    ck_assert(write(fd, memset(start, letter, sizeof start), sizeof start) > 0 && ftruncate(fd, size_bytes) == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
}

static ty_status read_head(size_t headers, int size_bytes)
{
    static ty_http_head head;
    ty_buf text = {0};
    ty_buf_printf(&text, "GET / HTTP/1.1\r\n");
    for (size_t i = 1; i < headers; i++)
        ty_buf_append(&text, "a: b\r\n", 6);
    ty_buf_printf(&text, "z: %0*d\r\n\r\n", size_bytes - (int)(ty_buf_size(&text) + strlen("z: \r\n\r\n")), 0);
    ty_status status = ty_http_read(ty_buf_bytes(&text), ty_buf_size(&text), false, &head, &error);
    ty_buf_release(&text);
    return status;
}

START_TEST(an_http_head_has_100_headers_and_less_than_16_kib)
{
    ck_assert_int_eq(read_head(100, 16383), TY_OK);
    ck_assert_int_eq(read_head(100, 16384), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(read_head(101, 1000), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(read_head(1, 8 << 20), TY_RESOURCE_EXHAUSTED);
    ck_assert_int_eq(read_head(1000000, 8 << 20), TY_RESOURCE_EXHAUSTED);
}
END_TEST

static ty_proxy_result read_proxy_header(size_t size_bytes)
{
    static uint8_t bytes[1 << 16] = "\r\n\r\n\0\r\nQUIT\n\x21\x11";
    ty_be16_write(bytes + 14, size_bytes - 16);
    return ty_proxy_read(bytes, size_bytes, &(ty_proxy_header){0});
}

START_TEST(a_proxy_header_has_4_kib)
{
    ck_assert_int_eq(read_proxy_header(4096), TY_PROXY_WHOLE);
    ck_assert_int_eq(read_proxy_header(4097), TY_PROXY_BROKEN);
    ck_assert_int_eq(read_proxy_header(1 << 16), TY_PROXY_BROKEN);
}
END_TEST

static ty_status load_secret(off_t size_bytes)
{
    make_file('x', size_bytes);
    return ty_secret_load(path, &(ty_secret){0}, &error);
}

START_TEST(a_secret_has_16_to_4096_bytes)
{
    ck_assert_int_eq(load_secret(15), TY_INVALID_ARGUMENT);
    ck_assert_int_eq(load_secret(16), TY_OK);
    ck_assert_int_eq(load_secret(4096), TY_OK);
    ck_assert_int_eq(load_secret(4097), TY_INVALID_ARGUMENT);
    ck_assert_int_eq(load_secret(huge_file_bytes), TY_INVALID_ARGUMENT);
}
END_TEST

START_TEST(no_token_is_added_that_would_make_their_file_too_large_to_read)
{
    char longest[65] = "";
    ty_admin_token token;
    ty_operator found;
    make_file('#', (64 << 10) - 140);
    ck_assert_int_eq(ty_tokens_add(path, memset(longest, 'x', 64), true, &token, &error), TY_INVALID_ARGUMENT);
    ck_assert_int_eq(ty_tokens_add(path, longest + 1, true, &token, &error), TY_OK);

    ck_assert_int_eq(ty_tokens_add(path, "late", true, &(ty_admin_token){0}, &error), TY_RESOURCE_EXHAUSTED);

    ck_assert_int_eq(ty_tokens_find(path, token.text, &found, &error), TY_OK);
    ck_assert_int_eq(truncate(path, huge_file_bytes), 0);
    ck_assert_int_eq(ty_tokens_find(path, token.text, &found, &error), TY_FAILED_PRECONDITION);
    ck_assert_ptr_nonnull(strstr(error.message, "larger than 64 KiB"));
}
END_TEST

TY_SUITE("limits", &an_http_head_has_100_headers_and_less_than_16_kib, &a_proxy_header_has_4_kib,
         &a_secret_has_16_to_4096_bytes, &no_token_is_added_that_would_make_their_file_too_large_to_read);
