#include "engine/digits.h"

#include "engine/alignment.h"
#include "engine/phrase_enrol.h"
#include "engine/spelling.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* Word i has the links from starts[i] up to starts[i + 1]. Returns how many words there are. */
static size_t find_words(size_t starts[MAX_LINKS], const struct chain *chain)
{
    size_t count = 0;
    starts[0] = 1;
    for (size_t i = 1; i + 1 < chain->length; i++)
        if (chain->links[i].pause || i + 2 == chain->length)
            starts[++count] = i + 1;
    return count;
}

/* Every saying of each digit, as frames of the takes. */
struct sayings {
    struct saying {
        const struct utterance *take;
        size_t first, end;
    } at[10][MAX_TAKES * DIGITS_MOST];
    size_t counts[10], total;
};

/* A word keeps the pause after it, and the first also the one before. */
static bool cut_take(struct sayings *sayings, const struct phone_set *set, const char *digits,
                     const struct utterance *take, struct error *err)
{
    char phones[DIGITS_PHONES_SIZE];
    struct voiceprint print = {0};
    struct alignment alignment = {0};
    digits_phones(phones, digits);
    const bool ok = spelling_choose(&print.chain, set, phones, take, 1, err) &&
                    alignment_run(&alignment, set, &print, *take, SEARCH_VITERBI, NULL, err);
    size_t starts[MAX_LINKS];
    const size_t words = ok ? find_words(starts, &print.chain) : 0;
    for (size_t i = 0, first = 0; i < words; i++) {
        const size_t digit = (size_t)(digits[i] - '0');
        const size_t end = i + 1 < words
                               ? alignment.order[alignment.decoding.ends[starts[i + 1] - 2]]
                               : take->frames.count;
        sayings->at[digit][sayings->counts[digit]++] = (struct saying){take, first, end};
        sayings->total++;
        first = end;
    }
    alignment_free(&alignment);
    voiceprint_free(&print);
    return ok;
}

/* Joins each digit's nth saying, or an earlier one again. Release `out` also after a failure. */
static bool join(struct hearing *out, const struct sayings *sayings, size_t nth, struct error *err)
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
    for (size_t digit = 0; digit < 10; digit++) {
        const struct utterance *take = words[digit]->take;
        for (size_t t = words[digit]->first; t < words[digit]->end; t++) {
            out->levels.loud += out->loud[out->frames.count] = take->loud[t];
            out->frames.at[out->frames.count++] = take->frames.at[t];
        }
    }
    return (out->levels.loud && out->frames.count <= UINT16_MAX) ||
           FAIL(err, ERROR_INVALID, "the takes don't hold their digits");
}

bool digits_enrol(struct voiceprint *out, const struct models *models, const char *const *digits,
                  const struct utterance *takes, size_t count, struct error *err)
{
    struct sayings sayings = {0};
    bool ok = !models->whole_phrase ||
              FAIL(err, ERROR_PRECONDITION, "this model set has no models of single words");
    *out = (struct voiceprint){0};
    if (models->whole_phrase)
        return FAIL(err, ERROR_PRECONDITION, "a whole-phrase model set cannot enrol digits");
    for (size_t i = 0; ok && i < count; i++)
        ok = cut_take(&sayings, models->phones, digits[i], &takes[i], err);

    struct hearing hearings[MAX_TAKES] = {0};
    struct utterance joined[MAX_TAKES];
    size_t rounds = 0;
    for (; ok && rounds < MAX_TAKES && 10 * rounds < sayings.total; rounds++) {
        ok = join(&hearings[rounds], &sayings, rounds, err);
        joined[rounds] = hearing_utterance(&hearings[rounds]);
    }
    char phones[DIGITS_PHONES_SIZE];
    digits_phones(phones, in_order);
    ok = ok && phrase_enrol(out, models, phones, joined, rounds, err);
    for (size_t i = 0; i < rounds; i++)
        hearing_free(&hearings[i]);
    return ok;
}

bool digits_arrange(struct voiceprint *print, const char *digits, struct error *err)
{
    const struct chain all = print->chain;
    size_t starts[MAX_LINKS], length = 2;
    if (find_words(starts, &all) != 10)
        return FAIL(err, ERROR_CORRUPT, "the voiceprint is not of digits");
    for (const char *at = digits; *at; at++)
        length += starts[*at - '0' + 1] - starts[*at - '0'];
    if (length > MAX_LINKS)
        return FAIL(err, ERROR_CORRUPT, "damaged voiceprint");
    struct chain chain = {malloc(length * sizeof *chain.links), 0};
    if (!chain.links)
        return FAIL_MEMORY(err);

    print->voice.frames = 0;
    chain.links[chain.length++] = all.links[0];
    for (const char *at = digits; *at; at++) {
        for (size_t i = starts[*at - '0']; i < starts[*at - '0' + 1]; i++) {
            chain.links[chain.length++] = all.links[i];
            print->voice.frames += (float)all.links[i].stay / STAY_SCALE;
        }
        chain.links[chain.length - 1].pause = at[1] != '\0';
    }
    chain.links[chain.length++] = all.links[all.length - 1];
    free(all.links);
    print->chain = chain;
    return true;
}
