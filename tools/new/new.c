/* `tyr new`: its options. */
#include "tools/new/new.h"

#include "base/arguments.h"
#include "tools/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: tyr new game DIR                          make a game in DIR, which starts with the demo's modules\n"
    "       tyr new module NAME --service SERVICE     in a game's folder: make modules/NAME, and list it in tyr.yaml\n"
    "\n"
    "For a module:\n"
    "  --service SERVICE  the one that runs it: world, login, or one of the game's own services\n"
    "  --copy             start from the code of the stock module NAME, and take its place\n";

static const struct option known_options[] = {
    {"service", required_argument, NULL, 's'},
    {"copy", no_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* TY_CANCELLED for --help. */
static ty_status run(int argc, char **argv, ty_arena *arena, ty_error *error)
{
    ty_new_module_desc module = {0};
    for (int letter; (letter = ty_argument_next(argc, argv, known_options)) != -1;) {
        if (letter == 's')
            module.service = optarg;
        else if (letter == 'c')
            module.copies = true;
        else
            return letter == 'h' ? TY_CANCELLED : ty_argument_refuse(letter, argv, error);
    }
    const char *what = argc - optind == 2 && *argv[optind + 1] ? argv[optind] : "";
    if (strcmp(what, "module") == 0) {
        module.name = argv[optind + 1];
        return ty_new_module(&module, arena, error);
    }
    if (strcmp(what, "game") != 0)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say either game DIR or module NAME; see tyr new --help");
    if (module.service || module.copies)
        return ty_fail(error, TY_INVALID_ARGUMENT, "--service and --copy are for a module");
    return ty_new_game(argv[optind + 1], arena, error);
}

int ty_command_new(int argc, char **argv)
{
    ty_arena arena = {0};
    ty_error error;
    ty_status status = run(argc, argv, &arena, &error);
    ty_arena_release(&arena);
    return ty_command_end("new", usage, status, &error);
}
