#include "tests/caller_fixture.h"

#include "base/random.h"
#include "codecs/file.h"

#include <math.h>

const char *const callers[3] = {"rms", "awb", "slt"};
const struct audio_format plain_pcm = {ENCODING_PCM16, SAMPLE_RATE};

static const double line_db = -62; /* about the noise of tests/voices */

static void *kept[4096];
static struct models *loaded[16];
static size_t kept_count, loaded_count;

static void *keep(void *memory)
{
    if (!memory || kept_count == COUNT(kept))
        abort();
    return kept[kept_count++] = memory;
}

int callers_end(void **state)
{
    (void)state;
    while (kept_count)
        free(kept[--kept_count]);
    while (loaded_count)
        models_free(loaded[--loaded_count]);
    return 0;
}

struct system system_named(const char *name)
{
    struct system system;
    struct error err;
    assert_true(loaded_count < COUNT(loaded));
    assert_ok(models_load(&system.models, name, &err));
    loaded[loaded_count++] = system.models;
    assert_ok(policy_default(&system.policy, system.models, &err));
    return system;
}

struct samples said(const char *caller, const char *phrase, int take)
{
    char path[PATH_MAX];
    struct samples audio;
    struct error err;
    snprintf(path, sizeof path, BUILD_FOLDER "/tests/callers/%s-%s-%d.wav", caller, phrase, take);
    assert_ok(audio_file_read(&audio, path, SIDE_MONO, &err));
    keep(audio.data);
    return audio;
}

struct samples trimmed(struct samples audio)
{
    enum { LOUD = 600 };
    while (abs(audio.data[0]) < LOUD)
        audio = (struct samples){audio.data + 1, audio.count - 1};
    while (abs(audio.data[audio.count - 1]) < LOUD)
        audio.count--;
    return audio;
}

struct samples part(struct samples audio, size_t from_ms, size_t ms)
{
    assert_true((from_ms + ms) * SAMPLES_PER_MS <= audio.count);
    return (struct samples){audio.data + from_ms * SAMPLES_PER_MS, ms * SAMPLES_PER_MS};
}

static struct samples blank(size_t count)
{
    return (struct samples){keep(calloc(count + 1, sizeof(int16_t))), count};
}

static int16_t saturated(double value)
{
    return (int16_t)lrint(fmax(INT16_MIN, fmin(value, INT16_MAX)));
}

struct samples joined(struct samples first, struct samples second)
{
    const struct samples out = blank(first.count + second.count);
    memcpy(out.data, first.data, first.count * sizeof *out.data);
    memcpy(out.data + first.count, second.data, second.count * sizeof *out.data);
    return out;
}

struct samples mixed(struct samples audio, struct samples added)
{
    const struct samples out = blank(audio.count);
    for (size_t n = 0; n < out.count; n++)
        out.data[n] = saturated(audio.data[n] + (n < added.count ? added.data[n] : 0));
    return out;
}

struct samples amplified(struct samples audio, double db)
{
    const struct samples out = blank(audio.count);
    const double gain = pow(10, db / 20);
    for (size_t n = 0; n < out.count; n++)
        out.data[n] = saturated(gain * audio.data[n]);
    return out;
}

struct samples noise(size_t ms, double db)
{
    const struct samples out = blank(ms * SAMPLES_PER_MS);
    const double range = 32768 * pow(10, db / 20) * sqrt(12);
    uint64_t seed = ms;
    for (size_t n = 0; n < out.count; n++)
        out.data[n] = saturated(range * (random_share(&seed) - 0.5));
    return out;
}

struct samples quiet(size_t ms)
{
    return noise(ms, line_db);
}

struct samples tones(size_t ms, double hz, double other_hz, double db)
{
    const struct samples out = quiet(ms);
    const double height = 32768 * pow(10, db / 20);
    for (size_t n = 0; n < out.count; n++) {
        const double turn = 2 * M_PI * (double)n / SAMPLE_RATE;
        out.data[n] = saturated(out.data[n] + height * (sin(hz * turn) + sin(other_hz * turn)));
    }
    return out;
}

struct enrolment takes_of(const char *caller, const char *phones)
{
    struct enrolment enrolment = {.phones = phones};
    for (int take = 1; take <= 3; take++)
        enrolment.takes[enrolment.take_count++] = said(caller, "pass", take);
    return enrolment;
}

struct claim enrolled(const struct system *system, const struct enrolment *enrolment)
{
    struct claim claim = {0};
    struct error err;
    assert_ok(enrolment_build(&claim.voiceprint, system->models, enrolment, &err));
    keep(claim.voiceprint.data);
    return claim;
}

struct outcome fed(struct call *call, struct samples audio, size_t bytes)
{
    struct error err;
    uint32_t seed = 1;
    const uint8_t *at = (const uint8_t *)audio.data, *end = at + 2 * audio.count;
    for (size_t size; at < end; at += size) {
        size = bytes ? bytes : 1 + test_random(&seed) % 3000;
        size = size < (size_t)(end - at) ? size : (size_t)(end - at);
        assert_ok(call_audio(call, at, size, &err));
    }
    assert_ok(call_finish(call, &err));
    return *call_outcome(call);
}

struct outcome verified(const struct system *system, const struct claim *claim,
                        struct samples audio, struct bytes *adaptation)
{
    struct call *call;
    struct error err;
    assert_ok(call_verify(&call, system->models, &system->policy, plain_pcm, claim, &err));
    const struct outcome outcome = fed(call, audio, 320);
    if (adaptation) {
        const struct bytes made = call_adaptation(call);
        *adaptation = (struct bytes){keep(malloc(made.size + 1)), made.size};
        if (made.size)
            memcpy(adaptation->data, made.data, made.size);
    }
    call_free(call);
    return outcome;
}
