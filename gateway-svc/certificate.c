#include "gateway-svc/certificate.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"

#include <openssl/ssl.h>
#include <sys/stat.h>

enum {
    LOOK_MS = 500,
};

TY_METRIC(expiry, "tyr_gateway_certificate_expiry_timestamp_seconds", "",
          "When the certificate in use expires, in Unix time; 0 without one.");
TY_REFUSALS(bad_certificates, "certificate");

/* Changes when a file is written or replaced, or when a link to it is turned. */
typedef struct stamp {
    uint64_t inode, size_bytes, changed_ns;
} stamp;

struct certificate {
    const char *paths[2]; /* the chain and the key */
    stamp stamps[2];
    SSL_CTX *context;
    time_t expires_s;
    ty_alarm look;
};

static bool restamp(certificate *watched)
{
    stamp now[TY_COUNT(watched->stamps)];
    for (size_t i = 0; i < TY_COUNT(now); i++) {
        struct stat file = {0};
        (void)stat(watched->paths[i], &file); /* being absent is a state like any other */
        now[i] = (stamp){file.st_ino, (uint64_t)file.st_size,
                         (uint64_t)file.st_ctim.tv_sec * 1000000000 + (uint64_t)file.st_ctim.tv_nsec};
    }
    bool changed = memcmp(now, watched->stamps, sizeof now) != 0;
    memcpy(watched->stamps, now, sizeof now);
    return changed;
}

static time_t expiry_of(const SSL_CTX *context)
{
    struct tm until = {0};
    ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(context)), &until);
    return timegm(&until);
}

/* An expired certificate is taken only where it replaces nothing better, so that the other ports still open. */
static ty_status load(certificate *into, ty_error *error)
{
    SSL_CTX *context = ty_tls_server_context(into->paths[0], into->paths[1], error);
    if (!context)
        return error->status;
    time_t expires_s = expiry_of(context);
    if (expires_s < time(NULL) && expires_s < into->expires_s) {
        SSL_CTX_free(context);
        return ty_fail(error, TY_INVALID_ARGUMENT, "the certificate %s has expired", into->paths[0]);
    }
    if (expires_s < time(NULL))
        TY_WARN("the certificate %s has expired, so clients will refuse it", into->paths[0]);
    SSL_CTX_free(into->context);
    into->context = context;
    ty_metric_add(&expiry, expires_s - into->expires_s);
    into->expires_s = expires_s;
    return TY_OK;
}

certificate *certificate_load(const char *chain_path, const char *key_path, ty_error *error)
{
    certificate loaded = {.paths = {chain_path, key_path}};
    restamp(&loaded);
    return load(&loaded, error) == TY_OK ? ty_heap_copy(&loaded, sizeof loaded) : NULL;
}

static void look(ty_alarm *alarm)
{
    certificate *watched = TY_OWNER(alarm, certificate, look);
    ty_alarm_set(alarm, LOOK_MS);
    if (!restamp(watched))
        return;
    ty_error error;
    if (load(watched, &error) == TY_OK) {
        TY_INFO("reloaded the certificate %s", watched->paths[0]);
    } else {
        ty_metric_add(&bad_certificates, 1);
        TY_WARN("keeping the old certificate: %s", error.message);
    }
}

void certificate_watch(certificate *watched, ty_loop *loop)
{
    ty_alarm_init(&watched->look, loop, look);
    ty_alarm_set(&watched->look, LOOK_MS);
}

SSL_CTX *certificate_share(const certificate *shared)
{
    SSL_CTX_up_ref(shared->context);
    return shared->context;
}
