/* Winsock is close enough to BSD sockets that only the first part of this file differs between systems. */
#ifdef _WIN32
#include <winsock2.h> /* before all else: wincrypt.h defines names that OpenSSL's headers take back */
#include <ws2tcpip.h>

#include <wincrypt.h>
#else
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>
#endif

#include "base/memory.h"
#include "client/system.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#ifdef _WIN32

typedef SOCKET native_socket;
typedef int native_size;

enum {
    SEND_FLAGS = 0,
    STILL_CONNECTING = WSAEWOULDBLOCK,
    NOBODY_LISTENS = WSAECONNRESET, /* to a datagram */
};

uint64_t ty_client_system_clock_us(void)
{
    LARGE_INTEGER ticks, per_s;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_s);
    return (uint64_t)(ticks.QuadPart / per_s.QuadPart * 1000000 +
                      ticks.QuadPart % per_s.QuadPart * 1000000 / per_s.QuadPart);
}

void ty_client_system_add_roots(SSL_CTX *trust)
{
    HCERTSTORE roots = CertOpenSystemStoreW(0, L"ROOT");
    if (!roots)
        return;
    for (const CERT_CONTEXT *each = NULL; (each = CertEnumCertificatesInStore(roots, each));) {
        const uint8_t *bytes = each->pbCertEncoded;
        X509 *root = d2i_X509(NULL, &bytes, (long)each->cbCertEncoded);
        if (root)
            X509_STORE_add_cert(SSL_CTX_get_cert_store(trust), root);
        X509_free(root);
    }
    CertCloseStore(roots, 0);
    ERR_clear_error();
}

static int last_failure(void)
{
    return WSAGetLastError();
}

static ty_status fail_by_code(ty_error *error, int code)
{
    wchar_t wide[128];
    char text[4 * TY_COUNT(wide)] = "";
    if (FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK, NULL,
                       (DWORD)code, 0, wide, TY_COUNT(wide), NULL))
        WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, sizeof text, NULL, NULL);
    return ty_fail(error, TY_UNAVAILABLE, "%s(Winsock error %d)", text, code);
}

/* Winsock only counts its starts, and stays until the process ends. */
static ty_status look_up(const char *host, const char *port, const struct addrinfo *wanted, struct addrinfo **found,
                         ty_error *error)
{
    int failure = WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
    if (!failure)
        failure = getaddrinfo(host, port, wanted, found);
    return failure ? fail_by_code(error, failure) : TY_OK;
}

static intptr_t create_socket(int family, int type)
{
    SOCKET created = WSASocketW(family, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (created != INVALID_SOCKET)
        ioctlsocket(created, (long)FIONBIO, &(u_long){1});
    return (intptr_t)created;
}

void ty_client_socket_close(intptr_t handle)
{
    closesocket((SOCKET)handle);
}

/* Why a call moved no bytes: 0 if it is only too early. A socket that is still connecting and one that has failed to
 * give the same answer, and are told apart by SO_ERROR. */
static int transfer_failure(intptr_t handle)
{
    int code = WSAGetLastError();
    if (code == WSAENOTCONN)
        getsockopt((SOCKET)handle, SOL_SOCKET, SO_ERROR, (char *)&code, &(int){sizeof code});
    return code == WSAEWOULDBLOCK ? 0 : code;
}

/* Before Windows 10 2004, WSAPoll misses a connect that fails. */
void ty_client_socket_wait(intptr_t handle, bool write, uint32_t timeout_ms)
{
    timeout_ms = TY_MIN(timeout_ms, INT_MAX);
    fd_set readable = {1, {(SOCKET)handle}}, writable = readable, failed = readable;
    struct timeval timeout = {(long)(timeout_ms / 1000), (long)(timeout_ms % 1000 * 1000)};
    if (handle == TY_CLIENT_NO_SOCKET)
        Sleep(timeout_ms);
    else
        select(0, &readable, write ? &writable : NULL, &failed, &timeout);
}

#else

typedef int native_socket;
typedef size_t native_size;

enum {
    SEND_FLAGS = MSG_NOSIGNAL,
    STILL_CONNECTING = EINPROGRESS,
    NOBODY_LISTENS = ECONNREFUSED, /* to a datagram */
};

uint64_t ty_client_system_clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

void ty_client_system_add_roots(SSL_CTX *trust)
{
    SSL_CTX_set_default_verify_paths(trust);
}

static int last_failure(void)
{
    return errno;
}

static ty_status fail_by_code(ty_error *error, int code)
{
    return ty_fail(error, TY_UNAVAILABLE, "%s", strerror(code));
}

static ty_status look_up(const char *host, const char *port, const struct addrinfo *wanted, struct addrinfo **found,
                         ty_error *error)
{
    int failure = getaddrinfo(host, port, wanted, found);
    return failure ? ty_fail(error, TY_UNAVAILABLE, "%s", gai_strerror(failure)) : TY_OK;
}

static intptr_t create_socket(int family, int type)
{
    return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

void ty_client_socket_close(intptr_t handle)
{
    close((int)handle);
}

/* Why a call moved no bytes: 0 if it is only too early. */
static int transfer_failure(intptr_t handle)
{
    (void)handle;
    return errno == EAGAIN || errno == EINTR ? 0 : errno;
}

void ty_client_socket_wait(intptr_t handle, bool write, uint32_t timeout_ms)
{
    struct pollfd watched = {.fd = (int)handle, .events = write ? POLLIN | POLLOUT : POLLIN};
    poll(&watched, 1, (int)TY_MIN(timeout_ms, INT_MAX));
}

#endif

/* For both. */

_Static_assert(sizeof(struct sockaddr_in6) <= sizeof((ty_client_address){0}.raw), "an address must fit");

ty_client_address *ty_client_socket_resolve(const char *host, const char *port, size_t *count, ty_error *error)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    ty_client_address *all = NULL;
    *count = 0;
    if (look_up(host, port, &wanted, &found, error) != TY_OK)
        return NULL;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        if (each->ai_addrlen > sizeof all->raw)
            continue;
        all = ty_heap_resize(all, *count + 1, sizeof *all);
        all[*count] = (ty_client_address){.raw_bytes = (uint32_t)each->ai_addrlen};
        memcpy(all[(*count)++].raw, each->ai_addr, each->ai_addrlen);
    }
    freeaddrinfo(found);
    return all;
}

static struct sockaddr_storage system_form(const ty_client_address *address)
{
    struct sockaddr_storage peer = {0};
    memcpy(&peer, address->raw, address->raw_bytes);
    return peer;
}

static ty_status open_connected(const ty_client_address *address, int type, intptr_t *handle, ty_error *error)
{
    struct sockaddr_storage peer = system_form(address);
    intptr_t created = create_socket(peer.ss_family, type);
    if (created == TY_CLIENT_NO_SOCKET)
        return fail_by_code(error, last_failure());
    if (type == SOCK_STREAM)
        setsockopt((native_socket)created, IPPROTO_TCP, TCP_NODELAY, (const char *)&(int){1}, sizeof(int));
    if (connect((native_socket)created, (struct sockaddr *)&peer, (socklen_t)address->raw_bytes) < 0 &&
        last_failure() != STILL_CONNECTING) {
        ty_status status = fail_by_code(error, last_failure());
        ty_client_socket_close(created);
        return status;
    }
    *handle = created;
    return TY_OK;
}

static ssize_t receive_bytes(intptr_t handle, uint8_t *bytes, size_t room_bytes)
{
    return recv((native_socket)handle, (char *)bytes, (native_size)room_bytes, 0);
}

static ssize_t send_bytes(intptr_t handle, const uint8_t *bytes, size_t size_bytes)
{
    return send((native_socket)handle, (const char *)bytes, (native_size)TY_MIN(size_bytes, INT_MAX), SEND_FLAGS);
}

static ty_status wait_or_fail(intptr_t handle, ty_error *error)
{
    int code = transfer_failure(handle);
    return code ? fail_by_code(error, code) : TY_OK;
}

ty_status ty_client_socket_open(const ty_client_address *address, intptr_t *handle, ty_error *error)
{
    return open_connected(address, SOCK_STREAM, handle, error);
}

ty_status ty_client_socket_read(intptr_t handle, uint8_t *bytes, size_t *size_bytes, ty_error *error)
{
    ssize_t size = receive_bytes(handle, bytes, TY_CLIENT_READ_BYTES);
    *size_bytes = size > 0 ? (size_t)size : 0;
    if (size < 0)
        return wait_or_fail(handle, error);
    if (size == 0)
        return ty_fail(error, TY_UNAVAILABLE, "the gateway closed the connection");
    return TY_OK;
}

ty_status ty_client_socket_write(intptr_t handle, ty_buf *output, ty_error *error)
{
    ssize_t size = send_bytes(handle, ty_buf_bytes(output), ty_buf_size(output));
    if (size < 0)
        return wait_or_fail(handle, error);
    ty_buf_consume(output, (size_t)size);
    return TY_OK;
}

bool ty_client_address_change(ty_client_address *address, const char *host, uint16_t port)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET, host, &v4.sin_addr) == 1)
        memcpy(address->raw, &v4, address->raw_bytes = sizeof v4);
    else if (inet_pton(AF_INET6, host, &v6.sin6_addr) == 1)
        memcpy(address->raw, &v6, address->raw_bytes = sizeof v6);
    else if (*host)
        return false;
    /* IPv6 has it in the same place. */
    memcpy(address->raw + offsetof(struct sockaddr_in, sin_port), &(uint16_t){htons(port)}, sizeof port);
    return true;
}

ty_status ty_client_socket_open_udp(const ty_client_address *peer, intptr_t *handle, ty_error *error)
{
    return open_connected(peer, SOCK_DGRAM, handle, error);
}

ty_status ty_client_socket_receive(intptr_t handle, uint8_t *datagram, size_t *size_bytes, ty_error *error)
{
    ssize_t size = receive_bytes(handle, datagram, *size_bytes);
    *size_bytes = (size_t)TY_MAX(size, 0);
    return size < 0 && last_failure() == NOBODY_LISTENS ? fail_by_code(error, NOBODY_LISTENS) : TY_OK;
}

ty_status ty_client_socket_send(intptr_t handle, const ty_client_address *peer, const uint8_t *datagram,
                                size_t size_bytes, ty_error *error)
{
    int code = send_bytes(handle, datagram, size_bytes) < 0 ? transfer_failure(handle) : 0;
    if (!code)
        return TY_OK;
    if (code == NOBODY_LISTENS)
        return fail_by_code(error, code);
    /* The device may have left the network whose address the socket has. Connecting anew picks one that it has now. */
    struct sockaddr_storage none = {.ss_family = AF_UNSPEC}, address = system_form(peer);
    (void)connect((native_socket)handle, (struct sockaddr *)&none, (socklen_t)peer->raw_bytes);
    (void)connect((native_socket)handle, (struct sockaddr *)&address, (socklen_t)peer->raw_bytes);
    return TY_OK;
}
