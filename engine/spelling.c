#include "engine/spelling.h"

#include "engine/alignment.h"
#include "engine/recogniser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Nats a frame. About one good take in a hundred lags further behind free recognition. */
static const float worst_lag = 2.6F;

struct contest {
    const struct phone_set *set;
    const struct utterance *takes;
    size_t count;
    struct chain *winner;
    float best;
};

/* Takes over the candidate, which wins if it fits all the takes better than any before it. */
static bool enter(struct contest *contest, struct chain candidate, bool *won, struct error *err)
{
    const struct voiceprint print = {.chain = candidate};
    const bool possible = candidate.length > 2 && candidate.length <= MAX_LINKS;
    float score = 0;
    bool ok = true;
    for (size_t i = 0; ok && possible && i < contest->count; i++) {
        struct alignment alignment;
        ok = alignment_run(&alignment, contest->set, &print, contest->takes[i], SEARCH_BEAM, NULL,
                           err);
        score += alignment.segmentation_score;
        alignment_free(&alignment);
    }
    *won = ok && possible && score > contest->best;
    free(*won ? contest->winner->links : candidate.links);
    if (*won) {
        *contest->winner = candidate;
        contest->best = score;
    }
    return ok;
}

static bool try_choices(struct contest *contest, const char *phones, const uint8_t *choices,
                        bool *won, struct error *err)
{
    struct chain candidate;
    if (chain_parse(&candidate, phones, choices, err))
        return enter(contest, candidate, won, err);
    free(candidate.links);
    return false;
}

static bool choose_pronunciations(struct contest *contest, const char *phones, struct error *err)
{
    uint8_t *choices = calloc(strlen(phones) + 1, sizeof *choices);
    bool won, ok = choices ? try_choices(contest, phones, choices, &won, err) : FAIL_MEMORY(err);
    size_t word = 0;
    uint8_t alternative = 0;
    for (const char *at = phones; ok && *at; at++) {
        if (*at == '|') {
            word++;
            alternative = 0;
        } else if (*at == '/') {
            const uint8_t before = choices[word];
            choices[word] = ++alternative;
            ok = try_choices(contest, phones, choices, &won, err);
            choices[word] = ok && won ? alternative : before;
        }
    }
    free(choices);
    return ok;
}

static bool choose_recognised(struct contest *contest, struct error *err)
{
    for (size_t i = 0; i < contest->count; i++) {
        struct chain candidate;
        bool won;
        float score;
        if (!recogniser_spell(&candidate, &score, contest->set, contest->takes[i], err)) {
            free(candidate.links);
            return false;
        }
        if (!enter(contest, candidate, &won, err))
            return false;
    }
    return true;
}

bool spelling_choose(struct chain *out, const struct phone_set *set, const char *phones,
                     const struct utterance *takes, size_t count, struct error *err)
{
    *out = (struct chain){0};
    struct contest contest = {set, takes, count, out, -INFINITY};
    if (!(*phones ? choose_pronunciations(&contest, phones, err)
                  : choose_recognised(&contest, err)))
        return false;
    return out->links || FAIL(err, ERROR_INVALID, "the takes hold no phrase");
}

bool spelling_fits(bool *out, const struct phone_set *set, const char *phones,
                   struct utterance take, struct error *err)
{
    struct chain forced = {0}, recognised = {0};
    struct contest contest = {set, &take, 1, &forced, -INFINITY};
    float free_score = 0;
    const bool ok = choose_pronunciations(&contest, phones, err) &&
                    recogniser_spell(&recognised, &free_score, set, take, err);
    *out = free_score - contest.best < worst_lag * (float)take.levels.loud;
    free(forced.links);
    free(recognised.links);
    return ok;
}
