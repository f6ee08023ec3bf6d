/* Audio files as they are really saved. */
#include "codecs/file.h"
#include "tests/scratch.h"

#include <math.h>
#include <sndfile.h>

enum { WAV16 = SF_FORMAT_WAV | SF_FORMAT_PCM_16, WAV_HEADER = 44, LEVEL = 8192 };

static struct error err;

/* A second of a tone, on the last channel. */
static void save(const char *path, int format, int rate, int channels)
{
    SF_INFO info = {.samplerate = rate, .channels = channels, .format = format};
    SNDFILE *sound = sf_open(path, SFM_WRITE, &info);
    assert_non_null(sound);
    for (int i = 0; i < rate; i++) {
        float frame[8] = {0};
        frame[channels - 1] = (float)(LEVEL / 32768.0 * sin(2 * M_PI * 400 * i / rate));
        sf_writef_float(sound, frame, 1);
    }
    sf_close(sound);
}

static void expect_tone(const char *path, enum side side, double level)
{
    struct samples audio;
    assert_ok(audio_file_read(&audio, path, side, &err));
    double real = 0;
    double imaginary = 0;
    for (size_t i = 0; i < audio.count; i++) {
        real += audio.data[i] * cos(2 * M_PI * 400 * (double)i / SAMPLE_RATE);
        imaginary += audio.data[i] * sin(2 * M_PI * 400 * (double)i / SAMPLE_RATE);
    }
    const double heard = 2 * hypot(real, imaginary) / SAMPLE_RATE;
    if (fabs(heard - level) > 0.1 * LEVEL || audio.count < 8000 || audio.count > 8400)
        fail_msg("%s: level %.0f in %zu samples", path, heard, audio.count);
    free(audio.data);
}

static void formats_give_the_same_tone(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        int format, rate;
    } files[] = {
        {"a.ulaw", SF_FORMAT_RAW | SF_FORMAT_ULAW, 8000},
        {"A.ALAW", SF_FORMAT_RAW | SF_FORMAT_ALAW, 8000},
        {"a.Sln", SF_FORMAT_RAW | SF_FORMAT_PCM_16, 8000},
        {"a.SLN16", SF_FORMAT_RAW | SF_FORMAT_PCM_16, 16000},
        {"a.GSM", SF_FORMAT_RAW | SF_FORMAT_GSM610, 8000},
        {"gsm.WAV", SF_FORMAT_WAV | SF_FORMAT_GSM610, 8000},
        {"24.wav", SF_FORMAT_WAVEX | SF_FORMAT_PCM_24, 44100},
        {"float.wav", SF_FORMAT_WAV | SF_FORMAT_FLOAT, 48000},
        {"no-extension", SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 11025},
        {"a.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 22050},
        {"a.opus", SF_FORMAT_OGG | SF_FORMAT_OPUS, 48000},
        {"a.mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, 44100},
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        save(files[i].path, files[i].format, files[i].rate, 1);
        expect_tone(files[i].path, SIDE_MONO, LEVEL);
    }
}

static void stereo_needs_a_side(void **state)
{
    (void)state;
    struct samples audio;
    save("two.wav", WAV16, 16000, 2);
    expect_tone("two.wav", SIDE_LEFT, 0);
    expect_tone("two.wav", SIDE_RIGHT, LEVEL);
    assert_fails(audio_file_read(&audio, "two.wav", SIDE_MONO, &err), ERROR_INVALID, "side");
    save("one.wav", WAV16, 8000, 1);
    expect_tone("one.wav", SIDE_RIGHT, LEVEL);
}

static void careless_wav_headers_are_read(void **state)
{
    (void)state;
    static const char junk[] = "JUNK\3\0\0\0abc"; /* its NUL is the padding */
    static const uint32_t lengths[] = {0, 16001, 0x7fffffff, 0xffffffff};
    enum { DATA = WAV_HEADER - 8 };
    save("a.wav", WAV16, 8000, 1);
    const struct bytes clean = test_read_file("a.wav");
    uint8_t *copy = malloc(clean.size + sizeof junk);
    for (size_t i = 0; i < COUNT(lengths); i++) {
        uint8_t *data = mempcpy(mempcpy(copy, clean.data, DATA), junk, sizeof junk);
        memcpy(data, clean.data + DATA, clean.size - DATA);
        memcpy(copy + 4, &lengths[i], 4);
        memcpy(data + 4, &lengths[i], 4);
        test_write_file("b.wav", copy, clean.size + sizeof junk);
        expect_tone("b.wav", SIDE_MONO, LEVEL);
    }
    free(copy);
    free(clean.data);
}

static void unfinished_gsm_is_read(void **state)
{
    (void)state;
    save("a.wav", SF_FORMAT_WAV | SF_FORMAT_GSM610, 8000, 1);
    const struct bytes file = test_read_file("a.wav");
    memset(file.data + 4, 0, 4);
    memset((uint8_t *)memmem(file.data, file.size, "data", 4) + 4, 0, 4);
    test_write_file("a.wav", file.data, file.size);
    free(file.data);
    expect_tone("a.wav", SIDE_MONO, LEVEL);
}

/* As an encoder leaves it when it writes to a pipe, and is stopped within a frame. */
static void an_mp3_with_no_index_is_read_to_its_end(void **state)
{
    (void)state;
    save("a.mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III, 44100, 1);
    const struct bytes file = test_read_file("a.mp3");
    memset(memmem(file.data, file.size, "Xing", 4), 0, 4);
    test_write_file("a.mp3", file.data, file.size - 9);
    free(file.data);
    struct samples audio;
    assert_ok(audio_file_read(&audio, "a.mp3", SIDE_MONO, &err));
    assert_in_range(audio.count, SAMPLE_RATE - 400, SAMPLE_RATE + 1000);
    free(audio.data);
}

static void expect_error(const char *path, const char *words)
{
    struct samples audio;
    assert_fails(audio_file_read(&audio, path, SIDE_LEFT, &err), ERROR_INVALID, words);
    assert_non_null(strstr(err.message, path));
}

static void bad_files_name_their_fault(void **state)
{
    (void)state;
    struct samples audio;
    assert_fails(audio_file_read(&audio, "no.wav", SIDE_MONO, &err), ERROR_NOT_FOUND, "no.wav");
    expect_error(".", "folder");
    test_write_file("empty.ulaw", "", 0);
    expect_error("empty.ulaw", "is empty");
    assert_int_equal(truncate("empty.ulaw", 8000 * 3601L), 0);
    expect_error("empty.ulaw", "60 minutes");
    test_write_file("text.wav", "this is not audio at all", 24);
    expect_error("text.wav", "not a known audio format");
    save("a.wav", WAV16, 8000, 6);
    expect_error("a.wav", "6 channels");
    save("a.wav", WAV16, 100, 1);
    expect_error("a.wav", "100 Hz");
    save("a.wav", WAV16, 8000, 1);
    assert_int_equal(truncate("a.wav", WAV_HEADER), 0);
    expect_error("a.wav", "no audio");
    assert_int_equal(truncate("a.wav", 30), 0);
    expect_error("a.wav", "broken");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(formats_give_the_same_tone),
        scratch_test(stereo_needs_a_side),
        scratch_test(careless_wav_headers_are_read),
        scratch_test(unfinished_gsm_is_read),
        scratch_test(an_mp3_with_no_index_is_read_to_its_end),
        scratch_test(bad_files_name_their_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
