#include "wire/tls.h"

#include "base/memory.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

/* Of TLS 1.2, only what has forward secrecy and authenticates its records, as all of 1.3 does. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

enum {
    MOST_OWN_MESSAGES = 200,
};

struct ty_tls {
    SSL *ssl;
    bool ready, over, has_gap;
    unsigned own_messages;
    /* During a call. */
    const uint8_t *unread;
    size_t unread_bytes;
    ty_buf *out;
};

/* The first error is the cause; those after it say only who was calling. */
static const char *take_reason(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "no reason is known";
}

/* OpenSSL takes any number of key updates, and refuses any number of renegotiations. Each is work, and has nothing for
 * the stream, so the limits on the stream never see it. */
static void count_own_message(int is_sent, int version, int type, const void *bytes, size_t size_bytes, SSL *ssl,
                              void *data)
{
    (void)is_sent;
    (void)version;
    (void)bytes;
    (void)size_bytes;
    (void)data;
    ty_tls *tls = BIO_get_data(SSL_get_rbio(ssl));
    if ((type == SSL3_RT_HANDSHAKE || type == SSL3_RT_ALERT) && ++tls->own_messages > MOST_OWN_MESSAGES)
        tls->unread_bytes = 0;
}

/* Contexts. */

static SSL_CTX *create_context(const SSL_METHOD *method)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(method);
    TY_ASSERT(context && SSL_CTX_set_cipher_list(context, CIPHERS));
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* A player comes back to any gateway, so a ticket would seldom be of use, and its key would live too long. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_msg_callback(context, count_own_message);
    return context;
}

static SSL_CTX *give_up(SSL_CTX *context, const char *what, const char *path, ty_error *error)
{
    ty_fail(error, TY_INVALID_ARGUMENT, "cannot use %s %s: %s", what, path, take_reason());
    SSL_CTX_free(context);
    return NULL;
}

SSL_CTX *ty_tls_server_context(const char *certificate_path, const char *key_path, ty_error *error)
{
    SSL_CTX *context = create_context(TLS_server_method());
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* or an encrypted key would ask the terminal */
    if (!SSL_CTX_use_certificate_chain_file(context, certificate_path))
        return give_up(context, "the certificate", certificate_path, error);
    if (!SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) || !SSL_CTX_check_private_key(context))
        return give_up(context, "the key", key_path, error);
    return context;
}

SSL_CTX *ty_tls_client_context(const char *ca_path, ty_error *error)
{
    SSL_CTX *context = create_context(TLS_client_method());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    if (ca_path && !SSL_CTX_load_verify_file(context, ca_path))
        return give_up(context, "the CA file", ca_path, error);
    return context;
}

/* A BIO that reads the caller's bytes and writes to the caller's buffer. OpenSSL's own memory BIO would keep a copy of
 * each, at its largest size, for as long as the connection lives. */

static int read_unread(BIO *bio, char *bytes, size_t room_bytes, size_t *size_bytes)
{
    ty_tls *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *size_bytes = TY_MIN(room_bytes, tls->unread_bytes);
    if (!*size_bytes) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, tls->unread, *size_bytes);
    tls->unread += *size_bytes;
    tls->unread_bytes -= *size_bytes;
    return 1;
}

static int write_out(BIO *bio, const char *bytes, size_t size_bytes, size_t *written_bytes)
{
    ty_buf_append(((ty_tls *)BIO_get_data(bio))->out, bytes, size_bytes);
    *written_bytes = size_bytes;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *bio_method;

static void create_bio_method(void)
{
    bio_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "tyr");
    TY_ASSERT(bio_method);
    BIO_meth_set_read_ex(bio_method, read_unread);
    BIO_meth_set_write_ex(bio_method, write_out);
    BIO_meth_set_ctrl(bio_method, control);
}

/* Connections. */

static ty_tls *create(SSL_CTX *context)
{
    static CRYPTO_ONCE once = CRYPTO_ONCE_STATIC_INIT;
    CRYPTO_THREAD_run_once(&once, create_bio_method);
    ty_tls *tls = TY_NEW(ty_tls);
    tls->ssl = SSL_new(context);
    BIO *bio = BIO_new(bio_method);
    TY_ASSERT(tls->ssl && bio);
    BIO_set_data(bio, tls);
    SSL_set_bio(tls->ssl, bio, bio);
    return tls;
}

ty_tls *ty_tls_accept(SSL_CTX *context)
{
    ty_tls *tls = create(context);
    SSL_set_accept_state(tls->ssl);
    return tls;
}

ty_tls *ty_tls_connect(SSL_CTX *context, const char *host, ty_buf *out)
{
    ty_tls *tls = create(context);
    X509_VERIFY_PARAM *expected = SSL_get0_param(tls->ssl);
    X509_VERIFY_PARAM_set_hostflags(expected,
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    if (!X509_VERIFY_PARAM_set1_ip_asc(expected, host)) {
        char *name = ty_heap_text(host), *dot = strrchr(name, '.');
        if (dot && dot != name && !dot[1])
            *dot = '\0'; /* a final dot is only for the resolver: certificates and SNI have none */
        TY_ASSERT(*name && X509_VERIFY_PARAM_set1_host(expected, name, 0));
        SSL_set_tlsext_host_name(tls->ssl, name);
        free(name);
    }
    tls->out = out;
    SSL_connect(tls->ssl);
    ERR_clear_error();
    return tls;
}

void ty_tls_destroy(ty_tls *tls)
{
    if (tls)
        SSL_free(tls->ssl);
    free(tls);
}

bool ty_tls_is_ready(const ty_tls *tls)
{
    return tls->ready;
}

static ty_status explain(ty_tls *tls, ty_error *error)
{
    int why = SSL_get_error(tls->ssl, 0);
    if (why == SSL_ERROR_WANT_READ)
        return TY_OK;
    if (why == SSL_ERROR_ZERO_RETURN)
        return ty_fail(error, TY_CANCELLED, "the connection was closed");
    tls->over = true;
    const char *reason = take_reason();
    long verdict = SSL_get_verify_result(tls->ssl);
    if (verdict != X509_V_OK)
        return ty_fail(error, TY_UNAVAILABLE, "the certificate is refused: %s", X509_verify_cert_error_string(verdict));
    return ty_fail(error, TY_UNAVAILABLE, "TLS failed: %s", reason);
}

ty_status ty_tls_decode(ty_tls *tls, const uint8_t *bytes, size_t size_bytes, ty_buf *plain, ty_buf *out,
                        ty_error *error)
{
    if (tls->has_gap)
        return ty_fail(error, TY_UNAVAILABLE, "TLS failed: bytes could not be sent");
    tls->unread = bytes;
    tls->unread_bytes = size_bytes;
    tls->out = out;
    if (ERR_peek_error())
        ERR_clear_error(); /* another user's would pass for ours */
    uint8_t record[SSL3_RT_MAX_PLAIN_LENGTH];
    bool read;
    do {
        size_t record_bytes = 0;
        read = SSL_read_ex(tls->ssl, record, sizeof record, &record_bytes);
        ty_buf_append(plain, record, record_bytes);
        tls->ready |= read || SSL_is_init_finished(tls->ssl); /* that is false again inside a split key update */
    } while (read && (tls->unread_bytes || SSL_has_pending(tls->ssl)));
    tls->unread_bytes = 0;
    TY_TRY(read ? TY_OK : explain(tls, error));
    if (tls->own_messages > MOST_OWN_MESSAGES)
        return ty_fail(error, TY_UNAVAILABLE, "TLS failed: too many key updates or alerts");
    return TY_OK;
}

/* The BIO takes every byte, but OpenSSL writes nothing while it has only the first records of a handshake message. */
void ty_tls_encode(ty_tls *tls, const uint8_t *bytes, size_t size_bytes, ty_buf *out)
{
    tls->out = out;
    if (!tls->over && size_bytes && !SSL_write_ex(tls->ssl, bytes, size_bytes, &(size_t){0})) {
        tls->over = tls->has_gap = true;
        ERR_clear_error();
    }
}

void ty_tls_end(ty_tls *tls, ty_buf *out)
{
    tls->out = out;
    if (tls->ready && !tls->over && SSL_shutdown(tls->ssl) < 0)
        ERR_clear_error();
    tls->over = true;
}
