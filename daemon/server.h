/* The main thread's part: the ports, the address file, signals and housekeeping. */
#ifndef DAEMON_SERVER_H
#define DAEMON_SERVER_H

#include "daemon/config.h"

/* Serves until SIGTERM or SIGINT, then drains. Ports that were zero are filled in. */
bool server_run(struct config *config, struct error *err);

#endif
