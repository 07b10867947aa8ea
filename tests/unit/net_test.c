#include "base/memory.h"
#include "net/link.h"
#include "net/resolver.h"
#include "net/socket.h"
#include "tests/suite.h"
#include "wire/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POSTERS = 3,
    LETTERS = 20000,
    STREAM_BYTES = 1 << 20,
};

typedef struct letter {
    ty_mail mail;
    int poster, number;
} letter;

static ty_loop *loop;
static int next_number[POSTERS], delivered, out_of_order;

static void open_letter(ty_mail *mail)
{
    letter *opened = TY_OWNER(mail, letter, mail);
    out_of_order += opened->number != next_number[opened->poster]++;
    if (++delivered == POSTERS * LETTERS)
        ty_loop_stop(loop);
    free(opened);
}

static void *post_letters(void *poster)
{
    for (int number = 0; number < LETTERS; number++)
        ty_loop_post(loop, ty_heap_copy(&(letter){{.deliver = open_letter}, *(int *)poster, number}, sizeof(letter)));
    return NULL;
}

START_TEST(mail_from_many_threads_arrives_once_and_in_order)
{
    loop = ty_loop_create(0);
    pthread_t threads[POSTERS];
    int posters[POSTERS];
    for (int i = 0; i < POSTERS; i++) {
        posters[i] = i;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, post_letters, &posters[i]), 0);
    }
    ty_loop_run(loop);
    for (int i = 0; i < POSTERS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(out_of_order, 0);
    ck_assert_uint_eq(ty_loop_backlog(loop), 0);
    ty_loop_destroy(loop);
}

static size_t received_bytes, wrong_bytes, largest_offer;
static int open_sockets;

/* Takes a little in each turn, as a gateway does with a client that floods it. */
static size_t take_some(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    largest_offer = TY_MAX(largest_offer, size_bytes);
    size_t taken = TY_MIN(size_bytes, 5000);
    for (size_t i = 0; i < taken; i++)
        wrong_bytes += bytes[i] != received_bytes++ % 251;
    if (taken < size_bytes)
        ty_socket_release(socket);
    return taken;
}

static void count_close(ty_socket *socket)
{
    (void)socket;
    if (--open_sockets == 0)
        ty_loop_stop(loop);
}

START_TEST(a_finished_socket_delivers_its_whole_queue_to_a_slow_reader)
{
    static const ty_socket_ops ops = {.read_bytes = 16384, .received = take_some, .closed = count_close};
    loop = ty_loop_create(0);
    int fds[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    ty_socket writer, reader;
    ty_socket_open(&writer, loop, fds[0], &ops);
    ty_socket_open(&reader, loop, fds[1], &ops);
    open_sockets = 2;
    uint8_t *bytes = ty_buf_extend(ty_socket_queue(&writer), STREAM_BYTES);
    for (size_t i = 0; i < STREAM_BYTES; i++)
        bytes[i] = i % 251;

    ty_socket_finish(&writer);
    ty_loop_run(loop);

    ck_assert_uint_eq(received_bytes, STREAM_BYTES);
    ck_assert_uint_eq(wrong_bytes, 0);
    ck_assert_uint_le(largest_offer, 3 * ops.read_bytes);
    ty_loop_destroy(loop);
}

/* Returns the ring, which says which way it took. */
static ty_ring send_to_a_full_a_closed_and_many_ready_sockets(void)
{
    enum {
        FULL = 1,
        CLOSED = 2,
        PAIRS = 8
    };
    static const char text[] = "abcdefgh", filling[4096];
    int pairs[PAIRS][2];
    ty_ring_job sends[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]), 0);
        sends[i] = (ty_ring_job){pairs[i][0], (char *)text + i, PAIRS - i};
    }
    while (send(pairs[FULL][0], filling, sizeof filling, MSG_DONTWAIT) > 0)
        continue;
    close(pairs[CLOSED][1]);

    ty_ring ring = {0};
    ty_ring_run(&ring, TY_RING_WRITE, sends, PAIRS);

    for (int i = 0; i < PAIRS; i++) {
        ck_assert_int_eq(sends[i].result, i == FULL ? -EAGAIN : i == CLOSED ? -EPIPE : PAIRS - i);
        char arrived[sizeof text] = "";
        if (sends[i].result > 0 && recv(pairs[i][1], arrived, sizeof arrived, MSG_DONTWAIT) > 0)
            ck_assert_str_eq(arrived, text + i);
        ck_assert(*arrived || sends[i].result < 0);
    }
    ty_ring_release(&ring);
    return ring;
}

typedef struct talker {
    ty_socket socket;
    size_t said_bytes, heard_bytes;
    int index;
} talker;

enum {
    TALKERS = TY_RING_BATCH + 44
};
static talker *talkers[TALKERS];

/* Takes only whole hundreds, until the last bytes. Every seventh also closes the next, which is just as ready. */
static size_t hear(ty_socket *socket, const uint8_t *bytes, size_t size_bytes)
{
    talker *from = TY_OWNER(socket, talker, socket);
    size_t taken = from->heard_bytes + size_bytes == from->said_bytes ? size_bytes : size_bytes / 100 * 100;
    for (size_t i = 0; i < taken; i++)
        wrong_bytes += bytes[i] != (from->index + from->heard_bytes++) % 251;
    if (from->index % 7 == 0 && talkers[from->index + 1])
        ty_socket_close(&talkers[from->index + 1]->socket, 0);
    return taken;
}

static void part(ty_socket *socket)
{
    talker *gone = TY_OWNER(socket, talker, socket);
    ck_assert(gone->index % 7 == 1 || (gone->heard_bytes == gone->said_bytes && socket->cause == EPIPE));
    count_close(socket);
    talkers[gone->index] = NULL;
    free(gone);
}

static void hear_more_talkers_than_a_batch_holds(void)
{
    static const ty_socket_ops ops = {16384, hear, .closed = part, .hot_bytes = sizeof(talker)};
    loop = ty_loop_create(0);
    for (open_sockets = 0; open_sockets < TALKERS; open_sockets++) {
        int fds[2];
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
        talker *added = talkers[open_sockets] = TY_NEW(talker);
        *added = (talker){.said_bytes = (size_t)open_sockets * 10, .index = open_sockets};
        uint8_t said[10 * TALKERS];
        for (size_t i = 0; i < added->said_bytes; i++)
            said[i] = (added->index + i) % 251;
        ck_assert_int_eq(write(fds[1], said, added->said_bytes), added->said_bytes);
        close(fds[1]);
        ty_socket_open(&added->socket, loop, fds[0], &ops);
    }

    ty_loop_run(loop);

    ck_assert_uint_eq(wrong_bytes, 0);
    ty_loop_destroy(loop);
}

START_TEST(sockets_that_are_read_together_each_get_their_own_bytes_and_their_end)
{
    hear_more_talkers_than_a_batch_holds();
}

START_TEST(a_socket_with_nothing_to_read_does_not_block_its_batch)
{
    int pairs[8][2];
    char heard[TY_COUNT(pairs)][4];
    ty_ring_job reads[TY_COUNT(pairs)];
    for (size_t i = 0; i < TY_COUNT(pairs); i++) {
        ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]), 0);
        ck_assert_int_eq(write(pairs[i][1], "abc", i % 4), i % 4);
        reads[i] = (ty_ring_job){pairs[i][0], heard[i], sizeof heard[i]};
    }

    ty_ring ring = {0};
    ty_ring_run(&ring, TY_RING_READ, reads, TY_COUNT(pairs));

    for (size_t i = 0; i < TY_COUNT(pairs); i++)
        ck_assert_int_eq(reads[i].result, i % 4 ? (ssize_t)(i % 4) : -EAGAIN);
    ty_ring_release(&ring);
}

START_TEST(one_socket_of_a_batch_neither_blocks_nor_fails_the_others)
{
    send_to_a_full_a_closed_and_many_ready_sockets();
}

START_TEST(batches_are_sent_and_read_where_io_uring_is_forbidden)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){TY_COUNT(rules), rules}), 0);

    ck_assert(send_to_a_full_a_closed_and_many_ready_sockets().refused);
    hear_more_talkers_than_a_batch_holds();
}

START_TEST(an_origin_is_an_ipv4_address_or_an_ipv6_network)
{
    static const char *const cases[][2] = {
        {"192.0.2.7", "192.0.2.7"}, {"::ffff:192.0.2.7", "192.0.2.7"}, {"2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"}};
    ty_address address;
    for (size_t i = 0; i < TY_COUNT(cases); i++) {
        ck_assert(ty_address_parse(cases[i][0], 80, &address));
        ty_address_text origin = ty_address_origin(&address);
        ck_assert_str_eq(origin.text, cases[i][1]);
    }
    ck_assert(!ty_address_parse("example.com", 80, &address));
}

static bool contains(const char *network_text, const char *host)
{
    ty_network network;
    ty_address address;
    ck_assert(ty_network_parse(network_text, &network) && ty_address_parse(host, 0, &address));
    return ty_network_contains(&network, &address);
}

START_TEST(a_network_holds_the_addresses_of_its_prefix)
{
    ck_assert(contains("172.16.0.0/12", "172.31.255.255") && !contains("172.16.0.0/12", "172.32.0.0"));
    ck_assert(contains("192.0.2.7", "::ffff:192.0.2.7") && !contains("192.0.2.7", "192.0.2.6"));
    ck_assert(contains("0.0.0.0/0", "198.51.100.1") && !contains("0.0.0.0/0", "2001:db8::1"));
    ck_assert(contains("2001:db8::/33", "2001:db8:7fff::") && !contains("2001:db8::/33", "2001:db8:8000::"));
    static const char *const bad[] = {"", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "10.0.0.0/8x", "::/129", "proxy"};
    for (size_t i = 0; i < TY_COUNT(bad); i++)
        ck_assert_msg(!ty_network_parse(bad[i], &(ty_network){0}), "%s", bad[i]);
}

#define SIGNATURE "\r\n\r\n\0\r\nQUIT\n"
#define HEADER(text, source)           \
    {                                  \
        text, sizeof(text) - 1, source \
    }

START_TEST(a_proxy_header_is_read_from_any_cut_and_a_broken_one_is_refused)
{
    static const struct {
        const char *bytes;
        size_t size_bytes;
        const char *source; /* NULL if it is broken */
    } headers[] = {
        HEADER("PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\n", "192.0.2.1"),
        HEADER("PROXY TCP6 2001:db8::1 ::1 1 2\r\n", "2001:db8::1"),
        HEADER("PROXY UNKNOWN\r\n", ""),
        HEADER(SIGNATURE "\x21\x11\0\x0f\xc0\0\2\1\xc0\0\2\2\0\1\0\2\4\0\0", "192.0.2.1"),
        HEADER(SIGNATURE "\x20\0\0\0", ""),
        HEADER(SIGNATURE "\x20\xff\0\0", ""),
        HEADER(SIGNATURE "\x21\0\0\0", ""),
        HEADER("PROXY TCP4 2001:db8::1 ::1 1 2\r\n", NULL),
        HEADER("PROXY TCP4 192.0.2.1\r\n", NULL),
        HEADER(SIGNATURE "\x21\x21\0\x0c", NULL),
        HEADER(SIGNATURE "\x21\x11\xff\xff", NULL),
        HEADER(SIGNATURE "\x31\x11\0\x0c", NULL),
        HEADER(SIGNATURE "\x21\x41\0\0", NULL),
        HEADER(SIGNATURE "\x21\x13\0\0", NULL),
        HEADER("T", NULL),
    };
    for (size_t i = 0; i < TY_COUNT(headers); i++) {
        const uint8_t *bytes = (const uint8_t *)headers[i].bytes;
        ty_proxy_header read;
        for (size_t cut = 0; cut < headers[i].size_bytes; cut++)
            ck_assert_int_eq(ty_proxy_read(bytes, cut, &read), TY_PROXY_INCOMPLETE);
        ty_proxy_result result = ty_proxy_read(bytes, headers[i].size_bytes + 1, &read);
        ck_assert_msg(result == (headers[i].source ? TY_PROXY_WHOLE : TY_PROXY_BROKEN), "header %zu", i);
        if (headers[i].source)
            ck_assert(read.size_bytes == headers[i].size_bytes && strcmp(read.source, headers[i].source) == 0);
    }
}

static int hosts_fd = -1;
static ty_address_text resolved;

/* In place of the C library's, for libevent: only root could give a process its own /etc/hosts. */
__attribute__((visibility("default"))) int open_own_hosts(const char *path, int flags, mode_t mode) __asm__("open");
int open_own_hosts(const char *path, int flags, mode_t mode)
{
    char own[32];
    snprintf(own, sizeof own, "/proc/self/fd/%d", hosts_fd);
    return openat(AT_FDCWD, hosts_fd >= 0 && strcmp(path, "/etc/hosts") == 0 ? own : path, flags, mode);
}

static void on_found(ty_resolver *resolver, const char *address, const char *problem)
{
    (void)resolver;
    snprintf(resolved.text, sizeof resolved.text, "%s", address ? address : problem);
}

START_TEST(a_name_follows_a_change_to_the_hosts_file)
{
    hosts_fd = memfd_create("hosts", 0);
    ty_resolver resolver = {ty_loop_create(0), on_found};

    for (const char *const *address = (const char *[]){"127.0.0.2", "127.0.0.3", NULL}; *address; address++) {
        ck_assert(lseek(hosts_fd, 0, SEEK_SET) == 0 && dprintf(hosts_fd, "%s localhost\n", *address) > 0);
        ty_resolver_start(&resolver, "localhost", 0);
        ck_assert_str_eq(resolved.text, *address);
    }

    ty_resolver_release(&resolver);
    ty_loop_destroy(resolver.loop);
}

START_TEST(a_look_up_without_descriptors_fails_at_once)
{
    ty_resolver resolver = {ty_loop_create(0), on_found};
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, before.rlim_max});
    ty_resolver_start(&resolver, "localhost", 0);
    setrlimit(RLIMIT_NOFILE, &before);

    ck_assert_str_eq(resolved.text, "no socket to a name server can be opened");
    ty_resolver_release(&resolver);
    ty_loop_destroy(resolver.loop);
}

static void stop_when_readable(evutil_socket_t fd, short what, void *data)
{
    (void)fd;
    (void)what;
    ty_loop_stop(data);
}

START_TEST(a_link_checks_what_comes_before_the_proof_as_it_would_a_players_body)
{
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    loop = ty_loop_create(0);
    ty_link_config config = {.silence_ms = UINT32_MAX, .queue_bytes = 4096, .loops = &loop, .loop_count = 1};
    ty_link_accept(&config, ends[0]);
    static const char failed_with_no_text[] = "\7\0\0\0\0\0\0\0\x3a\5\x08\x10\x12\1\xff";
    ck_assert_int_gt(write(ends[1], failed_with_no_text, sizeof failed_with_no_text - 1), 0);

    event_base_once(loop->base, ends[1], EV_READ, stop_when_readable, loop, NULL);
    ty_loop_run(loop);

    char answer[256];
    ssize_t size = read(ends[1], answer, sizeof answer);
    ck_assert(size > 0 && memmem(answer, size, "does not decode", strlen("does not decode")));
}

TY_SUITE("net", &a_look_up_without_descriptors_fails_at_once, &a_name_follows_a_change_to_the_hosts_file,
         &a_network_holds_the_addresses_of_its_prefix, &a_proxy_header_is_read_from_any_cut_and_a_broken_one_is_refused,
         &mail_from_many_threads_arrives_once_and_in_order,
         &a_finished_socket_delivers_its_whole_queue_to_a_slow_reader,
         &sockets_that_are_read_together_each_get_their_own_bytes_and_their_end,
         &a_socket_with_nothing_to_read_does_not_block_its_batch,
         &one_socket_of_a_batch_neither_blocks_nor_fails_the_others,
         &batches_are_sent_and_read_where_io_uring_is_forbidden, &an_origin_is_an_ipv4_address_or_an_ipv6_network,
         &a_link_checks_what_comes_before_the_proof_as_it_would_a_players_body);
