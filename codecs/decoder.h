/* One call's payloads to 8 kHz samples. One thread at a time may use a decoder. */
#ifndef CODECS_DECODER_H
#define CODECS_DECODER_H

#include "base/bytes.h"
#include "base/error.h"

enum encoding {
    ENCODING_ULAW,
    ENCODING_ALAW,
    ENCODING_PCM16, /* little-endian */
    ENCODING_L16,   /* big-endian, as in RTP */
    ENCODING_G722,
    ENCODING_OPUS,
};

struct audio_format {
    enum encoding encoding;
    unsigned rate; /* Hz, for the two linear encodings */
};

/* Where samples go, in pieces of any size. `concealed` samples stand in for lost audio. */
struct sample_sink {
    void (*write)(void *context, const int16_t *samples, size_t count, bool concealed);
    void *context;
};

/* How many 8 kHz samples a payload holds, rounded up, without decoding it. One that can't be
 * decoded counts as a minute. Any thread may call. */
size_t payload_samples(struct audio_format format, const uint8_t *payload, size_t size);

struct decoder;

bool decoder_new(struct decoder **out, struct audio_format format, struct sample_sink sink,
                 struct error *err);
void decoder_free(struct decoder *decoder);

/* An Opus payload is one packet. Other payloads may be cut anywhere without changing a sample. */
bool decoder_push(struct decoder *decoder, const uint8_t *payload, size_t size, struct error *err);

/* Fills `count` lost 8 kHz samples, from the FEC data in the payload that follows if it has any.
 * `next` may be NULL, and is not consumed. */
bool decoder_conceal(struct decoder *decoder, size_t count, const uint8_t *next, size_t next_size,
                     struct error *err);

/* Writes what the resampler still holds, or counts it. More payloads may follow. */
void decoder_flush(struct decoder *decoder);
size_t decoder_held(const struct decoder *decoder);

/* Whether the payloads so far are evidently not in the declared encoding, or evidently are. */
bool decoder_mismatched(const struct decoder *decoder);
bool decoder_matched(const struct decoder *decoder);

#endif
