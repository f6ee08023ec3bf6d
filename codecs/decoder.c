#include "codecs/decoder.h"

#include "codecs/g711.h"
#include "codecs/mismatch.h"
#include "codecs/resampler.h"

#include <opus.h>
#include <spandsp.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK = 120 * SAMPLES_PER_MS,       /* the longest Opus packet */
    OPUS_STEP = 5 * SAMPLES_PER_MS / 2, /* Opus conceals in multiples of 2.5 ms */
    G722_BIT_RATE = 64000,
};

struct decoder {
    enum encoding encoding;
    struct sample_sink sink;
    const int16_t *g711;
    g722_decode_state_t *g722;
    OpusDecoder *opus;
    struct resampler resampler;
    bool has_odd_byte; /* a linear sample was cut in two */
    uint8_t odd_byte;
    struct mismatch mismatch;
    plc_state_t concealer; /* repeats the last pitch period, for all but Opus */
};

size_t payload_samples(struct audio_format format, const uint8_t *payload, size_t size)
{
    enum { UNDECODABLE = 60 * SAMPLE_RATE };
    if (format.encoding == ENCODING_PCM16 || format.encoding == ENCODING_L16)
        return format.rate ? (size * (SAMPLE_RATE / 2) + format.rate - 1) / format.rate
                           : UNDECODABLE;
    if (format.encoding != ENCODING_OPUS || !size)
        return size;
    const int count = opus_packet_get_nb_samples(payload, size < 2 ? 1 : 2, SAMPLE_RATE);
    return count < 0 ? UNDECODABLE : (size_t)count;
}

static void deliver(void *context, int16_t *samples, size_t count)
{
    struct decoder *decoder = context;
    plc_rx(&decoder->concealer, samples, (int)count);
    decoder->sink.write(decoder->sink.context, samples, count, false);
}

static bool open_codec(struct decoder *decoder, struct audio_format format, struct error *err)
{
    unsigned rate = SAMPLE_RATE;
    switch (format.encoding) {
    case ENCODING_ULAW:
        decoder->g711 = g711_ulaw_table();
        break;
    case ENCODING_ALAW:
        decoder->g711 = g711_alaw_table();
        break;
    case ENCODING_PCM16:
    case ENCODING_L16:
        rate = format.rate;
        break;
    case ENCODING_G722:
        /* The lower sub-band is the telephone band at 8 kHz, so nothing needs resampling. */
        decoder->g722 = g722_decode_init(NULL, G722_BIT_RATE, G722_SAMPLE_RATE_8000);
        if (!decoder->g722)
            return FAIL_MEMORY(err);
        break;
    case ENCODING_OPUS:
        decoder->opus = opus_decoder_create(SAMPLE_RATE, 1, NULL);
        return decoder->opus || FAIL_MEMORY(err);
    default:
        return FAIL(err, ERROR_INVALID, "unknown audio encoding");
    }
    return resampler_open(&decoder->resampler, rate, deliver, decoder, err);
}

bool decoder_new(struct decoder **out, struct audio_format format, struct sample_sink sink,
                 struct error *err)
{
    struct decoder *decoder = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_MEMORY(err);
    decoder->encoding = format.encoding;
    decoder->sink = sink;
    plc_init(&decoder->concealer);
    if (!open_codec(decoder, format, err)) {
        decoder_free(decoder);
        return false;
    }
    *out = decoder;
    return true;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    resampler_close(&decoder->resampler);
    if (decoder->g722)
        g722_decode_free(decoder->g722);
    if (decoder->opus)
        opus_decoder_destroy(decoder->opus);
    free(decoder);
}

static size_t unpack_linear(struct decoder *decoder, int16_t *samples, const uint8_t *payload,
                            size_t size)
{
    uint8_t *bytes = (uint8_t *)samples;
    bytes[0] = decoder->odd_byte;
    memcpy(bytes + decoder->has_odd_byte, payload, size);
    size += decoder->has_odd_byte;
    decoder->has_odd_byte = size % 2;
    decoder->odd_byte = bytes[size - 1];
    if ((decoder->encoding == ENCODING_L16) == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__))
        for (size_t i = 0; i < size / 2; i++)
            samples[i] = (int16_t)__builtin_bswap16((uint16_t)samples[i]);
    return size / 2;
}

/* Gives no more samples than bytes, at the encoding's own rate. */
static size_t unpack(struct decoder *decoder, int16_t *samples, const uint8_t *payload, size_t size)
{
    if (decoder->g722)
        return (size_t)g722_decode(decoder->g722, samples, payload, (int)size);
    const int16_t *table = decoder->g711;
    if (!table)
        return unpack_linear(decoder, samples, payload, size);
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        samples[i] = table[payload[i]];
    return size;
}

static bool decode_opus(struct decoder *decoder, const uint8_t *packet, size_t size, size_t room,
                        bool fec, struct error *err)
{
    int16_t samples[BLOCK];
    int count = OPUS_INVALID_PACKET;
    if (size <= INT32_MAX)
        count = opus_decode(decoder->opus, packet, (opus_int32)size, samples, (int)room, fec);
    if (count < 0)
        return FAIL(err, ERROR_INVALID, "bad Opus packet of %zu bytes: %s", size,
                    opus_strerror(count));
    decoder->sink.write(decoder->sink.context, samples, (size_t)count, false);
    return true;
}

bool decoder_push(struct decoder *decoder, const uint8_t *payload, size_t size, struct error *err)
{
    if (decoder->opus)
        return !size || decode_opus(decoder, payload, size, BLOCK, false, err);
    mismatch_push(&decoder->mismatch, decoder->encoding, payload, size);
    for (size_t at = 0; at < size; at += BLOCK) {
        int16_t samples[BLOCK];
        const size_t count =
            unpack(decoder, samples, payload + at, size - at < BLOCK ? size - at : BLOCK);
        if (!resampler_push(&decoder->resampler, samples, count, err))
            return false;
    }
    return true;
}

/* How much of the end of a gap `next` can restore. Opus 1.3 has no call for this, so it follows
 * RFC 6716, 4.2.3: a SILK frame starts with one VAD flag per 20 ms, and then the FEC flag. */
static size_t fec_length(const uint8_t *next, size_t size, size_t gap)
{
    enum { FIRST_CELT_CONFIG = 16, MAX_FRAMES = 48, SILK_FRAME = 20 * SAMPLES_PER_MS };
    const uint8_t *frames[MAX_FRAMES];
    opus_int16 sizes[MAX_FRAMES];
    if (!next || size == 0 || size > INT32_MAX || next[0] >> 3 >= FIRST_CELT_CONFIG ||
        opus_packet_parse(next, (opus_int32)size, NULL, frames, sizes, NULL) < 1 || !sizes[0])
        return 0;
    const size_t length = (size_t)opus_packet_get_samples_per_frame(next, SAMPLE_RATE);
    const size_t vad_flags = length > SILK_FRAME ? length / SILK_FRAME : 1;
    return length <= gap && (frames[0][0] >> (7 - vad_flags) & 1) ? length : 0;
}

/* spandsp 0.0.6 straightens its ring of history with a memcpy() that overlaps, unless it is
 * straight already. */
static void straighten(plc_state_t *concealer)
{
    const plc_state_t ring = *concealer;
    for (int i = 0; i < PLC_HISTORY_LEN; i++)
        concealer->history[i] = ring.history[(ring.buf_ptr + i) % PLC_HISTORY_LEN];
    concealer->buf_ptr = 0;
}

static void make_up(struct decoder *decoder, int16_t *samples, size_t count)
{
    if (!decoder->opus) {
        straighten(&decoder->concealer);
        plc_fillin(&decoder->concealer, samples, (int)count);
        return;
    }
    const int whole = (int)((count + OPUS_STEP - 1) / OPUS_STEP * OPUS_STEP);
    if (opus_decode(decoder->opus, NULL, 0, samples, whole, 0) != whole)
        memset(samples, 0, count * sizeof *samples);
}

bool decoder_conceal(struct decoder *decoder, size_t count, const uint8_t *next, size_t next_size,
                     struct error *err)
{
    if (!count)
        return true;
    decoder_flush(decoder);
    const size_t restored = decoder->opus ? fec_length(next, next_size, count) : 0;
    for (size_t left = count - restored; left;) {
        int16_t samples[BLOCK];
        const size_t piece = left < BLOCK ? left : BLOCK;
        make_up(decoder, samples, piece);
        decoder->sink.write(decoder->sink.context, samples, piece, true);
        left -= piece;
    }
    /* FEC data is the caller's own voice at a lower bit rate, so it isn't marked as concealed. */
    return !restored || decode_opus(decoder, next, next_size, restored, true, err);
}

void decoder_flush(struct decoder *decoder)
{
    resampler_flush(&decoder->resampler);
}

size_t decoder_held(const struct decoder *decoder)
{
    return resampler_held(&decoder->resampler);
}

bool decoder_matched(const struct decoder *decoder)
{
    return decoder->opus || mismatch_ruled_out(&decoder->mismatch);
}

bool decoder_mismatched(const struct decoder *decoder)
{
    return mismatch_found(&decoder->mismatch);
}
