/* Payloads to samples. */
#include "codecs/decoder.h"
#include "codecs/file.h"
#include "tests/testing.h"

#include <glob.h>
#include <math.h>
#include <opus.h>
#include <spandsp.h>

enum { SECOND = SAMPLE_RATE, PACKET = 160, MAX_RATE = 48000 };

static struct error err;

struct heard {
    int16_t samples[2 * SECOND];
    size_t count, concealed;
    bool mismatched;
};

static void hear(void *context, const int16_t *samples, size_t count, bool concealed)
{
    struct heard *heard = context;
    assert_true(heard->count + count <= COUNT(heard->samples));
    memcpy(heard->samples + heard->count, samples, count * sizeof *samples);
    heard->count += count;
    heard->concealed += concealed ? count : 0;
}

static struct decoder *listen_to(struct heard *heard, enum encoding encoding, unsigned rate)
{
    struct decoder *decoder = NULL;
    heard->count = heard->concealed = 0;
    assert_ok(decoder_new(&decoder, (struct audio_format){encoding, rate},
                          (struct sample_sink){hear, heard}, &err));
    return decoder;
}

/* A second of a sung vowel with vibrato, the same at any rate. */
static const int16_t *vowel(unsigned rate)
{
    static int16_t samples[MAX_RATE];
    for (unsigned i = 0; i < rate; i++) {
        const double t = (double)i / rate;
        const double phase = 2 * M_PI * 137 * t + 2 * sin(2 * M_PI * 5 * t);
        double sum = 0;
        for (int harmonic = 1; harmonic <= 12; harmonic++)
            sum += sin(harmonic * phase) / harmonic;
        samples[i] = (int16_t)(2000 * sum * (1.2 + sin(2 * M_PI * 3 * t)));
    }
    return samples;
}

static struct bytes encode(enum encoding encoding, const int16_t *samples, size_t count)
{
    static uint8_t data[2 * MAX_RATE];
    if (encoding == ENCODING_G722) {
        g722_encode_state_t *coder = g722_encode_init(NULL, 64000, G722_SAMPLE_RATE_8000);
        g722_encode(coder, data, samples, (int)count);
        g722_encode_free(coder);
        return (struct bytes){data, count};
    }
    const bool linear = encoding == ENCODING_PCM16 || encoding == ENCODING_L16;
    for (size_t i = 0; i < count; i++) {
        if (linear) {
            data[2 * i + (encoding == ENCODING_L16)] = (uint8_t)samples[i];
            data[2 * i + (encoding != ENCODING_L16)] = (uint8_t)(samples[i] >> 8);
        } else {
            data[i] = (encoding == ENCODING_ULAW ? linear_to_ulaw : linear_to_alaw)(samples[i]);
        }
    }
    return (struct bytes){data, linear ? 2 * count : count};
}

/* In random pieces of up to `longest` bytes. */
static void decode(struct heard *heard, struct audio_format format, struct bytes payload,
                   unsigned longest)
{
    struct decoder *decoder = listen_to(heard, format.encoding, format.rate);
    uint32_t seed = longest;
    for (size_t at = 0, size; at < payload.size; at += size) {
        size = test_random(&seed) % (longest + 1);
        size = size < payload.size - at ? size : payload.size - at;
        assert_ok(decoder_push(decoder, payload.data + at, size, &err));
    }
    decoder_flush(decoder);
    heard->mismatched = decoder_mismatched(decoder);
    decoder_free(decoder);
}

static double snr(const int16_t *reference, const int16_t *samples, size_t count)
{
    double signal = 0;
    double noise = 1;
    for (size_t i = 0; i < count; i++) {
        signal += pow(reference[i], 2);
        noise += pow(reference[i] - samples[i], 2);
    }
    return 10 * log10(signal / noise);
}

static void every_format_gives_the_sound_however_it_is_cut(void **state)
{
    (void)state;
    static const struct audio_format formats[] = {
        {ENCODING_ULAW, 8000},   {ENCODING_ALAW, 8000},   {ENCODING_G722, 8000},
        {ENCODING_PCM16, 8000},  {ENCODING_L16, 16000},   {ENCODING_PCM16, 11025},
        {ENCODING_PCM16, 44100}, {ENCODING_PCM16, 48000},
    };
    static struct heard whole;
    static struct heard cut;
    for (size_t i = 0; i < COUNT(formats); i++) {
        const struct audio_format format = formats[i];
        const struct bytes payload = encode(format.encoding, vowel(format.rate), format.rate);
        decode(&whole, format, payload, 65535);
        assert_int_equal(whole.count, SECOND);
        assert_false(whole.mismatched);
        assert_true(snr(vowel(SECOND) + 100, whole.samples + 100, SECOND - 200) > 30);
        for (unsigned longest = 1; longest < 3000; longest *= 7) {
            decode(&cut, format, payload, longest);
            assert_int_equal(cut.count, SECOND);
            assert_memory_equal(cut.samples, whole.samples, SECOND * sizeof *cut.samples);
        }
    }
}

static void a_gap_is_filled_in_its_place(void **state)
{
    (void)state;
    static struct heard heard;
    for (unsigned rate = SECOND; rate <= 2 * SECOND; rate *= 2) {
        const struct bytes payload = encode(ENCODING_L16, vowel(rate), rate);
        const size_t half = payload.size / 2;
        const size_t after = half + payload.size * PACKET / SECOND;
        struct decoder *decoder = listen_to(&heard, ENCODING_L16, rate);
        assert_ok(decoder_push(decoder, payload.data, half - 20, &err));
        assert_ok(decoder_push(decoder, payload.data + half - 20, 20, &err));
        assert_ok(decoder_conceal(decoder, PACKET, NULL, 0, &err));
        assert_int_equal(heard.count, SECOND / 2 + PACKET);
        assert_ok(decoder_push(decoder, payload.data + after, payload.size - after, &err));
        decoder_flush(decoder);
        decoder_free(decoder);
        assert_int_equal(heard.count, SECOND);
        assert_int_equal(heard.concealed, PACKET);
        assert_true(rate > SECOND || snr(vowel(SECOND) + 4000, heard.samples + 4000, 60) > 3);
        assert_true(snr(vowel(SECOND) + 5000, heard.samples + 5000, 2000) > 30);
    }
}

static struct opus_packet {
    uint8_t data[200];
    size_t size;
} packets[SECOND / PACKET];

static void encode_opus(bool fec)
{
    const int16_t *samples = vowel(SECOND);
    OpusEncoder *coder = opus_encoder_create(SECOND, 1, OPUS_APPLICATION_VOIP, NULL);
    opus_encoder_ctl(coder, OPUS_SET_BITRATE(24000));
    opus_encoder_ctl(coder, OPUS_SET_SIGNAL(OPUS_SIGNAL_VOICE));
    opus_encoder_ctl(coder, OPUS_SET_INBAND_FEC(fec));
    opus_encoder_ctl(coder, OPUS_SET_PACKET_LOSS_PERC(20));
    for (size_t i = 0; i < COUNT(packets); i++)
        packets[i].size = (size_t)opus_encode(coder, samples + i * PACKET, PACKET, packets[i].data,
                                              sizeof packets[i].data);
    opus_encoder_destroy(coder);
}

static void opus_restores_the_last_lost_packet_from_fec(void **state)
{
    (void)state;
    static struct heard heard;
    for (int fec = 0; fec < 2; fec++) {
        encode_opus(fec);
        struct decoder *decoder = listen_to(&heard, ENCODING_OPUS, 0);
        for (size_t i = 0; i < 5; i++)
            assert_ok(decoder_push(decoder, packets[i].data, packets[i].size, &err));
        assert_ok(decoder_conceal(decoder, 2 * PACKET + 7, packets[7].data, packets[7].size, &err));
        assert_int_equal(heard.count, 7 * PACKET + 7);
        assert_int_equal(heard.concealed, (2 - fec) * PACKET + 7);
        assert_fails(decoder_push(decoder, (const uint8_t *)"\xff\xff\xff", 3, &err), ERROR_INVALID,
                     "bad Opus");
        decoder_free(decoder);
    }
}

static void an_unusable_rate_is_refused(void **state)
{
    (void)state;
    struct decoder *decoder = NULL;
    const struct audio_format format = {ENCODING_PCM16, 0};
    assert_fails(decoder_new(&decoder, format, (struct sample_sink){0}, &err), ERROR_INVALID,
                 "0 Hz");
}

static void the_wrong_encoding_is_noticed(void **state)
{
    (void)state;
    static struct heard heard;
    static uint8_t opus[2 * sizeof packets];
    size_t opus_size = 0;
    encode_opus(false);
    for (size_t i = 0; i < 2 * COUNT(packets); i++) {
        const struct opus_packet *packet = &packets[i % COUNT(packets)];
        memcpy(opus + opus_size, packet->data, packet->size);
        opus_size += packet->size;
    }

    for (enum encoding declared = ENCODING_ULAW; declared <= ENCODING_L16; declared++) {
        const struct audio_format format = {declared, SECOND};
        for (enum encoding sent = ENCODING_ULAW; sent <= ENCODING_L16; sent++) {
            decode(&heard, format, encode(sent, vowel(SECOND), SECOND), 100);
            assert_int_equal(heard.mismatched, sent != declared);
        }
        decode(&heard, format, (struct bytes){opus, opus_size}, 100);
        assert_true(heard.mismatched || declared > ENCODING_ALAW);
    }
}

static void odd_but_rightly_declared_audio_passes(void **state)
{
    (void)state;
    static struct heard heard;
    static int16_t sounds[5][SECOND]; /* silence, hiss, clipped, 8-bit, and a loud high tone */
    const int16_t *sung = vowel(SECOND);
    uint32_t seed = 1;
    for (size_t i = 0; i < SECOND; i++) {
        sounds[1][i] = (int16_t)((int)(test_random(&seed) % 41) - 20);
        sounds[2][i] = (int16_t)fmax(INT16_MIN, fmin(INT16_MAX, 30 * sung[i]));
        sounds[3][i] = (int16_t)(sung[i] / 256 * 256);
        sounds[4][i] = (int16_t)(12000 * sin(2 * M_PI * 2100 * (double)i / SECOND));
    }
    for (size_t i = 0; i < COUNT(sounds); i++)
        for (enum encoding sent = ENCODING_ULAW; sent <= ENCODING_G722; sent++) {
            decode(&heard, (struct audio_format){sent, SECOND}, encode(sent, sounds[i], SECOND),
                   999);
            assert_false(heard.mismatched);
        }
}

static void no_corpus_file_seems_mismatched(void **state)
{
    (void)state;
    static struct heard heard;
    char folder[PATH_MAX];
    char pattern[PATH_MAX + 32];
    glob_t files;
    snprintf(pattern, sizeof pattern, "%s/{*,*/audio}/*.wav", test_shared(folder, "corpora"));
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct samples audio;
        assert_ok(audio_file_read(&audio, files.gl_pathv[i], SIDE_MONO, &err));
        const size_t count = audio.count < 2 * SECOND ? audio.count : 2 * SECOND;
        for (enum encoding sent = ENCODING_ULAW; sent <= ENCODING_PCM16; sent++) {
            decode(&heard, (struct audio_format){sent, SECOND}, encode(sent, audio.data, count),
                   999);
            if (heard.mismatched)
                fail_msg("%s in encoding %d", files.gl_pathv[i], sent);
        }
        free(audio.data);
    }
    globfree(&files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_sound_however_it_is_cut),
        cmocka_unit_test(a_gap_is_filled_in_its_place),
        cmocka_unit_test(opus_restores_the_last_lost_packet_from_fec),
        cmocka_unit_test(an_unusable_rate_is_refused),
        cmocka_unit_test(the_wrong_encoding_is_noticed),
        cmocka_unit_test(odd_but_rightly_declared_audio_passes),
        cmocka_unit_test(no_corpus_file_seems_mismatched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
