/* The main thread's part: the ports, the address file, signals and housekeeping. */
#ifndef DAEMON_SERVER_H
#define DAEMON_SERVER_H

#include "daemon/settings.h"

/* Serves until SIGTERM or SIGINT, then drains. SIGHUP reads `source` again. Ports that were zero
 * are filled in. */
bool server_run(struct config *config, struct settings_source source, struct error *err);

#endif
