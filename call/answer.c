#include "call/answer.h"

#include "call/mode.h"
#include "call/quality.h"
#include "engine/model_set.h"
#include "engine/recogniser.h"
#include "engine/wording.h"

#include <math.h>
#include <stdlib.h>

/* No answer counts for more than this either way, so that one can't outweigh all the others. */
static const float most_score = 8;

enum { SHORTEST_WORD = 18 }; /* loud frames */

struct question {
    const struct models *models;
    struct script *script;
};

/* The sound is judged first and alone, so that a fault says nothing about the answer. */
static bool unusable(enum reason *reason, struct utterance utterance, const struct phone_set *set)
{
    if (!quality_fault(reason, utterance, QUALITY_USABLE, 0, set))
        return false;
    /* "Lee" is too short to show a voice, but it is a whole answer. */
    return *reason != REASON_TOO_SHORT || utterance.levels.loud < SHORTEST_WORD ||
           !recogniser_hears_speech(set, utterance);
}

static bool judge(struct outcome *out, void *state, struct utterance utterance, struct error *err)
{
    const struct question *question = state;
    struct wording wording;
    out->speech_ms = (unsigned)utterance.levels.loud * FRAME_MS;
    if (unusable(&out->reason, utterance, question->models->phones))
        return true;
    if (!wording_judge(&wording, question->models, question->script, utterance, err))
        return false;
    out->scored = true;
    out->evidence = wording.evidence;
    out->score = fmaxf(-most_score, fminf(most_score, wording.evidence));
    /* Never unsure: after a short one the call would listen on, and so show that it was close. */
    out->verdict = wording.evidence > 0 ? VERDICT_ACCEPT : VERDICT_REJECT;
    out->reason = wording.evidence > 0 ? REASON_MATCH : REASON_WRONG_ANSWER;
    return true;
}

static void release(void *state)
{
    struct question *question = state;
    script_free(question->script);
    free(question);
}

bool answer_check(const struct lexicon *lexicon, const char *written, struct error *err)
{
    struct script *script = NULL;
    const bool ok = script_of_answer(&script, lexicon, written, err);
    script_free(script);
    return ok;
}

bool call_answer(struct call **out, const struct models *models, const struct policy *policy,
                 struct audio_format format, const struct lexicon *lexicon, const char *written,
                 struct error *err)
{
    /* It doesn't follow the words, so it can't end sooner on a right answer. */
    static const struct call_mode mode = {.judge = judge, .release = release};
    struct question *question = calloc(1, sizeof *question);
    *out = NULL;
    if (!question)
        return FAIL_MEMORY(err);
    question->models = models;
    if (!script_of_answer(&question->script, lexicon, written, err)) {
        release(question);
        return false;
    }
    return call_start(out, &mode, question, models, policy, format, err);
}
