#include "engine/wording.h"

#include "engine/model_set.h"
#include "engine/script_graphs.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 3000 }; /* a minute, which bounds the search's memory */

static const float no_evidence = -40;

/* In nats a row: how far right words may lie behind the rivals. The network knows the digits best,
 * and a near miss is most often one of them. */
static const float tight_allowance = 0.6F, loose_allowance = 1.6F;

/* In nats a row: the least by which speech lies ahead of silence. */
static const float least_presence = 6;

/* Loss is measured against the root of the rows spoken, since a short answer has less to lose.
 * Past this many it isn't, or one wrong digit could hide in a long number. */
static const float enough_rows = 120;

/* The loss at which right and wrong are equally likely, and the evidence in a unit of it. */
static const float even_loss = 3.5F, loss_weight = 3, presence_weight = 5;

/* The most that the expected path loses to the rival one over any stretch of rows. */
static float worst_stretch(const struct passage *expected, const struct passage *rival, size_t rows)
{
    float worst = 0, loss = 0;
    for (size_t t = 0; t < rows; t++) {
        const bool tight = expected[t].digit || expected[t].sound.state == SILENCE;
        const float allowance = tight ? tight_allowance : loose_allowance;
        loss = fmaxf(0, loss + rival[t].score - expected[t].score - allowance);
        worst = fmaxf(worst, loss);
    }
    return worst;
}

/* In noise every sound is about as likely as any other, so no rival stands out. The words must
 * therefore also fit better than silence, and the lesser of the two is the evidence. */
static float weigh(const struct passage *expected, const struct passage *rival,
                   struct sound_scores scores)
{
    float presence = 0, spoken = 0;
    for (size_t t = 0; t < scores.count; t++) {
        if (expected[t].sound.state != SILENCE) {
            presence += expected[t].score - sound_score(scores.rows[t], sound_of_silence);
            spoken++;
        }
    }
    const float loss =
        worst_stretch(expected, rival, scores.count) / sqrtf(fminf(spoken, enough_rows));
    const float right = loss_weight * (even_loss - loss);
    const float present = presence_weight * (presence / spoken - least_presence);
    return fmaxf(no_evidence, fminf(right, present));
}

static void find_words(struct wording *out, const struct passage *path, struct sound_scores scores)
{
    for (size_t t = 0; t < scores.count; t++) {
        const size_t frame = scores.first_frame + t * ROW_FRAMES;
        const bool silent = path[t].sound.state == SILENCE;
        out->words += path[t].entered && !silent;
        if (silent || !out->words || out->words > WORDING_SPANS)
            continue;
        struct word_span *span = &out->spans[out->words - 1];
        *span = (struct word_span){path[t].entered ? frame : span->first, frame + ROW_FRAMES};
    }
}

static bool compare(struct wording *out, const struct script *script, struct sound_scores scores,
                    struct error *err)
{
    struct passage *expected = calloc(2 * scores.count + 1, sizeof *expected);
    if (!expected)
        return FAIL_MEMORY(err);
    struct passage *rival = expected + scores.count;
    bool found = false, rivalled = false;
    const bool ok = graph_search(expected, &found, &script->expected, GRAPH_END, scores, err) &&
                    graph_search(rival, &rivalled, &script->rivals, GRAPH_START, scores, err);
    if (ok && found && rivalled) {
        out->evidence = weigh(expected, rival, scores);
        find_words(out, expected, scores);
    }
    free(expected);
    return ok;
}

bool wording_judge(struct wording *out, const struct models *models, const struct script *script,
                   struct utterance utterance, struct error *err)
{
    *out = (struct wording){.evidence = no_evidence};
    if (!models->phone_network)
        return FAIL(err, ERROR_PRECONDITION, "the model set has no phone network to check words");
    if (utterance.levels.end - utterance.levels.first > (size_t)MOST_ROWS * ROW_FRAMES)
        return true;
    struct sound_scores scores;
    const bool ok = phone_network_score(&scores, models->phone_network, utterance, err) &&
                    compare(out, script, scores, err);
    free(scores.rows);
    return ok;
}
