/* The models behind free speech, trained on invented data whose structure is known. */
#include "base/random.h"
#include "call/conversation.h"
#include "engine/cohort.h"
#include "engine/ubm_training.h"
#include "tests/testing.h"

enum { SPEAKERS = 40, EACH = 3, CALLS = SPEAKERS * EACH };

static float noise(uint64_t *seed)
{
    return (float)(random_share(seed) + random_share(seed) - 1);
}

static void deal_calls(size_t starts[SPEAKERS + 1])
{
    for (size_t i = 0; i <= SPEAKERS; i++)
        starts[i] = i * EACH;
}

/* A voice's own pattern, a little noise, and far more of a line that moves all voices one way. */
static void invent_call(float *out, size_t size, uint64_t voice, uint64_t call)
{
    uint64_t direction = UINT32_MAX;
    call += 1000;
    const float line = 8 * noise(&call);
    for (size_t i = 0; i < size; i++)
        out[i] = noise(&voice) + line * noise(&direction) + noise(&call) / 4;
}

static void the_mixture_finds_every_cluster(void **state)
{
    (void)state;
    enum { FRAMES = 16000, SOUNDS = 1000, CLUSTERS = 4 };
    struct error err;
    struct world *world;
    struct features *frames = calloc(FRAMES, sizeof *frames);
    uint64_t seed = 1;
    for (size_t t = 0; t < FRAMES; t++) {
        uint64_t sound = t % SOUNDS;
        for (size_t d = 0; d < MAX_FEATURES; d++)
            frames[t].at[d] = 2 * noise(&sound) + noise(&seed) + (d / 2 == t % CLUSTERS ? 6.0F : 0);
    }
    assert_ok(world_new(&world, &err));
    assert_fails(ubm_train(&world->ubm, frames, 100, &err), ERROR_INVALID, "too little speech");
    assert_ok(ubm_train(&world->ubm, frames, FRAMES, &err));
    float weights[CLUSTERS] = {0};
    for (size_t k = 0; k < UBM_SIZE; k++) {
        const struct gaussian *g = ubm_gaussian(&world->ubm, k);
        for (size_t c = 0; c < CLUSTERS; c++)
            if (g->mean[2 * c] > 3)
                weights[c] += g->weight * expf(world->ubm.log_weights[k / MIXTURE]);
    }
    for (size_t c = 0; c < CLUSTERS; c++)
        assert_float_equal(weights[c], 1.0 / CLUSTERS, 0.03);
    free(frames);
    free(world);
}

static struct supervector invent_supervector(const struct world *world, size_t voice, size_t call)
{
    static struct ubm_statistics statistics;
    struct supervector made;
    invent_call((float *)statistics.sum, SUPERVECTOR, voice, call);
    supervector_make(&made, world, &statistics);
    return made;
}

static void the_line_is_projected_out_of_supervectors(void **state)
{
    (void)state;
    struct error err;
    struct world *world;
    size_t starts[SPEAKERS + 1];
    float(*calls)[SUPERVECTOR] = calloc(CALLS, sizeof *calls);
    deal_calls(starts);
    for (size_t i = 0; i < CALLS; i++)
        invent_call(calls[i], SUPERVECTOR, i / EACH, i);
    assert_ok(world_new(&world, &err));
    for (size_t k = 0; k < UBM_SIZE; k++)
        for (size_t d = 0; d < MAX_FEATURES; d++)
            world->ubm.groups[k / MIXTURE].at[k % MIXTURE].variance[d] = 1;
    assert_ok(world_train_axes(world, calls, starts, SPEAKERS, &err));
    for (size_t voice = 500; voice < 505; voice++) {
        const struct supervector enrolled = invent_supervector(world, voice, 2 * voice);
        const struct supervector same = invent_supervector(world, voice, 2 * voice + 1);
        const struct supervector other = invent_supervector(world, voice + 9, 2 * voice);
        assert_true(supervector_compare(&enrolled, &same) >
                    5 * fabsf(supervector_compare(&enrolled, &other)));
    }
    free(calls);
    free(world);
}

static struct embedding invent_embedding(size_t voice, size_t call)
{
    struct embedding embedding;
    invent_call(embedding.at, EMBEDDING, voice, call);
    embedding_normalise(&embedding);
    return embedding;
}

static float compare(const struct cohort *cohort, struct embedding a, struct embedding b)
{
    struct placed_embedding first, second;
    cohort_place(&first, cohort, &a);
    cohort_place(&second, cohort, &b);
    return cohort_compare(&first, &second);
}

static void a_cohort_sees_past_the_line_and_belongs_to_one_network(void **state)
{
    (void)state;
    struct error err;
    size_t starts[SPEAKERS + 1];
    static struct embedding calls[CALLS];
    static struct cohort trained = {.network = 7};
    deal_calls(starts);
    for (size_t i = 0; i < CALLS; i++)
        calls[i] = invent_embedding(i / EACH, i);
    cohort_train(&trained, calls, starts, SPEAKERS);

    struct bytes file;
    struct cohort *cohort;
    FILE *stream = open_memstream((char **)&file.data, &file.size);
    cohort_write(&trained, stream);
    fclose(stream);
    assert_ok(cohort_read(&cohort, file, 8, &err));
    assert_null(cohort);
    assert_fails(cohort_read(&cohort, (struct bytes){file.data, file.size - 1}, 7, &err),
                 ERROR_CORRUPT, "damaged cohort");
    free(cohort);
    assert_ok(cohort_read(&cohort, file, 7, &err));
    for (size_t voice = 500; voice < 520; voice++) {
        const struct embedding enrolled = invent_embedding(voice, 2 * voice);
        assert_true(compare(cohort, enrolled, invent_embedding(voice, 2 * voice + 1)) >
                    compare(cohort, enrolled, invent_embedding(voice + 99, 2 * voice)));
    }
    free(cohort);
    free(file.data);
}

static void condensing_keeps_the_sound_and_drops_the_waiting(void **state)
{
    (void)state;
    enum { PERIOD = 10 * SAMPLE_RATE, BURSTS = 6, LENGTH = BURSTS * PERIOD };
    struct error err;
    struct samples audio = {calloc(LENGTH, sizeof *audio.data), LENGTH};
    uint64_t seed = 1;
    size_t loud = 0;
    for (size_t n = 0; n < LENGTH; n++) {
        const float syllables = n % PERIOD / SAMPLE_RATE == 4 ? sinf((float)n / 600) : 0;
        audio.data[n] = (int16_t)(noise(&seed) * (40 + 9000 * syllables * syllables));
        loud += abs(audio.data[n]) > 1000;
    }
    assert_ok(conversation_condense(&audio, 50000, &err));
    assert_in_range(audio.count, BURSTS * SAMPLE_RATE, 2 * BURSTS * SAMPLE_RATE);
    size_t kept = 0; /* a scrap that a window cuts off is too short to tell from a click */
    for (size_t n = 0; n < audio.count; n++)
        kept += abs(audio.data[n]) > 1000;
    assert_in_range(kept, loud * 9 / 10, loud);
    free(audio.data);
}

static void the_wait_allows_for_quiet_frames_turning_into_speech(void **state)
{
    (void)state;
    bool loud[300] = {0};
    const struct conversation conversation = {0};
    const struct hearing hearing = {.frames.count = COUNT(loud), .loud = loud};
    memset(loud, true, 200);
    assert_int_equal(conversation_wait(&conversation, &hearing, 400), 100);
    assert_int_equal(conversation_wait(&conversation, &hearing, 250), 1);
    assert_int_equal(conversation_wait(&conversation, &hearing, 200), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mixture_finds_every_cluster),
        cmocka_unit_test(the_line_is_projected_out_of_supervectors),
        cmocka_unit_test(a_cohort_sees_past_the_line_and_belongs_to_one_network),
        cmocka_unit_test(condensing_keeps_the_sound_and_drops_the_waiting),
        cmocka_unit_test(the_wait_allows_for_quiet_frames_turning_into_speech),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
