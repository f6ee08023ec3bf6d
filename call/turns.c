#include "call/turns.h"

#include "engine/model_set.h"

enum {
    STEPS = 16,         /* of the detector's integers, to a nat */
    LEAST_PIECES = 2,   /* tδ */
    MOST_LEARNT = 3000, /* frames; a longer call can't walk the present voice towards another */
};

static const float most = 4; /* nats that one piece can count for */

bool turn_hear(struct turn *out, const struct models *models, struct frames piece,
               struct error *err)
{
    out->frames = piece.count;
    if (!talk_embed(&out->sum, models->network, piece, err))
        return false;
    for (size_t i = 0; i < EMBEDDING; i++)
        out->sum.at[i] *= (float)piece.count;
    return true;
}

void turn_add(struct turn *into, const struct turn *from)
{
    for (size_t i = 0; i < EMBEDDING; i++)
        into->sum.at[i] += from->sum.at[i];
    into->frames += from->frames;
}

void turn_remove(struct turn *from, const struct turn *part)
{
    for (size_t i = 0; i < EMBEDDING; i++)
        from->sum.at[i] -= part->sum.at[i];
    from->frames -= part->frames;
}

bool turns_init(struct turns *out, const struct models *models, const struct policy *policy,
                struct wariness wariness, struct error *err)
{
    *out = (struct turns){
        .models = models, .calibration = policy->turn_calibration, .wariness = wariness};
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

bool turns_advance(struct turns *turns, const struct turn *piece, size_t at)
{
    if (!turns->present.frames) {
        turns->present = *piece;
        return false;
    }
    struct detector *detector = &turns->detector;
    const float ratio = turns->wariness.suspicion - continuity(turns, piece);
    const bool lasted =
        detector_step(detector, (int)(STEPS * fmaxf(-most, fminf(ratio, most))), LEAST_PIECES);
    if (detector->rise > 0) {
        turns->suspect_at = turns->suspect.frames ? turns->suspect_at : at;
        turn_add(&turns->suspect, piece);
    } else {
        turns->suspect = (struct turn){0};
        if (turns->present.frames < MOST_LEARNT)
            turn_add(&turns->present, piece);
    }
    return lasted && (float)detector->rise >= STEPS * turns->wariness.enough;
}

void turns_hand_over(struct turns *turns)
{
    turns->present = turns->suspect;
    turns->suspect = (struct turn){0};
    turns->enrolled = NULL;
    turns->detector = (struct detector){0};
}
