/* The monitor's two ports: HTTP, for metrics, health and the status page, and HAProxy's agent
 * check. Both are read-only, and answer `monitor_peers` alone. They belong to the monitor's loop.
 */
#ifndef DAEMON_MONITOR_PORTS_H
#define DAEMON_MONITOR_PORTS_H

#include "daemon/daemon.h"

struct monitor_ports;

/* Before the loop starts. Close `*out` also after a failure. */
bool monitor_ports_open(struct monitor_ports **out, struct daemon *daemon, struct config *config,
                        struct event_base *base, struct error *err);

/* A port that ran out of descriptors waits for this. */
void monitor_ports_resume(struct monitor_ports *ports);

/* After the loop has ended. Takes NULL. */
void monitor_ports_close(struct monitor_ports *ports);

/* daemon/status.html, as a string. */
extern const unsigned char status_page[];

#endif
