/* tyr-chaos: its options and its verdict. */
#include "base/arguments.h"
#include "base/clock.h"
#include "tests/chaos/cluster.h"
#include "tests/chaos/faults.h"
#include "tools/command.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

enum {
    DEFAULT_FAULTS = 24,
};

static ty_status read_options(int argc, char **argv, uint32_t *seed, uint32_t *faults, bool *with_postgres,
                              ty_error *error)
{
    static const struct option known[] = {{"seed", required_argument, NULL, 's'},
                                          {"faults", required_argument, NULL, 'f'},
                                          {"store", required_argument, NULL, 'S'},
                                          {0}};
    for (int letter; (letter = ty_argument_next(argc, argv, known)) != -1;) {
        if (letter == 's')
            TY_TRY(ty_argument_number("--seed", optarg, 0, UINT32_MAX, seed, error));
        else if (letter == 'f')
            TY_TRY(ty_argument_number("--faults", optarg, 1, INT32_MAX, faults, error));
        else if (letter == 'S' && (strcmp(optarg, "postgres") == 0 || strcmp(optarg, "redis") == 0))
            *with_postgres = *optarg == 'p';
        else if (letter == 'S')
            return ty_fail(error, TY_INVALID_ARGUMENT, "--store is redis or postgres");
        else
            return ty_argument_refuse(letter, argv, error);
    }
    return ty_argument_refuse_rest(argc, argv, error);
}

int main(int argc, char **argv)
{
    TY_ASSERT(sodium_init() >= 0);
    uint32_t seed = randombytes_random(), faults = DEFAULT_FAULTS;
    bool with_postgres = false;
    ty_error error;
    if (read_options(argc, argv, &seed, &faults, &with_postgres, &error) != TY_OK) {
        fprintf(stderr, "chaos: %s\nUsage: tyr-chaos [--seed N] [--faults N] [--store redis|postgres]\n",
                error.message);
        return TY_EXIT_USAGE;
    }
    setlinebuf(stdout);
    printf("chaos: SEED=%u FAULTS=%u\n", seed, faults);
    uint64_t start_ms = ty_clock_ms();
    ty_cluster_start(seed, with_postgres);
    ty_faults_run(seed, faults, with_postgres);
    ty_cluster_finish();
    printf("chaos: passed SEED=%u FAULTS=%u in %.0f s\n", seed, faults, (double)(ty_clock_ms() - start_ms) / 1000);
    return EXIT_SUCCESS;
}
