#include "tools/certificate.h"

#include "base/memory.h"
#include "tools/files.h"
#include "wire/tls.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/file.h>
#include <unistd.h>

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-."

enum {
    DAY_S = 24 * 60 * 60,
    LIFE_DAYS = 365,
    RENEW_DAYS = 30,
};

static bool is_address(const char *host)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    bool parsed = address != NULL;
    ASN1_OCTET_STRING_free(address);
    return parsed;
}

static bool is_still_good(const char *certificate_path, const char *key_path, char *const *hosts)
{
    SSL_CTX *context = ty_tls_server_context(certificate_path, key_path, &(ty_error){0});
    X509 *found = context ? SSL_CTX_get0_certificate(context) : NULL;
    time_t soon_s = time(NULL) + (time_t)RENEW_DAYS * DAY_S;
    bool good = found && X509_cmp_time(X509_get0_notAfter(found), &soon_s) > 0;
    for (; good && *hosts; hosts++)
        good = X509_check_ip_asc(found, *hosts, 0) == 1 || X509_check_host(found, *hosts, 0, 0, NULL) == 1;
    SSL_CTX_free(context);
    return good;
}

static void extend(X509 *made, int kind, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
    TY_ASSERT(extension && X509_add_ext(made, extension, -1));
    X509_EXTENSION_free(extension);
}

/* It is no authority, so trusting it vouches for these hosts and no others. */
static X509 *create_certificate(EVP_PKEY *key, char *const *hosts)
{
    X509 *made = X509_new();
    uint64_t serial;
    TY_ASSERT(made && RAND_bytes((uint8_t *)&serial, sizeof serial) == 1);
    X509_set_version(made, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1);
    X509_gmtime_adj(X509_getm_notBefore(made), -DAY_S);
    X509_gmtime_adj(X509_getm_notAfter(made), (long)LIFE_DAYS * DAY_S);
    X509_NAME *name = X509_get_subject_name(made);
    X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"Tyr development", -1, -1, 0);
    X509_set_issuer_name(made, name);
    ty_buf names = {0};
    ty_buf_printf(&names, "DNS:localhost,IP:127.0.0.1,IP:::1");
    for (; *hosts; hosts++)
        ty_buf_printf(&names, ",%s:%s", is_address(*hosts) ? "IP" : "DNS", *hosts);
    extend(made, NID_subject_alt_name, (const char *)ty_buf_bytes(&names));
    ty_buf_release(&names);
    extend(made, NID_basic_constraints, "critical,CA:FALSE");
    extend(made, NID_ext_key_usage, "serverAuth");
    TY_ASSERT(X509_set_pubkey(made, key) && X509_sign(made, key, EVP_sha256()));
    return made;
}

/* Writes the certificate or, without one, the key. A gateway that watches the file sees all of it or none. */
static ty_status write_pem(const char *path, const X509 *certificate, const EVP_PKEY *key, ty_error *error)
{
    BIO *pem = BIO_new(BIO_s_secmem());
    TY_ASSERT(pem && (certificate ? PEM_write_bio_X509(pem, certificate)
                                  : PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL)));
    char *text;
    size_t size_bytes = (size_t)BIO_get_mem_data(pem, &text);
    ty_status status = (certificate ? ty_file_write : ty_file_write_secret)(path, text, size_bytes, error);
    BIO_free(pem);
    return status;
}

static ty_status make_pair(const char *certificate_path, const char *key_path, char *const *hosts, ty_error *error)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    TY_ASSERT(key);
    X509 *made = create_certificate(key, hosts);
    ty_status status = write_pem(key_path, NULL, key, error);
    if (status == TY_OK)
        status = write_pem(certificate_path, made, NULL, error);
    X509_free(made);
    EVP_PKEY_free(key);
    return status;
}

ty_status ty_certificate_ensure(const char *dir, char *const *hosts, ty_error *error)
{
    for (char *const *host = hosts; *host; host++)
        if (!is_address(*host) && (!**host || (*host)[strspn(*host, HOST_LETTERS)]))
            return ty_fail(error, TY_INVALID_ARGUMENT, "'%s' is not a host name or an IP address", *host);
    char *certificate_path = ty_heap_format("%s/" TY_DEVELOPMENT_CERTIFICATE, dir);
    char *key_path = ty_heap_format("%s/" TY_DEVELOPMENT_KEY, dir);
    char *lock_path = ty_heap_format("%s/development.lock", dir);
    int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ty_status status = TY_OK;
    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        status = ty_fail(error, TY_UNAVAILABLE, "cannot write in %s: %s", dir, strerror(errno));
    else if (!is_still_good(certificate_path, key_path, hosts))
        status = make_pair(certificate_path, key_path, hosts, error);
    if (lock >= 0)
        close(lock);
    free(lock_path);
    free(key_path);
    free(certificate_path);
    return status;
}
