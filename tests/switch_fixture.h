/* Records what an adapter tells its call, for the tests of channels/. */
#ifndef TESTS_SWITCH_FIXTURE_H
#define TESTS_SWITCH_FIXTURE_H

#include "channels/media.h"
#include "tests/testing.h"

#define TICKET "40325ec2-5efd-4bd3-805f-53576e581d13"

struct record {
    /* The events as words, with runs of audio added up: "join:T ulaw/8000 audio:320 end ". */
    char events[2048];
    uint8_t audio[65536], sent[4096];
    size_t audio_size, sent_size, run;
};

/* Its context is a zeroed record. It refuses the ticket "bad". */
extern const struct media_events recorder;

/* Gives the events so far, and forgets them. The text lasts until the next call. */
const char *record_take(struct record *record);

/* Feeds a stream to a new adapter in pieces of `step` bytes, after a first piece of `first`. */
bool record_stream(struct record *out, const struct media_adapter *adapter, struct bytes stream,
                   size_t first, size_t step, struct error *err);

/* Records a stream whole, and insists on the same record when it comes a byte at a time, and when
 * it is cut in two at each byte. */
void record_every_split(struct record *out, const struct media_adapter *adapter,
                        struct bytes stream);

/* A real Asterisk's bytes, which the caller frees. */
struct bytes read_capture(const char *name);

/* Insists that µ-law or PCM audio is a stretch of the call that Asterisk played for the captures.
 */
void expect_captured_call(const struct record *record, enum encoding encoding);

#endif
