/* Where the configuration comes from, and whether a daemon could run on it. Main thread only. */
#ifndef DAEMON_SETTINGS_H
#define DAEMON_SETTINGS_H

#include "daemon/certificates.h"
#include "daemon/listener.h"

/* From the command line. Any may be NULL. The first two override the file. */
struct settings_source {
    const char *state, *listen, *file;
};

bool settings_read(struct config *out, struct settings_source source, struct error *err);

void settings_apply_to_log(const struct config *config);

/* The TCP ports for calls. They point into the arguments, and some may have no address. */
enum { SETTINGS_PORTS = 4 };
void settings_plan_ports(struct port_plan out[SETTINGS_PORTS], struct config *config,
                         const struct certificates *certificates);

/* Whether the certificates load, and every port would be safe to open. It holds none of them. */
bool settings_check_ports(struct config *config, struct error *err);

#endif
