/* One call's RTP packets to audio in order, with its gaps named as loss or silence. It does no I/O,
 * and trusts its caller to have checked who sent each packet. One thread at a time may use one.
 *
 * Nothing is played out, so there is no fixed jitter delay: a packet that comes in order is passed
 * on at once, and only those behind a missing one wait. Times are from any monotonic clock. */
#ifndef CHANNELS_RTP_H
#define CHANNELS_RTP_H

#include "channels/media.h"

enum {
    RTP_WAIT_MS = 120,  /* for a missing packet, before it counts as lost */
    RTP_QUIET_MS = 250, /* with no packets, before the time that passes counts as silence */
    RTP_TICK_MS = 20,
};

struct rtp_options {
    /* Unless `declared`, the first audio packet names the format. It must then be G.711 or G.722,
     * which have payload types of their own. */
    bool declared;
    struct audio_format format;
    unsigned dtmf_type; /* the payload type of RFC 4733 events; 0 means 101 */
};

struct rtp;

/* NULL if out of memory. `format` comes with the first audio. */
struct rtp *rtp_new(const struct rtp_options *options, const struct media_events *events,
                    void *context);
void rtp_free(struct rtp *rtp);

/* Whether a datagram is RTP, rather than RTCP, STUN or noise. Only RTP may latch a port. */
bool rtp_is_media(const uint8_t *datagram, size_t size);

/* Ignores what isn't RTP. False means audio in another codec: end the call with that reason. */
bool rtp_receive(struct rtp *rtp, const uint8_t *datagram, size_t size, int64_t now_ms);

/* Gives up on late packets, and turns a pause in the packets into silence, so that a call ends
 * when its sender stops at the end of the speech. Call it about every RTP_TICK_MS, after reading
 * what the socket holds. It does nothing before the first packet. */
void rtp_tick(struct rtp *rtp, int64_t now_ms);

/* Passes on all that is waiting. Call it before ending the call by request. */
void rtp_flush(struct rtp *rtp);

#endif
