/* `tyr certificate` */
#include "base/arguments.h"
#include "tools/certificate.h"
#include "tools/command.h"
#include "tools/files.h"

static const char usage[] = "Usage: tyr certificate --dir DIR [HOST]...\n"
                            "Makes a self-signed certificate for localhost and each HOST, a name or an IP address.\n"
                            "One that is there is kept if it names them and lasts another month.\n"
                            "\n"
                            "  --dir DIR  gets " TY_DEVELOPMENT_CERTIFICATE " and " TY_DEVELOPMENT_KEY "\n";

static ty_status run(int argc, char **argv, ty_error *error)
{
    static const struct option known[] = {{"dir", required_argument, NULL, 'd'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *dir = "";
    for (int letter; (letter = ty_argument_next(argc, argv, known)) != -1; dir = optarg)
        if (letter != 'd')
            return letter == 'h' ? TY_CANCELLED : ty_argument_refuse(letter, argv, error);
    if (!*dir)
        return ty_fail(error, TY_INVALID_ARGUMENT, "say where the files go, with --dir DIR");
    TY_TRY(ty_folder_make(dir, 0777, error));
    return ty_certificate_ensure(dir, argv + optind, error);
}

int ty_command_certificate(int argc, char **argv)
{
    ty_error error;
    return ty_command_end("certificate", usage, run(argc, argv, &error), &error);
}
