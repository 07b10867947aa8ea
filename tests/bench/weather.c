#include "tests/bench/weather.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tests/bench/process.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEVICE "weather"
#define SERVERS "192.0.2.1"
#define PLAYERS "192.0.2.2"

typedef struct packet {
    uint64_t due_ns;
    int to;
    size_t size_bytes;
    uint8_t bytes[1500];
} packet;

static void need(bool done, const char *what)
{
    if (!done)
        ty_bench_fail("lossy needs root, or user namespaces and /dev/net/tun: cannot %s: %s", what, strerror(errno));
}

static void write_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    need(fd >= 0 && write(fd, text, strlen(text)) > 0, path);
    close(fd);
}

/* Without an address, brings the device up. */
static void configure(const char *device, unsigned long request, const char *address)
{
    struct ifreq change = {.ifr_flags = IFF_UP};
    snprintf(change.ifr_name, sizeof change.ifr_name, "%s", device);
    if (address)
        memcpy(&change.ifr_addr, &(struct sockaddr_in){.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(address)},
               sizeof(struct sockaddr_in));
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    need(ioctl(fd, request, &change) == 0, "configure a device");
    close(fd);
}

static int enter(const char *own_address, const char *peer_address)
{
    need(unshare(CLONE_NEWNET) == 0, "make a network namespace");
    struct ifreq device = {.ifr_name = DEVICE, .ifr_flags = IFF_TUN | IFF_NO_PI};
    int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    need(fd >= 0 && ioctl(fd, TUNSETIFF, &device) == 0, "make a TUN device");
    write_file("/proc/sys/net/ipv4/conf/" DEVICE "/route_localnet", "1");
    configure(DEVICE, SIOCSIFADDR, own_address);
    configure(DEVICE, SIOCSIFDSTADDR, peer_address);
    configure(DEVICE, SIOCSIFFLAGS, NULL);
    return fd;
}

static void become_root_of_own_namespace(void)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "0 %u 1", geteuid());
    snprintf(groups, sizeof groups, "0 %u 1", getegid());
    need(unshare(CLONE_NEWUSER) == 0, "make a user namespace");
    write_file("/proc/self/uid_map", users);
    write_file("/proc/self/setgroups", "deny");
    write_file("/proc/self/gid_map", groups);
}

void ty_weather_enter_servers(ty_weather *weather)
{
    if (geteuid() != 0)
        become_root_of_own_namespace();
    weather->devices[0] = enter(SERVERS, PLAYERS);
    configure("lo", SIOCSIFFLAGS, NULL);
}

void ty_weather_enter_players(ty_weather *weather)
{
    weather->devices[1] = enter(PLAYERS, "127.0.0.1");
}

void ty_weather_turn(ty_weather *weather)
{
    uint64_t now_ns = ty_clock_ns();
    for (int from = 0; from < 2; from++) {
        packet came = {.due_ns = now_ns + weather->delay_ms * (uint64_t)1000000, .to = weather->devices[!from]};
        for (ssize_t size; (size = read(weather->devices[from], came.bytes, sizeof came.bytes)) > 0;) {
            came.size_bytes = (size_t)size;
            weather->bytes += came.size_bytes;
            if ((uint32_t)rand_r(&weather->seed) % 100 >= weather->loss_percent)
                ty_buf_append(&weather->delayed, &came, sizeof came);
        }
    }
    for (; ty_buf_size(&weather->delayed); ty_buf_consume(&weather->delayed, sizeof(packet))) {
        const packet *first = (const void *)ty_buf_bytes(&weather->delayed);
        if (first->due_ns > now_ns)
            break;
        need(write(first->to, first->bytes, first->size_bytes) > 0, "write to a TUN device");
    }
}
