#include "engine/phrase.h"

#include "engine/adaptation.h"
#include "engine/match.h"
#include "engine/ratio.h"
#include "engine/viterbi.h"

#include <stdlib.h>
#include <string.h>

/* Margins about the threshold, in units of evidence. */
static const float clear_without_network = 1.5F;
static const float lost_without_network = 8;
static const float clear_without_widening = 1;
static const float hopeless_voice = 8;
static const float hopeless_words = 13;
static const float adapt_margin = 4;

/* The margins were measured about this threshold. One that a site has calibrated lower or higher
 * never earns a call a shortcut that this one wouldn't. */
static const float usual_threshold = 3;

static const float most_omitted = 0.4F; /* of the enrolled phrase */
static const float first_glance = 0.7F; /* likewise, and less than tracker_at_end() asks */

/* What stands in for the network's cosine when the Gaussians need no second opinion. */
static const float cosine_if_sure = 0.55F, cosine_if_hopeless = 0.25F;

/* The weights here are from logistic regression on the development corpora. Above zero, the words
 * are right. */
static float weigh_words(struct match match)
{
    const float words =
        2.8F * match.gain + 28 * match.likeness - 27 * match.skipped - 7 * match.mistimed - 8.3F;
    /* However well the rest matches, it is no evidence for the whole phrase. */
    return match.omitted > most_omitted ? fminf(words, -1) : words;
}

/* A phrase with no text gives other speakers more gain, since its shifts also learn the sounds that
 * its spelling missed. A lax threshold never excuses wrong words. And since the right caller fluffs
 * the phrase about once in a hundred calls, wrong words are only so much evidence against. */
static struct evidence weigh(const struct phrase *phrase, struct match match, float cosine)
{
    const float handicap = 3.3F * phrase->print->voice.textless;
    const float words = 3 * weigh_words(match), fluffed = -2 - handicap;
    return (struct evidence){.who = 4.5F * match.gain + 15 * cosine - 7.7F - handicap,
                             .what = fminf(phrase->threshold, usual_threshold) +
                                     fmaxf(words, fluffed + 0.03F * (words - fluffed)),
                             .frames = match.frames};
}

static bool measure_cosine(float *cosine, const struct phrase *phrase, struct utterance utterance,
                           struct error *err)
{
    struct embedding embedding;
    if (!phrase->models->network)
        *cosine = cosine_if_hopeless;
    else if (network_embed(&embedding, phrase->models->network, utterance.frames, utterance.loud,
                           err))
        *cosine = embedding_dot(&embedding, &phrase->print->voice.embedding);
    return !isnan(*cosine);
}

void phrase_free(struct phrase *phrase)
{
    tracker_free(&phrase->tracker);
    alignment_free(&phrase->alignment);
    target_decoding_free(&phrase->target);
}

/* Under another search the tracker only times the call, and isn't held against that search. */
static void count_tracker(struct phrase *phrase)
{
    if (phrase->search == SEARCH_SEQUENTIAL)
        phrase->gaussians += phrase->tracker.decoding.gaussians;
    phrase->tracker.decoding.gaussians = 0;
}

bool phrase_follow(struct phrase *phrase, struct utterance utterance, struct error *err)
{
    return tracker_follow(&phrase->tracker, phrase->models->phones, phrase->print, utterance, false,
                          err);
}

static bool is_hopeless(const struct phrase *phrase, struct match match, float cosine)
{
    return weigh(phrase, match, cosine).who < phrase->threshold - hopeless_voice ||
           weigh_words(match) < -hopeless_words;
}

size_t phrase_undecided(const struct phrase *phrase)
{
    return (size_t)fmaxf(first_glance * phrase->print->voice.frames - phrase->tracker.heard.count,
                         0);
}

bool phrase_glance(bool *hopeless, struct evidence *out, struct phrase *phrase,
                   struct utterance utterance, struct error *err)
{
    struct decoding *decoding = &phrase->tracker.decoding;
    const float due = (first_glance + 0.25F * (float)phrase->glances) * phrase->print->voice.frames;
    *hopeless = false;
    if (phrase->print->target.length || !decoding->ends || phrase->glances >= 3 ||
        phrase->tracker.heard.count < due)
        return true;
    phrase->glances++;
    struct match match =
        match_path(decoding, decoding->ends, phrase->tracker.detector.state, false);
    if (match.likeness - match.skipped > 0.36F && (float)match.frames > due / 2)
        return true;

    uint16_t ends[MAX_LINKS];
    const size_t frames = decoding->grid.frames;
    const size_t last =
        viterbi_onward(ends, &decoding->grid, 0, decoding->length, 0, frames - 1, 60);
    ends[last] = (uint16_t)frames;
    match = match_path(decoding, ends, last + 1, true);
    float cosine = NAN;
    if (!is_hopeless(phrase, match, 0))
        return true;
    if (!measure_cosine(&cosine, phrase, utterance, err))
        return false;
    *out = weigh(phrase, match, cosine);
    /* If little has landed on the phrase's states, this may be noise before the phrase, and only a
     * voice that is plainly another's decides. */
    *hopeless =
        is_hopeless(phrase, match, cosine) && ((float)match.frames >= 0.6F * due || cosine < 0.2F);
    count_tracker(phrase);
    return true;
}

static bool align(struct match *out, struct phrase *phrase, struct utterance utterance,
                  enum search search, struct error *err)
{
    struct alignment *alignment = &phrase->alignment;
    struct decoding *segmented =
        phrase->search == SEARCH_SEQUENTIAL ? tracker_path(&phrase->tracker) : NULL;
    alignment_free(alignment);
    if (!alignment_run(alignment, phrase->models->phones, phrase->print, utterance, search,
                       segmented, err))
        return false;
    struct decoding *decoding = &alignment->decoding;
    *out = match_path(decoding, decoding->ends, decoding->length, true);
    out->frames = alignment->spoken;
    count_tracker(phrase);
    phrase->gaussians += alignment->gaussians + decoding->gaussians;
    return true;
}

/* Asks the network only if it could change the verdict. `*cosine` is NAN until it has been asked.
 */
static bool consult(struct evidence *out, const struct phrase *phrase, struct match match,
                    float *cosine, struct utterance utterance, struct error *err)
{
    *out = weigh(phrase, match, cosine_if_sure);
    if (isnan(*cosine) &&
        out->who >= fmaxf(phrase->threshold, usual_threshold) + clear_without_network)
        return true;
    if (isnan(*cosine) &&
        out->who < fminf(phrase->threshold, usual_threshold) - lost_without_network) {
        *out = weigh(phrase, match, cosine_if_hopeless);
        return true;
    }
    if (!measure_cosine(cosine, phrase, utterance, err))
        return false;
    *out = weigh(phrase, match, *cosine);
    return true;
}

/* A lost path and a wrong caller look alike, so only a clear accept stands without a wider search.
 */
static bool judge_tracked(bool *clear, struct evidence *out, struct phrase *phrase, float *cosine,
                          struct utterance utterance, struct error *err)
{
    const float bar = phrase->threshold + clear_without_widening;
    struct match match;
    if (!align(&match, phrase, utterance, SEARCH_SEQUENTIAL, err))
        return false;
    *out = weigh(phrase, match, cosine_if_sure);
    if (out->what >= bar && !consult(out, phrase, match, cosine, utterance, err))
        return false;
    *clear = evidence_total(*out) >= bar;
    return true;
}

bool phrase_judge(struct evidence *out, struct phrase *phrase, struct utterance utterance,
                  struct error *err)
{
    const bool sequential = phrase->search == SEARCH_SEQUENTIAL;
    float cosine = NAN;
    bool clear = false;
    if (!tracker_follow(&phrase->tracker, phrase->models->phones, phrase->print, utterance, true,
                        err))
        return false;
    count_tracker(phrase);
    if (phrase->print->target.length)
        return ratio_judge(out, phrase, utterance, err);
    if (sequential && !judge_tracked(&clear, out, phrase, &cosine, utterance, err))
        return false;
    if (sequential && !clear) {
        tracker_settle(&phrase->tracker);
        tracker_widen(&phrase->tracker, NARROW_BEAM);
        if (!judge_tracked(&clear, out, phrase, &cosine, utterance, err))
            return false;
    }
    if (sequential && !clear)
        tracker_widen(&phrase->tracker, WIDE_BEAM);
    struct match match;
    return clear ||
           (align(&match, phrase, utterance, sequential ? SEARCH_BEAM : phrase->search, err) &&
            consult(out, phrase, match, &cosine, utterance, err));
}

static bool same_chain(const struct chain *a, const struct chain *b)
{
    bool same = a->length == b->length;
    for (size_t i = 0; same && i < a->length; i++)
        same = a->links[i].state == b->links[i].state;
    return same;
}

bool phrase_adapt(struct bytes *out, struct phrase *phrase, const struct voiceprint *enrolled,
                  struct error *err)
{
    const struct phone_set *set = phrase->models->phones;
    const struct voiceprint *current = phrase->print;
    struct decoding *decoding = &phrase->alignment.decoding;
    *out = (struct bytes){0};
    if (enrolled->target.length)
        return true;
    if (!same_chain(&enrolled->chain, &current->chain))
        return FAIL(err, ERROR_CORRUPT, "the adaptation is of another voiceprint");

    /* Judging by the enrolment alone stops a walk in small steps, each close to the last. */
    struct decoding anchored = *decoding;
    if (enrolled != current) {
        anchored.links = enrolled->chain.links + 1;
        anchored.shifts = enrolled->shifts;
        anchored.gains = NULL;
    }
    const struct match match = match_path(&anchored, anchored.ends, anchored.length, true);
    if (evidence_total(weigh(phrase, match, cosine_if_sure)) < phrase->threshold + adapt_margin)
        return true;

    const size_t links = enrolled->chain.length;
    struct voiceprint adapted = {.chain = {malloc(links * sizeof(struct link)), links},
                                 .voice = enrolled->voice};
    if (!adapted.chain.links)
        return FAIL_MEMORY(err);
    memcpy(adapted.chain.links, enrolled->chain.links, links * sizeof(struct link));
    /* The enrolment keeps its whole weight, and what earlier calls added fades by a third. */
    struct lessons lessons = {&phrase->alignment, 1, .memories = {{enrolled, 1}}};
    if (enrolled != current) {
        lessons.memories[0].weight = 1.0F / 3;
        lessons.memories[1] = (struct memory){current, 2.0F / 3};
    }
    const bool ok = adaptation_estimate(&adapted, set, &lessons, err) &&
                    voiceprint_pack(out, &adapted, phrase->models->id, err);
    voiceprint_free(&adapted);
    return ok;
}
