/* Tokens, the idiolect's score, the fusion, and the verdicts that they make. */
#include "base/probit.h"
#include "base/random.h"
#include "call/talk_verdict.h"
#include "engine/fusion_training.h"
#include "engine/tokens.h"
#include "tests/scratch.h"

#include <math.h>

enum { SPEAKERS = 12, VOCABULARY = 400 };

static struct error err;

static void assert_tokens(const char *text, const char *expected)
{
    struct buffer tokens = {0};
    assert_ok(tokens_split(&tokens, text, strlen(text), &err) && buffer_append(&tokens, "", 1));
    assert_string_equal((const char *)tokens.data, expected);
    buffer_release(&tokens);
}

static void spellings_give_the_same_tokens(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "que tal senor\nsi pinguino",
        "¿Qué tal, señor?\n¡Sí, pingüino!\n",
        "\ufeff¿QUÉ TAL, SEÑOR?\r\n\r\n  ¡SÍ… PINGÜINO!\r\n",
        "¿Que\u0301\u00a0tal, sen\u0303or?\r¡Si\u0301, pin\u00adgu\u0308ino!",
    };
    for (size_t i = 0; i < COUNT(forms); i++)
        assert_tokens(forms[i], "| que tal senor | si pinguino | ");
    assert_tokens("It’s 'fine', it's uh-huh", "| it's fine it's uh huh | ");
    assert_tokens("card 4111 1111, flat 2B", "| card # # flat # | ");
    assert_tokens("STRASSE Straße ΟΔΟΣ οδός", "| strasse strasse οδοσ οδοσ | ");
    assert_tokens("你好 ok", "| 你 好 ok | ");
    assert_tokens("a | b\t7", "| a b # | ");
    assert_tokens(" ?! \n\n", "");
    assert_fails(tokens_check("se\xf1or", 5, &err), ERROR_INVALID, "not UTF-8");
}

static void counts_survive_packing_and_add_up(void **state)
{
    (void)state;
    char text[600] = "you know you know\nyou ";
    memset(text + strlen(text), 'x', 500);
    struct bigrams counted, doubled;
    struct bytes packed;
    struct buffer twice = {0};
    assert_ok(bigrams_count(&counted, text, strlen(text), &err) &&
              bigrams_pack(&packed, &counted, &err));
    assert_int_equal(counted.total, 8);
    assert_int_equal(counted.count, 6);
    assert_non_null(strstr((const char *)packed.data, "you know\t2\n"));
    for (int i = 0; i < 2; i++)
        assert_true(buffer_append(&twice, packed.data, packed.size));
    assert_ok(bigrams_unpack(&doubled, (struct bytes){twice.data, twice.size}, &err));
    assert_int_equal(doubled.count, counted.count);
    for (size_t i = 0; i < counted.count; i++) {
        assert_int_equal(doubled.items[i].key, counted.items[i].key);
        assert_int_equal(doubled.items[i].count, 2 * counted.items[i].count);
    }
    bigrams_free(&doubled);
    assert_fails(bigrams_unpack(&doubled, (struct bytes){packed.data, packed.size - 1}, &err),
                 ERROR_CORRUPT, "damaged");
    bigrams_free(&doubled);
    bigrams_free(&counted);
    buffer_release(&twice);
    free(packed.data);
}

/* Common words by Zipf's law, among which the speaker has pet phrases. */
static struct bigrams talk(unsigned speaker, size_t words, uint64_t seed)
{
    struct buffer text = {0};
    for (size_t i = 0; i < words; i++) {
        const bool pet = random_share(&seed) < 0.05;
        uint64_t habit = 8ULL * speaker + random_next(&seed) % 8;
        for (int j = 0; j <= pet; j++) {
            const unsigned word = (unsigned)pow(VOCABULARY, random_share(pet ? &habit : &seed));
            const char spelt[] = {(char)('a' + word % 26), (char)('a' + word / 26), ' '};
            assert_true(buffer_append(&text, spelt, sizeof spelt));
        }
    }
    struct bigrams bigrams;
    assert_ok(bigrams_count(&bigrams, (const char *)text.data, text.size, &err));
    buffer_release(&text);
    return bigrams;
}

static struct idiolect speakers[SPEAKERS];

static int enrol_speakers(void **state)
{
    for (unsigned i = 0; i < SPEAKERS; i++)
        speakers[i] = (struct idiolect){i, talk(i, 3000 + 200 * i, i)};
    return scratch_enter(state);
}

static int free_speakers(void **state)
{
    for (unsigned i = 0; i < SPEAKERS; i++)
        bigrams_free(&speakers[i].bigrams);
    return scratch_leave(state);
}

/* Against `count` speakers from `first`. It frees what was heard. */
static struct idiolect_score score(const struct idiolect *claimed, size_t first, size_t count,
                                   struct bigrams heard)
{
    struct background *background;
    assert_ok(background_new(&background, speakers + first, count, &err));
    const struct idiolect_score result = idiolect_score(background, claimed, &heard);
    background_release(background);
    bigrams_free(&heard);
    return result;
}

static double count_of(const struct bigrams *bigrams, uint64_t key)
{
    for (size_t i = 0; i < bigrams->count; i++)
        if (bigrams->items[i].key == key)
            return bigrams->items[i].count;
    return 0;
}

static void the_ratio_is_equation_1(void **state)
{
    (void)state;
    struct bigrams heard = talk(0, 100, 99);
    double sum = 0;
    for (size_t k = 0; k < heard.count; k++) {
        double all = 1e-9, total = 0;
        for (size_t s = 0; s < SPEAKERS; s++) {
            all += count_of(&speakers[s].bigrams, heard.items[k].key);
            total += (double)speakers[s].bigrams.total;
        }
        const double own =
            count_of(&speakers[0].bigrams, heard.items[k].key) / (double)speakers[0].bigrams.total;
        sum += heard.items[k].count * log((0.1 * own + 0.9 * all / total) / (all / total));
    }
    const double expected = sum / (double)heard.total;
    const struct idiolect_score member = score(speakers, 0, SPEAKERS, heard);
    const struct idiolect_score outsider = score(speakers, 1, SPEAKERS - 1, talk(0, 100, 99));
    assert_float_equal(member.ratio, expected, 1e-5);
    assert_float_equal(outsider.ratio, expected, 1e-5);
    assert_float_equal(outsider.normalised, member.normalised, 1e-4);
}

static void targets_stand_out_from_strangers(void **state)
{
    (void)state;
    double targets = 0, strangers = 0, squares = 0;
    enum { TRIALS = 48 };
    for (unsigned i = 0; i < TRIALS; i++) {
        const struct idiolect *claimed = &speakers[i % SPEAKERS];
        const double z = score(claimed, 0, SPEAKERS, talk(100 + i, 600, 200 + i)).normalised;
        targets += score(claimed, 0, SPEAKERS, talk(i % SPEAKERS, 600, 100 + i)).normalised;
        strangers += z;
        squares += z * z;
    }
    assert_true(targets / TRIALS > 2.5);
    assert_true(fabs(strangers / TRIALS) < 0.4 && sqrt(squares / TRIALS) < 1.2);
}

static void little_text_or_background_has_no_weight(void **state)
{
    (void)state;
    struct idiolect terse = {99, talk(0, 150, 1)}, same[6];
    assert_true(score(&terse, 0, SPEAKERS, talk(0, 600, 2)).weight == 0);
    assert_true(score(speakers, 0, SPEAKERS, talk(0, 20, 2)).weight == 0);
    assert_true(score(speakers, 0, BACKGROUND_MIN_OTHERS, talk(0, 600, 2)).weight == 0);
    assert_true(score(speakers, 0, 0, talk(0, 600, 2)).weight == 0);
    const float brief = score(speakers, 0, SPEAKERS, talk(0, 40, 2)).weight;
    assert_true(brief > 0 && brief < 0.6 * score(speakers, 0, SPEAKERS, talk(0, 600, 2)).weight);

    for (size_t i = 0; i < COUNT(same); i++)
        same[i] = (struct idiolect){(int64_t)i, speakers[0].bigrams};
    struct background *background;
    assert_ok(background_new(&background, same, COUNT(same), &err));
    assert_true(idiolect_score(background, same, &terse.bigrams).weight == 0);
    background_release(background);
    bigrams_free(&terse.bigrams);
}

static double gaussian(uint64_t *seed)
{
    return probit(fmax(1e-9, random_share(seed)));
}

/* A disc of targets within impostors if `round`, and else two clouds. */
static struct fusion train(struct fusion_kernel kernel, bool round, double *errors)
{
    struct fusion_example examples[400];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT(examples); i++) {
        const bool target = i % 4 == 3;
        const double x = gaussian(&seed), y = gaussian(&seed), shift = target ? 2 : -2;
        const double stretch = target ? 0.3 : 1 + 2 / hypot(x, y);
        examples[i] = (struct fusion_example){
            {round ? x * stretch : x + shift, round ? y * stretch : y + shift}, target};
    }
    struct fusion trained, loaded;
    FILE *file = fopen("fusion", "we");
    assert_ok(file && fusion_train(&trained, kernel, examples, COUNT(examples), &err) &&
              fusion_write(&trained, file, &err) && !fclose(file) &&
              fusion_load(&loaded, "fusion", &err));
    *errors = 0;
    for (const struct fusion_example *e = examples; e < examples + COUNT(examples); e++) {
        const double distance = fusion_distance(&loaded, e->inputs[0], e->inputs[1]);
        assert_float_equal(distance, fusion_distance(&trained, e->inputs[0], e->inputs[1]), 1e-4);
        *errors += (distance > 0) != e->target;
    }
    fusion_free(&trained);
    return loaded;
}

static void each_kernel_learns_what_it_can(void **state)
{
    (void)state;
    static const struct fusion_kernel kernels[] = {
        {FUSION_LINEAR, 0}, {FUSION_POLYNOMIAL, 3}, {FUSION_RBF, 0.1}};
    for (size_t i = 0; i < 2 * COUNT(kernels); i++) {
        double errors;
        struct fusion fusion = train(kernels[i / 2], i % 2, &errors);
        assert_true(i == 1 ? errors > 80 : errors < 12);
        assert_float_equal(fusion_score(&fusion, 1.5, 0, 0), 1.5, 1e-6);
        assert_float_equal(fusion_score(&fusion, 41, 1, 1) - fusion_score(&fusion, 40, 1, 1), 1,
                           1e-4);
        fusion_free(&fusion);
    }
}

static void a_damaged_fusion_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"scale = 1", "line 1"},
        {"{\"kernel\": \"rbf\"}", "parameter"},
        {"{\"kernel\": \"rbf\", \"parameter\": 0, \"voice\": [0, 1], \"words\": [0, 1], \"bias\": "
         "0,"
         "\"scale\": 1, \"offset\": 0, \"supports\": [[1, 1, 1]]}",
         "above zero"},
        {"{\"kernel\": \"polynomial\", \"parameter\": 900, \"voice\": [0, 1], \"words\": [0, 1],"
         "\"bias\": 0, \"scale\": 1, \"offset\": 0, \"supports\": [[1, 1, 1]]}",
         "out of range"},
        {"{\"kernel\": \"polynomial\", \"parameter\": 2.5, \"voice\": [0, 1], \"words\": [0, 1],"
         "\"bias\": 0, \"scale\": 1, \"offset\": 0, \"supports\": [[1, -9, 1]]}",
         "out of range"},
        {"{\"kernel\": \"linear\", \"parameter\": 0, \"voice\": [0, 1], \"words\": [0, 1],"
         "\"bias\": 0, \"scale\": 1, \"offset\": 0, \"supports\": [[1e300, 1, 1]]}",
         "out of range"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fusion fusion;
        test_write_file("fusion", cases[i][0], strlen(cases[i][0]));
        assert_fails(fusion_load(&fusion, "fusion", &err), ERROR_INVALID, cases[i][1]);
        fusion_free(&fusion);
    }
}

/* The share of impostors accepted, whose evidence is standard normal, with these words. */
static double accepted(const struct policy *policy, const struct transcript *transcript)
{
    enum { IMPOSTORS = 4000 };
    double count = 0;
    for (int i = 0; i < IMPOSTORS; i++) {
        const struct look look = {(float)probit((i + 0.5) / IMPOSTORS), 1, true, transcript};
        count += talk_verdict(policy, look).verdict == VERDICT_ACCEPT;
    }
    return count / IMPOSTORS;
}

static void words_never_decide_alone(void **state)
{
    (void)state;
    struct support support = {1, {20, 200}}; /* a fusion that trusts the words far too much */
    const struct fusion fusion = {.range = {{-10, -10}, {10, 10}},
                                  .supports = &support,
                                  .count = 1,
                                  .bias = -110,
                                  .scale = 1};
    struct transcript right = {&fusion, .bigrams = 700, .score = {.normalised = 30, .weight = 1}};
    struct transcript wrong = right;
    wrong.score.normalised = -30;
    struct policy policy = {.free_calibration = {3, -4.5, 0, 1}};
    for (const struct policy_level *level = policy_levels; level->name; level++) {
        policy.false_accept_rate = level->false_accept_rate;
        assert_true(accepted(&policy, NULL) <= level->false_accept_rate);
        assert_true(accepted(&policy, &right) > accepted(&policy, NULL));
        assert_true(accepted(&policy, &right) <= fmin(0.03, 5 * level->false_accept_rate));
    }
    assert_int_equal(talk_verdict(&policy, (struct look){2, 1, true, &wrong}).verdict,
                     VERDICT_INCONCLUSIVE);
    assert_int_equal(talk_verdict(&policy, (struct look){-1, 1, true, &right}).verdict,
                     VERDICT_REJECT);
    const struct outcome helped = talk_verdict(&policy, (struct look){2, 1, true, &right});
    const struct outcome unaided = talk_verdict(&policy, (struct look){2, 1, true, NULL});
    assert_true(helped.score > unaided.score + 10 && outcome_carried(&unaided) > 0);
    assert_float_equal(outcome_carried(&helped), outcome_carried(&unaided), 1e-4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_give_the_same_tokens),
        cmocka_unit_test(counts_survive_packing_and_add_up),
        cmocka_unit_test(the_ratio_is_equation_1),
        cmocka_unit_test(targets_stand_out_from_strangers),
        cmocka_unit_test(little_text_or_background_has_no_weight),
        cmocka_unit_test(each_kernel_learns_what_it_can),
        cmocka_unit_test(a_damaged_fusion_is_refused),
        cmocka_unit_test(words_never_decide_alone),
    };
    return cmocka_run_group_tests(tests, enrol_speakers, free_speakers);
}
