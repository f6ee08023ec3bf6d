/* Stands where a call would, behind a switch adapter. It insists on the order of events that
 * channels/media.h promises, and writes them down. */
#ifndef TESTS_FUZZ_LISTENER_H
#define TESTS_FUZZ_LISTENER_H

#include "channels/media.h"
#include "tests/fuzz/fuzz.h"

struct listener {
    struct buffer events, sent; /* where audio was cut leaves no trace */
    bool joined, formatted, ended;
    size_t audio_size;
    size_t to_decode; /* samples; set it to have the start of the audio decoded */
    struct decoder *decoder;
};

/* Its context is a listener. It refuses the ticket "bad". */
extern const struct media_events listener_events;

void listener_free(struct listener *listener);

/* Insists that a stream has the same events and result whole as in pieces. Returns whether the same
 * bytes were sent back too. */
bool listen_to_stream(const struct media_adapter *adapter, struct bytes stream);

#endif
