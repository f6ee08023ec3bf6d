/* One enrolment take: is it good sound, is it speech, and are they the right words? */
#include "call/mode.h"
#include "call/quality.h"
#include "engine/model_set.h"
#include "engine/spelling.h"

#include <stdlib.h>
#include <string.h>

struct take {
    const struct phone_set *set;
    char phones[];
};

static bool judge(struct outcome *out, void *state, struct utterance utterance, struct error *err)
{
    const struct take *take = state;
    out->speech_ms = (unsigned)utterance.levels.loud * FRAME_MS;
    if (quality_fault(&out->reason, utterance, QUALITY_GOOD, 0, take->set))
        return true;
    bool fits = true;
    if (*take->phones && !spelling_fits(&fits, take->set, take->phones, utterance, err))
        return false;
    out->verdict = fits ? VERDICT_ACCEPT : VERDICT_REJECT;
    out->reason = fits ? REASON_MATCH : REASON_WRONG_PHRASE;
    return true;
}

bool call_take(struct call **out, const struct models *models, const struct policy *policy,
               struct audio_format format, const char *phones, struct error *err)
{
    static const struct call_mode mode = {.judge = judge, .release = free, .records = true};
    const size_t size = strlen(phones) + 1;
    struct take *take = malloc(sizeof *take + size);
    *out = NULL;
    if (!take)
        return FAIL_MEMORY(err);
    take->set = models->phones;
    memcpy(take->phones, phones, size);
    return call_start(out, &mode, take, models, policy, format, err);
}
