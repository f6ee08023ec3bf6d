#include "engine/fingerprint.h"
#include "tests/testing.h"

#include <math.h>

enum { SECOND = SAMPLE_RATE, LEAD = SECOND / 2, HARMONICS = 12 };

struct performance {
    uint32_t seed;
    size_t length, delay; /* samples */
    float gain, echo;     /* of the line */
};

/* Syllables of a voice whose pitch and harmonics waver as the seed says. */
static void perform(struct probe *out, struct performance how)
{
    const size_t start = LEAD + how.delay, count = start + how.length + LEAD;
    const struct samples audio = {calloc(count, sizeof(int16_t)), count};
    assert_non_null(audio.data);
    uint32_t line = (uint32_t)how.delay + 77;
    float phase = 0, pitch = 120, sizes[HARMONICS] = {0}, aims[HARMONICS] = {0}, last = 0;
    for (size_t n = 0; n < count; n++) {
        float value = 0;
        const size_t at = n - start;
        if (n >= start && at < how.length && at % 3200 < 2400) {
            for (size_t h = 0; at % 160 == 0 && h < HARMONICS; h++)
                aims[h] = (float)(200 + test_random(&how.seed) % 600);
            pitch += ((float)(test_random(&how.seed) % 201) - pitch + 20) / 400;
            phase = fmodf(phase + 2 * (float)M_PI * pitch / SECOND, 2 * (float)M_PI);
            for (size_t h = 0; h < HARMONICS; h++) {
                sizes[h] += (aims[h] - sizes[h]) / 60;
                value += sizes[h] * sinf((float)(h + 1) * phase);
            }
            value *= powf(sinf((float)M_PI * (float)(at % 3200) / 2400), 2);
        }
        audio.data[n] =
            (int16_t)(how.gain * (value + how.echo * last) + (float)(test_random(&line) % 41) - 20);
        last = value;
    }
    struct error err = {0};
    struct hearing hearing;
    assert_ok(hearing_of_recording(&hearing, CEPSTRA_MEL, audio, &err));
    probe_make(out, hearing_utterance(&hearing), hearing.loud);
    hearing_free(&hearing);
    free(audio.data);
}

static bool replays(struct performance how, struct bytes known)
{
    struct error err = {0};
    struct probe probe;
    bool found = false;
    perform(&probe, how);
    assert_ok(probe_find(&found, &probe, known, &err));
    return found;
}

static void a_recording_is_found_at_any_delay_and_a_repeat_is_not(void **state)
{
    (void)state;
    static const size_t lengths[] = {SECOND * 3 / 4, 2UL * SECOND, 6UL * SECOND};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        uint8_t stored[3 * sizeof(struct fingerprint)];
        struct bytes known = {stored, 0};
        for (uint32_t seed = 1; seed <= 3; seed++) {
            struct probe probe;
            perform(&probe, (struct performance){seed, lengths[i], 0, 1, 0});
            const struct bytes packed = fingerprint_packed(&probe.print);
            memcpy(stored + known.size, packed.data, packed.size);
            known.size += packed.size;
        }
        for (uint32_t seed = 1; seed <= 8; seed++) {
            const struct performance again = {seed, lengths[i], 1020UL * seed, 0.5F, -0.6F};
            if (replays(again, known) != (seed <= 3))
                fail_msg("performance %u of %zu samples", seed, lengths[i]);
        }
    }
}

static void damage_is_an_error_and_silence_matches_nothing(void **state)
{
    (void)state;
    struct error err = {0};
    struct probe probe, silent;
    bool found = false;
    perform(&probe, (struct performance){1, SECOND, 0, 1, 0});
    perform(&silent, (struct performance){0});
    struct bytes known = fingerprint_packed(&probe.print);
    assert_false(replays((struct performance){0}, known));
    assert_false(replays((struct performance){0}, fingerprint_packed(&silent.print)));
    known.size--;
    assert_fails(probe_find(&found, &probe, known, &err), ERROR_CORRUPT, "fingerprint");
    uint8_t huge[2 * sizeof(struct fingerprint)];
    memset(huge, 1, sizeof huge);
    huge[0] = 0xff;
    assert_fails(probe_find(&found, &probe, (struct bytes){huge, sizeof huge}, &err), ERROR_CORRUPT,
                 "fingerprint");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_is_found_at_any_delay_and_a_repeat_is_not),
        cmocka_unit_test(damage_is_an_error_and_silence_matches_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
