/* Where Tyr's own files are. Programs find them from their own path, so a build or an installation can be moved. */
#ifndef TY_BASE_INSTALL_H
#define TY_BASE_INSTALL_H

/* The path of `relative`, such as "lib/tyr", under the folder that holds the running program's bin/. Free it. */
char *ty_install_path(const char *relative);

/* The settings file of a program that was given none: ./tyr.yaml if there is one, else the demo's. Free it. */
char *ty_install_default_config(void);

#endif
