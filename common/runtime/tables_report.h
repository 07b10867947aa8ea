/* The service's half of `tyr tables`. A row's type is inside a module, and a module loads only into its service, so
 * `tyr` runs:
 *
 *     tyr-SERVICE --tables check|dump CONFIG [TABLE [FILE]]
 */
#ifndef TY_RUNTIME_TABLES_REPORT_H
#define TY_RUNTIME_TABLES_REPORT_H

#define TY_TABLES_REPORT_OPTION "--tables"

enum {
    TY_TABLES_NOT_HERE = 3, /* the exit status, with nothing printed, if the service has no such table, or none */
};

struct ty_backend_desc;

/* Takes the arguments behind the option, and returns the exit status. */
int ty_tables_report(const struct ty_backend_desc *service, int argc, char **argv);

#endif
