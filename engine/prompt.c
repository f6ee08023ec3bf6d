#include "engine/prompt.h"

#include "engine/match.h"
#include "engine/viterbi.h"
#include "engine/wording.h"

#include <stdio.h>
#include <stdlib.h>

/* Round numbers from the middle of a broad optimum on the development corpus. The calibration sets
 * the voice's threshold; the words' is zero. */
static const float gain_weight = 4.5F, cosine_weight = 6, likeness_weight = 8, voice_offset = -5;
static const float network_weight = 0.65F, rival_weight = 0.35F, words_offset = 5;

/* A reply this far above both thresholds on the tracked path needs no wider search, and no voice
 * network: a typical cosine stands in. One this far below needs no check of its words. */
static const float clear_voice = 2.5F, clear_words = 4, cosine_if_sure = 0.55F, hopeless_voice = 2;

/* Nats. A frame's gain is softly bounded, so that one odd word can't outweigh the others. */
static const float most_gain = 3;

bool prompt_start(struct prompt *out, struct voiceprint *print, const char *digits,
                  struct error *err)
{
    *out = (struct prompt){.all = print->chain};
    print->chain = (struct chain){0};
    snprintf(out->digits, sizeof out->digits, "%s", digits);
    const size_t *starts = out->starts;
    if (!digits_find(out->starts, &out->all, 10))
        return FAIL(err, ERROR_CORRUPT, "the voiceprint is not of digits");
    struct link *links = print->chain.links = malloc(MAX_LINKS * sizeof *links);
    if (!links)
        return FAIL_MEMORY(err);

    size_t length = 0;
    print->voice.frames = 0;
    links[length++] = out->all.links[0];
    for (const char *at = out->digits; *at; at++) {
        for (size_t i = starts[*at - '0']; i < starts[*at - '0' + 1]; i++) {
            if (length + 1 == MAX_LINKS)
                return FAIL(err, ERROR_CORRUPT, "damaged voiceprint");
            links[length++] = out->all.links[i];
            print->voice.frames += (float)out->all.links[i].stay / STAY_SCALE;
        }
        links[length - 1].pause = at[1] != '\0';
    }
    links[length++] = out->all.links[out->all.length - 1];
    print->chain.length = length;
    char phones[DIGITS_PHONES_SIZE];
    digits_phones(phones, out->digits);
    return script_of_phones(&out->script, phones, err);
}

void prompt_free(struct prompt *prompt)
{
    free(prompt->all.links);
    script_free(prompt->script);
}

static float bounded_gain(struct decoding *decoding)
{
    float sum = 0;
    for (size_t i = 0, t = 0; i < decoding->length; i++)
        for (; t < decoding->ends[i]; t++)
            sum += most_gain * tanhf(decoding_gain(decoding, t, i) / most_gain);
    return sum / (float)decoding->grid.frames;
}

/* The evidence of who spoke, but for the network's part. `tracked` is a path, or NULL. */
static bool align(float *out, struct phrase *phrase, struct utterance utterance,
                  struct decoding *tracked, struct error *err)
{
    struct alignment *alignment = &phrase->alignment;
    struct decoding *decoding = &alignment->decoding;
    const enum search search = phrase->search == SEARCH_VITERBI ? SEARCH_VITERBI : SEARCH_BEAM;
    alignment_free(alignment);
    if (!alignment_run(alignment, phrase->models->phones, phrase->print, utterance, search, tracked,
                       err))
        return false;
    const struct match match = match_path(decoding, decoding->ends, decoding->length, false);
    *out = gain_weight * bounded_gain(decoding) + likeness_weight * match.likeness + voice_offset;
    phrase->gaussians += alignment->gaussians + decoding->gaussians;
    return true;
}

static bool add_network(float *voice, const struct phrase *phrase, struct utterance utterance,
                        struct error *err)
{
    struct embedding embedding;
    if (!network_embed(&embedding, phrase->models->network, utterance.frames, utterance.loud, err))
        return false;
    *voice += cosine_weight * embedding_dot(&embedding, &phrase->print->voice.embedding);
    return true;
}

/* A stretch of the reply against one of the speaker's words. */
struct comparison {
    float (*outlines)[OUTLINE];
    size_t frames;
    float sounds[MAX_LINKS][OUTLINE];
};

/* The log-likelihood of a Gaussian of variance 1 about the link's sound, less what all share. */
static struct cell compare(void *context, size_t t, size_t link)
{
    const struct comparison *c = context;
    float sums[4] = {0};
    for (size_t k = 0; k < OUTLINE; k += COUNT(sums))
        for (size_t lane = 0; lane < COUNT(sums); lane++)
            sums[lane] += c->sounds[link][k + lane] *
                          (c->outlines[t][k + lane] - c->sounds[link][k + lane] / 2);
    return grid_cell(sums[0] + sums[1] + sums[2] + sums[3], false);
}

static bool fit_digit(float *out, struct comparison *c, const struct prompt *prompt, size_t digit,
                      struct error *err)
{
    const struct link *links = prompt->all.links + prompt->starts[digit];
    struct grid grid = {.states = prompt->starts[digit + 1] - prompt->starts[digit],
                        .evaluate = compare,
                        .context = c};
    *out = -INFINITY;
    if (c->frames < grid.states)
        return true;
    for (size_t i = 0; i < grid.states; i++)
        for (size_t k = 0; k < OUTLINE; k++)
            c->sounds[i][k] = (float)links[i].sound[k] / SOUND_SCALE;
    const bool ok = grid_extend(&grid, c->frames, err);
    if (ok) {
        uint16_t ends[MAX_LINKS];
        viterbi_whole(ends, &grid, FULL_SEARCH);
        *out = path_score(ends, &grid);
    }
    grid_free(&grid);
    return ok;
}

/* The least by which a prompted digit fits its frames better than the speaker's other nine. */
static bool least_lead(float *out, const struct prompt *prompt, struct decoding *decoding,
                       struct error *err)
{
    struct comparison c;
    c.outlines = malloc(decoding->grid.frames * sizeof *c.outlines);
    bool ok = c.outlines || FAIL_MEMORY(err);
    *out = 100;
    for (size_t word = 0, links = 0, t = 0; ok && prompt->digits[word]; word++) {
        const size_t asked = (size_t)(prompt->digits[word] - '0');
        links += prompt->starts[asked + 1] - prompt->starts[asked];
        for (c.frames = 0; t < decoding->ends[links - 1]; t++)
            features_outline(c.outlines[c.frames++], decoding->set->kind,
                             decoding_features(decoding, t));
        float fits[10];
        for (size_t digit = 0; ok && digit < 10; digit++)
            ok = fit_digit(&fits[digit], &c, prompt, digit, err);
        for (size_t digit = 0; ok && digit < 10; digit++)
            *out = digit == asked ? *out : fminf(*out, fits[asked] - fits[digit]);
    }
    free(c.outlines);
    return ok;
}

/* The phone network notices words that were added or left out, but falters on accents, which the
 * speaker's own words don't. `*heard` is the network's evidence, or NAN until it has been asked. */
static bool weigh_words(float *out, float *heard, const struct prompt *prompt,
                        struct phrase *phrase, struct error *err)
{
    struct decoding *decoding = &phrase->alignment.decoding;
    struct wording wording = {.evidence = *heard};
    float lead;
    if ((isnan(*heard) &&
         !wording_judge(&wording, phrase->models, prompt->script, decoding->utterance, err)) ||
        !least_lead(&lead, prompt, decoding, err))
        return false;
    *heard = wording.evidence;
    *out = network_weight * wording.evidence + rival_weight * lead + words_offset;
    return true;
}

bool prompt_judge(struct reply_evidence *out, const struct prompt *prompt, struct phrase *phrase,
                  struct utterance utterance, struct error *err)
{
    float heard = NAN, voice;
    if (!phrase->models->network)
        return FAIL(err, ERROR_PRECONDITION, "digits need a model set with a voice network");
    if (phrase->search == SEARCH_SEQUENTIAL) {
        if (!tracker_follow(&phrase->tracker, phrase->models->phones, phrase->print, utterance,
                            true, err))
            return false;
        tracker_settle(&phrase->tracker);
        tracker_widen(&phrase->tracker, NARROW_BEAM);
        phrase->gaussians += phrase->tracker.decoding.gaussians;
        phrase->tracker.decoding.gaussians = 0;
        if (!align(&voice, phrase, utterance, tracker_path(&phrase->tracker), err))
            return false;
        *out = (struct reply_evidence){.voice = voice + cosine_weight * cosine_if_sure};
        if (out->voice >= phrase->threshold + clear_voice &&
            !weigh_words(&out->words, &heard, prompt, phrase, err))
            return false;
        if (out->words >= clear_words)
            return true;
    }
    *out = (struct reply_evidence){0};
    return align(&out->voice, phrase, utterance, NULL, err) &&
           add_network(&out->voice, phrase, utterance, err) &&
           (out->voice < phrase->threshold - hopeless_voice ||
            weigh_words(&out->words, &heard, prompt, phrase, err));
}
