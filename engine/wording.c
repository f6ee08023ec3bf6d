#include "engine/wording.h"

#include "engine/model_set.h"
#include "engine/script_graphs.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 3000 }; /* a minute, which bounds the search's memory */

static const float no_evidence = -40;

/* In nats a row: how far right words usually lie behind the rivals, and behind the best sounds. */
static const float rival_allowance = 0.3F, sound_allowance = 3;
static const float least_presence = 3;

/* The most that the expected path loses over any stretch of rows, beyond an allowance for each.
 * One wrong word in ten so costs as much as one in two. `other` is NULL for the best sounds. */
static float worst_stretch(const struct passage *expected, const struct passage *other, size_t rows,
                           float allowance)
{
    float worst = 0, loss = 0;
    for (size_t t = 0; t < rows; t++) {
        loss = fmaxf(0, loss + (other ? other[t].score : 0) - expected[t].score - allowance);
        worst = fmaxf(worst, loss);
    }
    return worst;
}

/* How much better than silence the words fit their rows, in nats a row. */
static float presence(const struct passage *expected, struct sound_scores scores)
{
    float gain = 0, rows = 0;
    for (size_t t = 0; t < scores.count; t++) {
        if (expected[t].sound.state != SILENCE) {
            gain += expected[t].score - sound_score(scores.rows[t], sound_of_silence);
            rows++;
        }
    }
    return gain / fmaxf(rows, 1);
}

/* In noise every sound is about as likely as any other, so no rival stands out. The words must
 * therefore also be present, and the lesser of the two is the evidence. */
static float weigh(const struct passage *expected, const struct passage *rival,
                   struct sound_scores scores)
{
    const float rivals = worst_stretch(expected, rival, scores.count, rival_allowance);
    const float sounds = worst_stretch(expected, NULL, scores.count, sound_allowance);
    const float right = 8 - 0.23F * rivals - 0.04F * sounds;
    const float present = 5 * (presence(expected, scores) - least_presence);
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
