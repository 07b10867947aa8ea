/* `tyr up`: its options, its folder, and what it tells the user. */
#include "base/arguments.h"
#include "base/install.h"
#include "base/log.h"
#include "base/memory.h"
#include "tools/command.h"
#include "tools/files.h"
#include "tools/up/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    MAX_PROCESSES = 64, /* of one kind */
    MAX_THREADS = 64,
    MAX_BOTS = 100000,
};

static const char usage[] =
    "Usage: tyr up --dir DIR [OPTION]...\n"
    "Runs a cluster and a private Redis on " TY_LISTING_HOST " until Ctrl-C, and restarts a process that ends.\n"
    "\n"
    "  --dir DIR      holds all data, and " TY_LISTING_FILE " once the cluster is ready\n"
    "  --config FILE  the settings (default: ./tyr.yaml if there is one, else the demo's)\n"
    "  --gateways N   gateway processes (default 1)\n"
    "  --logins N     login processes (default 1)\n"
    "  --worlds N     world processes (default 1)\n"
    "  --threads N    threads in each process (default: as in the settings)\n"
    "  --port P       the first gateway's port, which the others follow (default 7000); 0 picks free ports\n"
    "  --bots N       scripted players that keep playing (default 0)\n"
    "  --store URL    where accounts, entities and the ledger are kept (default: in the private Redis)\n"
    "  --watch        run make and reload whenever a file below the current folder is saved\n"
    "  --unlimited    lift the rate and per-address limits, for load tests\n"
    "  --debug        one thread in each process, and no watchdog or timeout to trip over a breakpoint\n";

static const struct option known_options[] = {
    {"dir", required_argument, NULL, 'd'},      {"config", required_argument, NULL, 'c'},
    {"gateways", required_argument, NULL, 'g'}, {"logins", required_argument, NULL, 'l'},
    {"worlds", required_argument, NULL, 'w'},   {"threads", required_argument, NULL, 't'},
    {"port", required_argument, NULL, 'p'},     {"bots", required_argument, NULL, 'b'},
    {"store", required_argument, NULL, 's'},    {"watch", no_argument, NULL, 'W'},
    {"unlimited", no_argument, NULL, 'u'},      {"debug", no_argument, NULL, 'D'},
    {"help", no_argument, NULL, 'h'},           {0},
};

static ty_status take_text(const char **text, const char *name, ty_error *error)
{
    *text = optarg;
    return *optarg ? TY_OK : ty_fail(error, TY_INVALID_ARGUMENT, "--%s needs a value", name);
}

static ty_status take_option(ty_up_options *options, int letter, char **argv, ty_error *error)
{
    switch (letter) {
    case 'd':
        return take_text(&options->dir, "dir", error);
    case 'c':
        return take_text(&options->config, "config", error);
    case 's':
        return take_text(&options->store, "store", error);
    case 'g':
        return ty_argument_number("--gateways", optarg, 1, MAX_PROCESSES, &options->gateways, error);
    case 'l':
        return ty_argument_number("--logins", optarg, 0, MAX_PROCESSES, &options->logins, error);
    case 'w':
        return ty_argument_number("--worlds", optarg, 0, MAX_PROCESSES, &options->worlds, error);
    case 't':
        return ty_argument_number("--threads", optarg, 1, MAX_THREADS, &options->threads, error);
    case 'p':
        return ty_argument_number("--port", optarg, 0, UINT16_MAX, &options->port, error);
    case 'b':
        return ty_argument_number("--bots", optarg, 0, MAX_BOTS, &options->bots, error);
    case 'W':
        options->watches = true;
        return TY_OK;
    case 'u':
        options->unlimited = true;
        return TY_OK;
    case 'D':
        options->debug = true;
        return TY_OK;
    case 'h':
        return TY_CANCELLED;
    default:
        return ty_argument_refuse(letter, argv, error);
    }
}

static ty_status read_options(ty_up_options *options, int argc, char **argv, ty_error *error)
{
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;)
        TY_TRY(take_option(options, letter, argv, error));
    TY_TRY(ty_argument_refuse_rest(argc, argv, error));
    if (!*options->dir)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say where the data goes, as in: tyr up --dir .tyr");
    if (options->debug && options->threads > 1)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--debug runs one thread, so it cannot go with --threads %u",
                       options->threads);
    if (options->debug)
        options->threads = 1;
    return TY_OK;
}

/* Opens the folder, and holds it against a second `tyr up` until the descriptor is closed. -1 on failure. */
static int lock_dir(const char *dir, ty_error *error)
{
    /* Only its owner may look into a new one, as it holds the accounts and the cluster's secret. */
    if (ty_folder_make(dir, 0700, error) != TY_OK)
        return -1;
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && faccessat(fd, ".", W_OK, 0) == 0)
        return fd;
    ty_fail(error, TY_UNAVAILABLE, "cannot use %s: %s", dir,
            errno == EWOULDBLOCK ? "another tyr up is running there" : strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

/* With no balancer in front, the address itself tells the page of the other gateways. */
static void say_where_to_play(const ty_plan *plan)
{
    unsigned said = 0;
    for (const ty_child *child = plan->children; child < plan->children + plan->count; child++) {
        if (child->stage != TY_STAGE_GATEWAYS)
            continue;
        unsigned port = ty_listing_port(&child->listed, "web");
        if (!said)
            printf("To play, open http://" TY_LISTING_HOST ":%u/", port);
        else
            printf("%s%u", said == 1 ? "?also=" : ",", port);
        said++;
    }
    printf("\n\n");
}

static void say_how_to_join(const ty_plan *plan)
{
    const ty_up_options *options = plan->options;
    printf("\nThe cluster is ready, with its data in %s and its settings from %s.\n\n",
           *options->store ? "the given store" : options->dir, options->config);
    for (const ty_child *child = plan->children; child < plan->children + plan->count; child++) {
        const ty_listed_process *listed = &child->listed;
        if (!listed->port_count)
            continue;
        printf("  %-11s pid %-8d", listed->name, listed->pid);
        for (size_t i = 0; i < listed->port_count; i++)
            printf(" %5s " TY_LISTING_HOST ":%u", listed->ports[i].name, listed->ports[i].number);
        putchar('\n');
    }
    printf("\nGame clients connect to a gateway's other ports. To join from another terminal:\n\n"
           "  %1$s call --dir %2$s --enter chat.Say '{\"text\": \"hello\"}'\n"
           "  %1$s bot --dir %2$s --count 100\n"
           "  %1$s status --dir %2$s\n\n"
           "Ctrl-C saves everything and stops.\n\n",
           program_invocation_name, options->dir);
    say_where_to_play(plan);
    fflush(stdout);
    clearerr(stdout); /* the cluster has not failed if nobody reads this */
}

static ty_status run_cluster(const ty_up_options *options, ty_error *error)
{
    int dir_fd = lock_dir(options->dir, error);
    if (dir_fd < 0)
        return error->status;
    unlinkat(dir_fd, TY_LISTING_FILE, 0); /* one that a killed run left would pass for this run's */
    ty_listing_vouch(dir_fd);
    ty_plan plan;
    ty_status status = ty_plan_make(&plan, options, error);
    if (status == TY_OK && !ty_supervise(&plan, say_how_to_join))
        status = ty_fail(error, TY_ABORTED, "the cluster has failed, as the log above says");
    ty_plan_release(&plan);
    unlinkat(dir_fd, TY_LISTING_FILE, 0);
    unlinkat(dir_fd, TY_LISTING_STORE_FILE, 0);
    close(dir_fd);
    return status;
}

int ty_command_up(int argc, char **argv)
{
    ty_log_configure("up", TY_LOG_INFO);
    char *default_config = ty_install_default_config();
    const char *store = getenv("TYR_CLUSTER__STORE");
    ty_up_options options = {.dir = "",
                             .config = default_config,
                             .store = store ? store : "",
                             .gateways = 1,
                             .logins = 1,
                             .worlds = 1,
                             .port = 7000};
    ty_error error;
    ty_status status = read_options(&options, argc, argv, &error);
    if (status == TY_OK)
        status = run_cluster(&options, &error);
    free(default_config);
    return ty_command_end("up", usage, status, &error);
}
