#include "codecs/simulator.h"

#include "base/random.h"

#include <math.h>
#include <opus.h>
#include <soxr.h>
#include <spandsp.h>
#include <stdlib.h>
#include <string.h>

enum { PACKET = 20 * SAMPLES_PER_MS };

struct signal {
    float *at;
    size_t count; /* a whole number of packets */
    uint64_t random;
};

struct biquad {
    float b0, b1, b2, a1, a2;
};

static float between(struct signal *signal, float low, float high)
{
    return low + (high - low) * (float)random_share(&signal->random);
}

static bool chance(struct signal *signal, double share)
{
    return random_share(&signal->random) < share;
}

static float from_db(float db)
{
    return powf(10, db / 20);
}

static float rms(const float *x, size_t count)
{
    double sum = 0;
    for (size_t n = 0; n < count; n++)
        sum += x[n] * x[n];
    return (float)sqrt(sum / (double)count) + 1e-9F;
}

/* The bilinear transform of (high s² + band s / q + low) / (s² + s / q + 1). */
static struct biquad biquad(float hz, float q, float low, float band, float high)
{
    const float k = tanf((float)M_PI * hz / SAMPLE_RATE), kk = k * k, a0 = 1 + k / q + kk;
    return (struct biquad){(high + band * k / q + low * kk) / a0, 2 * (low * kk - high) / a0,
                           (high - band * k / q + low * kk) / a0, 2 * (kk - 1) / a0,
                           (1 - k / q + kk) / a0};
}

static void filter(struct signal *signal, struct biquad f)
{
    float s1 = 0, s2 = 0;
    for (size_t n = 0; n < signal->count; n++) {
        const float x = signal->at[n] + 1e-12F, y = f.b0 * x + s1; /* the offset stops underflow */
        s1 = f.b1 * x + s2 - f.a1 * y;
        s2 = f.b2 * x - f.a2 * y;
        signal->at[n] = y;
    }
}

/* A few recirculating reflections from 3 to 40 ms away. */
static void room(struct signal *signal)
{
    for (int wall = 0; wall < 4; wall++) {
        const size_t delay = (size_t)between(signal, 3, 40) * SAMPLES_PER_MS + (size_t)wall;
        const float gain = between(signal, -0.35F, 0.35F);
        for (size_t n = delay; n < signal->count; n++)
            signal->at[n] += gain * signal->at[n - delay];
    }
}

static void handset(struct signal *signal)
{
    filter(signal,
           biquad(1000, 0.4F, from_db(between(signal, -5, 5)), 1, from_db(between(signal, -5, 5))));
    for (int resonance = 0; resonance < 3; resonance++)
        filter(signal, biquad(between(signal, 300, 3400), between(signal, 0.7F, 3), 1,
                              from_db(between(signal, -7, 7)), 1));
}

/* Butterworth edges, of second or fourth order below and fourth above. */
static void band_limit(struct signal *signal)
{
    const float low = between(signal, 60, 340), high = between(signal, 3200, 3900);
    const bool steep = chance(signal, 0.5);
    filter(signal, biquad(low, steep ? 0.541F : 0.707F, 0, 0, 1));
    if (steep)
        filter(signal, biquad(low, 1.307F, 0, 0, 1));
    filter(signal, biquad(high, 0.541F, 1, 0, 0));
    filter(signal, biquad(high, 1.307F, 1, 0, 0));
}

static void mix(struct signal *signal, const float *noise, float level)
{
    const float gain = level / rms(noise, signal->count);
    for (size_t n = 0; n < signal->count; n++)
        signal->at[n] += gain * noise[n];
}

static void add_noise(struct signal *signal, float *noise, struct samples background)
{
    const float speech = rms(signal->at, signal->count);
    const float pole = chance(signal, 0.3) ? 0 : between(signal, 0.3F, 0.97F);
    float hiss = 0;
    for (size_t n = 0; n < signal->count; n++)
        noise[n] = hiss = pole * hiss + between(signal, -1, 1);
    mix(signal, noise, speech * from_db(-between(signal, 13, 40)));

    if (chance(signal, 0.15)) {
        const size_t period = (size_t)between(signal, 60, 170); /* mains hum or a fan */
        for (size_t n = period; n < signal->count; n++)
            noise[n] = noise[n - period];
        mix(signal, noise, speech * from_db(-between(signal, 18, 35)));
    }
    if (background.count && chance(signal, 0.25)) {
        memset(noise, 0, signal->count * sizeof *noise);
        for (int talker = 0; talker < 4; talker++) {
            const size_t start = (size_t)between(signal, 0, (float)background.count);
            for (size_t n = 0; n < signal->count; n++)
                noise[n] += (float)background.data[(start + n) % background.count];
        }
        mix(signal, noise, speech * from_db(-between(signal, 16, 32)));
    }
}

static bool through_gsm(struct samples audio)
{
    gsm0610_state_t *encoder = gsm0610_init(NULL, GSM0610_PACKING_VOIP);
    gsm0610_state_t *decoder = gsm0610_init(NULL, GSM0610_PACKING_VOIP);
    const bool ok = encoder && decoder;
    for (int16_t *at = audio.data; ok && at < audio.data + audio.count; at += PACKET) {
        uint8_t code[PACKET];
        gsm0610_decode(decoder, at, code, gsm0610_encode(encoder, code, at, PACKET));
    }
    gsm0610_free(encoder);
    gsm0610_free(decoder);
    return ok;
}

/* At these rates Opus is a predictive coder, and stands in for the mobile codecs too. */
static bool through_opus(struct samples audio, int bitrate)
{
    OpusEncoder *encoder = opus_encoder_create(SAMPLE_RATE, 1, OPUS_APPLICATION_VOIP, NULL);
    OpusDecoder *decoder = opus_decoder_create(SAMPLE_RATE, 1, NULL);
    bool ok = encoder && decoder && !opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bitrate)) &&
              !opus_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(0));
    for (int16_t *at = audio.data; ok && at < audio.data + audio.count; at += PACKET) {
        uint8_t code[PACKET];
        const int size = opus_encode(encoder, at, PACKET, code, sizeof code);
        ok = size > 0 && opus_decode(decoder, code, size, at, PACKET, 0) == PACKET;
    }
    opus_encoder_destroy(encoder);
    opus_decoder_destroy(decoder);
    return ok;
}

static bool transmit(struct samples out, struct signal *signal)
{
    const float gain = 32768 * from_db(between(signal, -40, -20)) / rms(signal->at, signal->count);
    for (size_t n = 0; n < out.count; n++) {
        const float x = gain * signal->at[n];
        out.data[n] = (int16_t)(x > 32767 ? 32767 : x < -32767 ? -32767 : x);
    }
    const float codec = between(signal, 0, 1);
    const bool ok = codec < 0.2F    ? through_gsm(out)
                    : codec < 0.35F ? through_opus(out, (int)between(signal, 7000, 14000))
                                    : true;
    for (size_t n = 0; n < out.count; n++)
        out.data[n] = ulaw_to_linear(linear_to_ulaw(out.data[n]));
    return ok;
}

bool simulator_send(struct samples *out, const struct simulated_line *line, struct samples speech,
                    struct error *err)
{
    struct signal signal = {.random = line->seed};
    const size_t pause = (size_t)between(&signal, 100, 400) * SAMPLES_PER_MS;
    const size_t length = (size_t)((double)speech.count / line->speed);
    signal.count = (length + 2 * pause) / PACKET * PACKET;
    signal.at = calloc(2 * signal.count, sizeof *signal.at); /* the second half is for noise */
    *out = (struct samples){malloc(signal.count * sizeof *out->data), signal.count};

    const soxr_io_spec_t types = soxr_io_spec(SOXR_INT16_I, SOXR_FLOAT32_I);
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_MQ, 0);
    bool ok = signal.at && out->data &&
              !soxr_oneshot(line->speed, 1, 1, speech.data, speech.count, NULL, signal.at + pause,
                            length, NULL, &types, &quality, NULL);
    if (ok) {
        if (chance(&signal, 0.25))
            room(&signal);
        handset(&signal);
        add_noise(&signal, signal.at + signal.count, line->background);
        band_limit(&signal);
        ok = transmit(*out, &signal);
    }
    free(signal.at);
    if (ok)
        return true;
    free(out->data);
    *out = (struct samples){0};
    return FAIL_MEMORY(err);
}
