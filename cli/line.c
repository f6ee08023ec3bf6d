#include "cli/line.h"

#include "call/conversation.h"

#include "base/random.h"

#include <opus.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <spandsp.h>

enum { MAX_OPUS_SAMPLES = 120 * SAMPLES_PER_MS, SILENT_PACKETS = 3 };

struct flag line_side_flag(const char **side)
{
    return (struct flag){"side", "left|right", "the caller's channel in stereo files",
                         .text = side};
}

bool line_plain(struct line *out, struct cli *cli, const char *side, struct error *err)
{
    static const char *const names[] = {"left", "right"};
    size_t index = 0;
    if (side && !cli_choose(&index, cli, "--side", side, names, COUNT(names), err))
        return false;
    *out = (struct line){.side = side ? SIDE_LEFT + index : SIDE_MONO, .encoding = ENCODING_PCM16};
    return true;
}

static void encode_samples(struct payloads *out, struct samples audio, size_t packet_samples)
{
    const enum encoding encoding = out->format.encoding;
    const size_t width = encoding == ENCODING_PCM16 ? 2 : 1;
    for (size_t i = 0; i < audio.count; i++) {
        const int16_t sample = audio.data[i];
        if (encoding == ENCODING_PCM16) {
            out->memory[2 * i] = (uint8_t)sample;
            out->memory[2 * i + 1] = (uint8_t)((uint16_t)sample >> 8);
        } else {
            out->memory[i] =
                encoding == ENCODING_ULAW ? linear_to_ulaw(sample) : linear_to_alaw(sample);
        }
    }
    for (size_t at = 0; at < audio.count; at += packet_samples) {
        const size_t count = audio.count - at < packet_samples ? audio.count - at : packet_samples;
        out->items[out->count++] = (struct bytes){out->memory + at * width, count * width};
    }
}

/* As a switch sets it up: for speech, and with error correction to suit the loss. */
static bool encode_opus(struct payloads *out, const struct line *line, struct samples audio,
                        size_t packet_samples, struct error *err)
{
    int status = OPUS_OK;
    OpusEncoder *encoder = opus_encoder_create(SAMPLE_RATE, 1, OPUS_APPLICATION_VOIP, &status);
    if (!encoder)
        return FAIL_MEMORY(err);
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE((opus_int32)line->bitrate));
    opus_encoder_ctl(encoder, OPUS_SET_INBAND_FEC(line->loss > 0));
    opus_encoder_ctl(encoder, OPUS_SET_PACKET_LOSS_PERC((opus_int32)(100 * line->loss + 0.99)));
    for (size_t at = 0; at < audio.count && status >= 0; at += packet_samples) {
        int16_t frame[MAX_OPUS_SAMPLES] = {0};
        const size_t count = audio.count - at < packet_samples ? audio.count - at : packet_samples;
        memcpy(frame, audio.data + at, count * sizeof *frame);
        uint8_t *packet = out->memory + 2 * at;
        status = opus_encode(encoder, frame, (int)packet_samples, packet, 2 * (int)packet_samples);
        out->items[out->count++] = (struct bytes){packet, (size_t)status};
    }
    opus_encoder_destroy(encoder);
    return status >= 0 || FAIL(err, ERROR_INTERNAL, "Opus encoder: %s", opus_strerror(status));
}

static void lose_packets(struct payloads *payloads, const struct line *line, struct samples audio)
{
    uint64_t state = line->seed;
    for (size_t i = 0; i < audio.count; i++)
        state = state * 31 + (uint16_t)audio.data[i];
    for (size_t i = 0; i < payloads->count; i++)
        if (random_share(&state) < line->loss)
            payloads->items[i] = (struct bytes){0};
}

static bool send_samples(struct payloads *out, const struct line *line, struct samples audio,
                         struct error *err)
{
    const size_t packet_samples =
        line->packet_ms ? line->packet_ms * SAMPLES_PER_MS : LINE_PACKET_SAMPLES;
    const size_t packets = audio.count / packet_samples + 1;
    out->items = calloc(packets, sizeof *out->items);
    out->memory = malloc(2 * packets * packet_samples);
    if (!out->items || !out->memory)
        return FAIL_MEMORY(err);
    if (line->encoding != ENCODING_OPUS)
        encode_samples(out, audio,
                       line->loss > 0 || line->packet_ms ? packet_samples : audio.count);
    else if (!encode_opus(out, line, audio, packet_samples, err))
        return false;
    if (line->loss > 0)
        lose_packets(out, line, audio);
    return true;
}

/* Opus's look-ahead keeps the first packets after a sound from being silent. */
static bool end_in_silence(struct samples *audio, size_t packet_samples, struct error *err)
{
    const size_t count = (audio->count / packet_samples + SILENT_PACKETS) * packet_samples;
    int16_t *data = realloc(audio->data, count * sizeof *data);
    if (!data)
        return FAIL_MEMORY(err);
    memset(data + audio->count, 0, (count - audio->count) * sizeof *data);
    *audio = (struct samples){data, count};
    return true;
}

bool line_send_file(struct payloads *out, const struct line *line, const char *path,
                    struct error *err)
{
    *out = (struct payloads){.format = {line->encoding, SAMPLE_RATE}};
    struct samples audio = {0};
    bool ok = audio_file_read(&audio, path, line->side, err);
    if (ok && line->whole && audio.count > LINE_MAX_SECONDS * SAMPLE_RATE)
        ok = FAIL(err, ERROR_INVALID, "%s is over %d seconds long: stream it, or use viv segment",
                  path, LINE_MAX_SECONDS);
    const size_t long_talk = MIN(line->talk_seconds, LINE_TALK_SECONDS);
    if (ok && long_talk && audio.count > long_talk * SAMPLE_RATE)
        ok = conversation_condense(&audio, 1000 * line->talk_seconds, err);
    if (audio.count > LINE_MAX_SECONDS * SAMPLE_RATE)
        audio.count = LINE_MAX_SECONDS * SAMPLE_RATE;
    ok = ok &&
         (!line->packet_ms ||
          end_in_silence(&audio, (size_t)line->packet_ms * SAMPLES_PER_MS, err)) &&
         send_samples(out, line, audio, err);
    free(audio.data);
    return ok;
}

void payloads_free(struct payloads *payloads)
{
    free(payloads->items);
    free(payloads->memory);
    *payloads = (struct payloads){0};
}

static void append_samples(void *context, const int16_t *samples, size_t count, bool concealed)
{
    (void)concealed;
    struct samples *out = context;
    memcpy(out->data + out->count, samples, count * sizeof *samples);
    out->count += count;
}

bool payloads_decode(struct samples *out, const struct payloads *payloads, struct error *err)
{
    size_t most = 1; /* a line's payloads are all at 8 kHz */
    for (size_t i = 0; i < payloads->count; i++)
        most +=
            payloads->format.encoding == ENCODING_OPUS ? MAX_OPUS_SAMPLES : payloads->items[i].size;
    *out = (struct samples){calloc(most, sizeof *out->data), 0};
    if (!out->data)
        return FAIL_MEMORY(err);
    struct decoder *decoder = NULL;
    bool ok =
        decoder_new(&decoder, payloads->format, (struct sample_sink){append_samples, out}, err);
    for (size_t i = 0; ok && i < payloads->count; i++)
        ok = decoder_push(decoder, payloads->items[i].data, payloads->items[i].size, err);
    if (ok)
        decoder_flush(decoder);
    decoder_free(decoder);
    return ok;
}
