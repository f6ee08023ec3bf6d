/* Finds where another voice takes over, with the sequential detector of engine/detector.h. Its two
 * states are the present speaker and a stranger, and its frames are pieces of speech about two
 * seconds long. A plain value: one thread at a time may use it. */
#ifndef CALL_TURNS_H
#define CALL_TURNS_H

#include "call/policy.h"
#include "engine/detector.h"
#include "engine/talk.h"

enum { TURN_PIECE_FRAMES = 200 };

/* Speech of one voice, as the network hears it. Zero is none. */
struct turn {
    struct embedding sum; /* as in struct talk */
    size_t frames;
};

/* From frames that are all speech. */
bool turn_hear(struct turn *out, const struct models *models, struct frames piece,
               struct error *err);
void turn_add(struct turn *into, const struct turn *from);
void turn_remove(struct turn *from, const struct turn *part);

/* In nats. */
struct wariness {
    float suspicion; /* that every piece must overcome */
    float enough;    /* the rise that makes a change */
};

struct turns {
    const struct models *models;
    struct calibration calibration;
    struct wariness wariness;
    struct turn present;
    const struct placed_embedding *enrolled; /* also the present speaker, if not NULL */
    struct detector detector;
    struct turn suspect; /* the pieces after ℓ */
    size_t suspect_at;   /* where the first of them began */
};

/* Starts with nobody speaking. */
bool turns_init(struct turns *out, const struct models *models, const struct policy *policy,
                struct wariness wariness, struct error *err);

/* Examines a piece that began at `at`. If it returns true, `suspect` is a new speaker. */
bool turns_advance(struct turns *turns, const struct turn *piece, size_t at);

/* Makes the suspect the present speaker. */
void turns_hand_over(struct turns *turns);

/* The log-likelihood ratio that the two are one voice. */
float turns_compare(const struct turns *turns, const struct turn *a, const struct turn *b);

#endif
