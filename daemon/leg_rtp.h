/* Calls over RTP, and the UDP ports that they arrive on. Only a call's own loop may call.
 *
 * Calls share a port when their senders can be told apart, so one read takes many packets. A port
 * never serves the same sender twice, and stays open until all its senders have fallen quiet, so a
 * late packet can't reach another call. Ports are read at the loop's tick: no packet wakes it. */
#ifndef DAEMON_LEG_RTP_H
#define DAEMON_LEG_RTP_H

#include "channels/rtp.h"
#include "daemon/leg.h"

struct rtp_request {
    const struct order *order;
    union address sender; /* with port zero, the first packet's port is latched */
    struct rtp_options options;
    const struct observer *observer;
    void *context;
};

struct rtp_leg;

/* `local` is where the sender is to send. */
bool rtp_leg_open(struct rtp_leg **out, union address *local, struct daemon *daemon,
                  struct loop *loop, const struct rtp_request *request, struct error *err);

/* The observer hears no more. Takes NULL. */
void rtp_leg_abandon(struct rtp_leg *leg);

/* Whether ports can and may be opened on `rtp_listen`. For the start, on any thread. */
bool rtp_check_address(const struct config *config, struct error *err);

#endif
