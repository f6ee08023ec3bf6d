/* Inside the load generator: callers, and the carriers that take their calls to the daemon.
 * A floor is the callers of one thread, with their connection. */
#ifndef CLI_CALLER_H
#define CLI_CALLER_H

#include "base/buffer.h"
#include "cli/client.h"
#include "cli/generator.h"

#include <sys/socket.h>

/* One trial, ready to send. The last packet is silence. That is repeated until the verdict, or in
 * free speech all of it is, as the caller talks on. */
struct speech {
    char speaker[SPEAKER_SIZE];
    Viv__V1__Trial trial; /* for any mode but a pass-phrase */
    struct buffer packets;
    size_t *starts, count; /* `starts` has one more, for the end */
};

struct peer {
    struct sockaddr_storage address;
    socklen_t size;
};

/* Fixed while floors run. */
struct generator {
    const struct cli *cli;
    const struct carrier *carrier;
    struct trials trials;
    Viv__V1__AudioFormat format;
    const char *codec;
    unsigned packet_ms;
    struct speech *speeches;
    size_t speech_count;
    const Viv__V1__Token *tenant;
    struct client *admin;
    struct peer port; /* the carrier's, if it has a single one */
};

struct floor {
    const struct generator *generator;
    struct client *client;
    void *state; /* the carrier's */
};

struct caller {
    struct floor *floor;
    const struct speech *speech;
    struct request *request;                /* whose replies lead to the outcome */
    const ProtobufCMessageDescriptor *type; /* of its next reply */
    bool speaking;                          /* the carrier sets it, once audio may flow */
    size_t sent;                            /* packets */
    /* The carrier's. */
    int socket;
    struct buffer unsent;
    struct peer to;
};

/* Those marked ? are optional. An error from `dial`, `answer` or `send` ends that call alone. */
struct carrier {
    const char *name;
    bool linear; /* it carries the codec's output as 16-bit samples, as the switch would */
    /* Appends a payload as it goes on the wire. False means out of memory. */
    bool (*frame)(struct buffer *out, struct bytes payload);
    bool (*find_port)(struct generator *generator, struct error *err); /* ? */
    bool (*open)(struct floor *floor, struct error *err);              /* ? */
    void (*close)(struct floor *floor);                                /* ? also if `open` failed */
    bool (*dial)(struct caller *caller, struct error *err);
    /* ? Takes a reply that is no outcome. */
    bool (*answer)(struct caller *caller, const void *reply, struct error *err);
    bool (*send)(struct caller *caller, struct bytes packet, struct error *err);
    void (*flush)(struct floor *floor);     /* ? after each round of sends */
    void (*hang_up)(struct caller *caller); /* ? however far the call got */
};

extern const struct carrier carrier_grpc, carrier_rtp, carrier_audiosocket, carrier_websocket;

/* Starts the request whose replies the caller will follow, in place of any earlier one. */
bool caller_ask(struct caller *caller, const char *method, const ProtobufCMessage *message,
                enum request_kind kind, const ProtobufCMessageDescriptor *type, struct error *err);

/* The caller's order. It points into `claim`. */
Viv__V1__Order caller_order(const struct caller *caller, Viv__V1__Order__Claim *claim);

/* Reads "IP:PORT". */
bool peer_parse(struct peer *out, const char *text, struct error *err);

/* What a floor's callers got. */
struct tally {
    size_t accepted, refused, errors, packets, late_packets;
    uint64_t audio_ms;
    struct buffer latencies; /* a float for each verdict, in milliseconds */
    struct error first_error;
};

struct shift_plan {
    unsigned calls, seed;
    int64_t ramp_ms, length_ms;
    void (*at_peak)(void *context); /* optional: when the last call has begun */
    void *context;
};

/* Runs one floor on this thread. The caller releases `out->latencies`. */
bool floor_run(struct tally *out, const struct generator *generator, const struct shift_plan *plan,
               struct error *err);

#endif
