#include "call/turns.h"

#include "engine/model_set.h"

enum {
    STEPS = 16,         /* of the detector's integers, to a nat */
    LEAST_PIECES = 2,   /* tδ */
    MOST_LEARNT = 3000, /* frames; a longer call can't walk the present voice towards another */
};

/* In nats: what one piece can count for, and the rise that makes a change. */
static const float most = 4, enough = 6;

void turn_add(struct turn *into, const struct turn *from)
{
    for (size_t i = 0; i < EMBEDDING; i++)
        into->sum.at[i] += from->sum.at[i];
    into->frames += from->frames;
}

bool turns_init(struct turns *out, const struct models *models, const struct policy *policy,
                struct error *err)
{
    *out = (struct turns){.models = models, .calibration = policy->turn_calibration};
    return talk_supported(models, err) &&
           (out->calibration.scale > 0 ||
            FAIL(err, ERROR_PRECONDITION, "the model set has no calibration-free-network"));
}

static struct placed_embedding place(const struct turns *turns, struct embedding sum)
{
    struct placed_embedding placed;
    embedding_normalise(&sum);
    cohort_place(&placed, turns->models->cohort, &sum);
    return placed;
}

static float score(const struct turns *turns, const struct placed_embedding *a,
                   const struct placed_embedding *b)
{
    return (float)calibration_score(&turns->calibration, cohort_compare(a, b));
}

float turns_compare(const struct turns *turns, const struct turn *a, const struct turn *b)
{
    const struct placed_embedding first = place(turns, a->sum), second = place(turns, b->sum);
    return score(turns, &first, &second);
}

/* The log-likelihood ratio that a piece is still the present speaker. */
static float continuity(const struct turns *turns, const struct turn *piece)
{
    const struct placed_embedding heard = place(turns, piece->sum);
    const struct placed_embedding present = place(turns, turns->present.sum);
    const float in_call = score(turns, &present, &heard);
    return turns->enrolled ? (in_call + score(turns, turns->enrolled, &heard)) / 2 : in_call;
}

bool turns_hear(bool *changed, struct turns *turns, struct frames piece, size_t at,
                struct error *err)
{
    struct turn heard = {.frames = piece.count};
    *changed = false;
    if (!talk_embed(&heard.sum, turns->models->network, piece, err))
        return false;
    for (size_t i = 0; i < EMBEDDING; i++)
        heard.sum.at[i] *= (float)piece.count;
    if (!turns->present.frames) {
        turns->present = heard;
        return true;
    }
    const float ratio = fmaxf(-most, fminf(-continuity(turns, &heard), most));
    struct detector *detector = &turns->detector;
    *changed = detector_step(detector, (int)(ratio * STEPS), LEAST_PIECES) &&
               (float)detector->rise >= enough * STEPS;
    if (detector->rise > 0) {
        turns->suspect_at = turns->suspect.frames ? turns->suspect_at : at;
        turn_add(&turns->suspect, &heard);
    } else {
        turns->suspect = (struct turn){0};
        if (turns->present.frames < MOST_LEARNT)
            turn_add(&turns->present, &heard);
    }
    return true;
}

void turns_hand_over(struct turns *turns)
{
    turns->present = turns->suspect;
    turns->suspect = (struct turn){0};
    turns->enrolled = NULL;
    turns->detector = (struct detector){0};
}
