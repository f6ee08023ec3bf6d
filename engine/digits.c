#include "engine/digits.h"

#include "base/random.h"
#include "engine/alignment.h"
#include "engine/phrase_enrol.h"
#include "engine/spelling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A prompt has one short saying of each word, and a soft one drowns in noise that a phrase would
 * ride out. So the last takes are learnt with noise this far below their vowels. */
enum { CLEAN_TAKES = 3, NOISY_TAKES = MAX_TAKES - CLEAN_TAKES };
static const float noise_db = 10;

static const char in_order[] = "0123456789";

void digits_phones(char out[DIGITS_PHONES_SIZE], const char *digits)
{
    static const char *const words[10] = {"Z IH R OW / Z IY R OW / OW",
                                          "W AH N",
                                          "T UW",
                                          "TH R IY",
                                          "F AO R",
                                          "F AY V",
                                          "S IH K S",
                                          "S EH V AH N",
                                          "EY T",
                                          "N AY N"};
    for (size_t i = 0, used = 0; digits[i]; i++)
        used += (size_t)snprintf(out + used, DIGITS_PHONES_SIZE - used, "%s%s", i ? " | " : "",
                                 words[digits[i] - '0']);
}

char digits_missing(const char *const *digits, size_t count)
{
    for (const char *digit = in_order;; digit++) {
        bool said = false;
        for (size_t i = 0; i < count; i++)
            said |= strchr(digits[i], *digit) != NULL;
        if (!said || !*digit)
            return *digit;
    }
}

bool digits_find(size_t starts[DIGITS_MOST + 1], const struct chain *chain, size_t count)
{
    size_t found = 0;
    starts[0] = 1;
    for (size_t i = 1; i + 1 < chain->length && found < count; i++)
        if (chain->links[i].pause || i + 2 == chain->length)
            starts[++found] = i + 1;
    return found == count && starts[found] + 1 == chain->length;
}

/* Every saying of each digit, as frames of the takes. */
struct sayings {
    struct hearing clean[MAX_TAKES], noisy[MAX_TAKES];
    struct saying {
        size_t take, first, end;
    } at[10][MAX_TAKES * DIGITS_MOST];
    size_t counts[10], total;
};

static bool hear_in_noise(struct hearing *out, enum cepstra_kind kind, struct samples take,
                          float level_db, struct error *err)
{
    const struct samples noisy = {malloc(take.count * sizeof *take.data), take.count};
    if (!noisy.data)
        return FAIL_MEMORY(err);
    const float size = 32768 * powf(10, level_db / 20);
    uint64_t seed = take.count;
    float noise = 0; /* of variance 1, and falling with frequency as a line's does */
    for (size_t i = 0; i < take.count; i++) {
        noise = 0.7F * noise + 2.47F * ((float)random_share(&seed) - 0.5F);
        noisy.data[i] = (int16_t)fmaxf(INT16_MIN, fminf(take.data[i] + size * noise, INT16_MAX));
    }
    const bool ok = hearing_of_recording(out, kind, noisy, err);
    free(noisy.data);
    return ok;
}

/* A word keeps the pause after it, and the first also the one before. */
static bool cut_take(struct sayings *sayings, const struct phone_set *set, const char *digits,
                     size_t take, struct error *err)
{
    const struct utterance heard = hearing_utterance(&sayings->clean[take]);
    char phones[DIGITS_PHONES_SIZE];
    size_t starts[DIGITS_MOST + 1] = {0};
    struct voiceprint print = {0};
    struct alignment alignment = {0};
    digits_phones(phones, digits);
    const bool ok = spelling_choose(&print.chain, set, phones, &heard, 1, err) &&
                    (digits_find(starts, &print.chain, strlen(digits)) ||
                     FAIL(err, ERROR_INTERNAL, "the digits were misspelt")) &&
                    alignment_run(&alignment, set, &print, heard, SEARCH_VITERBI, NULL, err);
    for (size_t i = 0, first = 0; ok && digits[i]; i++) {
        const size_t digit = (size_t)(digits[i] - '0');
        const size_t end = digits[i + 1]
                               ? alignment.order[alignment.decoding.ends[starts[i + 1] - 2]]
                               : heard.frames.count;
        sayings->at[digit][sayings->counts[digit]++] = (struct saying){take, first, end};
        sayings->total++;
        first = end;
    }
    alignment_free(&alignment);
    voiceprint_free(&print);
    return ok;
}

/* Joins each digit's nth saying, or an earlier one again. Release `out` also after a failure. */
static bool join(struct hearing *out, const struct sayings *sayings, const struct hearing *takes,
                 size_t nth, struct error *err)
{
    const struct saying *words[10];
    for (size_t digit = 0; digit < 10; digit++) {
        if (!sayings->counts[digit])
            return FAIL(err, ERROR_INVALID, "no take says the digit %zu", digit);
        words[digit] = &sayings->at[digit][nth % sayings->counts[digit]];
        out->capacity += words[digit]->end - words[digit]->first;
    }
    out->frames.at = malloc((out->capacity + 1) * sizeof *out->frames.at);
    out->loud = malloc((out->capacity + 1) * sizeof *out->loud);
    if (!out->frames.at || !out->loud)
        return FAIL_MEMORY(err);
    out->levels = takes[words[0]->take].levels;
    size_t loud = 0;
    for (size_t digit = 0; digit < 10; digit++) {
        const struct hearing *take = &takes[words[digit]->take];
        for (size_t t = words[digit]->first; t < words[digit]->end; t++) {
            loud += out->loud[out->frames.count] = take->loud[t];
            out->frames.at[out->frames.count++] = take->frames.at[t];
        }
    }
    return (loud && out->frames.count <= UINT16_MAX) ||
           FAIL(err, ERROR_INVALID, "the takes don't hold their digits");
}

static bool enrol_sayings(struct voiceprint *out, const struct models *models,
                          const struct sayings *sayings, struct error *err)
{
    const size_t whole = (sayings->total + 9) / 10;
    const size_t clean = whole < CLEAN_TAKES ? whole : CLEAN_TAKES;
    const size_t count = clean + (whole < NOISY_TAKES ? whole : NOISY_TAKES);
    struct hearing joined[MAX_TAKES] = {0};
    struct utterance takes[MAX_TAKES];
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = join(&joined[i], sayings, i < clean ? sayings->clean : sayings->noisy, i, err);
        takes[i] = hearing_utterance(&joined[i]);
    }
    char phones[DIGITS_PHONES_SIZE];
    digits_phones(phones, in_order);
    ok = ok && phrase_enrol(out, models, phones, takes, count, err);
    for (size_t i = 0; i < count; i++)
        hearing_free(&joined[i]);
    return ok;
}

bool digits_enrol(struct voiceprint *out, const struct models *models, const char *const *digits,
                  const struct samples *takes, size_t count, struct error *err)
{
    *out = (struct voiceprint){0};
    if (!models->phone_network || !models->network || models->whole_phrase)
        return FAIL(err, ERROR_PRECONDITION, "digits need a model set with both networks");
    struct sayings *sayings = calloc(1, sizeof *sayings);
    if (!sayings)
        return FAIL_MEMORY(err);
    const enum cepstra_kind kind = models->phones->kind;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = hearing_of_recording(&sayings->clean[i], kind, takes[i], err) &&
             hear_in_noise(&sayings->noisy[i], kind, takes[i],
                           sayings->clean[i].levels.speech - noise_db, err) &&
             cut_take(sayings, models->phones, digits[i], i, err);
    ok = ok && enrol_sayings(out, models, sayings, err);
    for (size_t i = 0; i < count; i++) {
        hearing_free(&sayings->clean[i]);
        hearing_free(&sayings->noisy[i]);
    }
    free(sayings);
    return ok;
}
