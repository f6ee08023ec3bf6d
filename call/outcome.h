/* How a call ended. */
#ifndef CALL_OUTCOME_H
#define CALL_OUTCOME_H

#include <stdbool.h>

/* Zero is inconclusive, so that an outcome nobody filled never accepts. */
enum verdict { VERDICT_INCONCLUSIVE, VERDICT_ACCEPT, VERDICT_REJECT };

enum reason {
    REASON_UNSURE,         /* inconclusive: the evidence is too close to the threshold */
    REASON_MATCH,          /* accept; for a take, it is fit to enrol */
    REASON_VOICE_MISMATCH, /* reject */
    REASON_WRONG_PHRASE,   /* reject */
    REASON_NO_INPUT,       /* this and the next seven are inconclusive */
    REASON_TOO_LONG,
    REASON_TOO_SHORT,
    REASON_TOO_QUIET,
    REASON_CLIPPED,
    REASON_TOO_NOISY,
    REASON_NOT_SPEECH,
    REASON_WRONG_CODEC,
    REASON_TAKE_DISAGREES,  /* reject: a take is unlike the others */
    REASON_TAKE_COPY,       /* reject: a take is a copy of another */
    REASON_REPLAY,          /* reject: a recording of a take or of an accepted call */
    REASON_WRONG_ANSWER,    /* reject: the answers, taken together, are not the speaker's */
    REASON_MORE_NEEDED,     /* inconclusive: the answer was heard, and another question follows */
    REASON_SPEAKER_CHANGED, /* reject: another voice took over a call that had been accepted */
    REASON_LOCKED,          /* reject: the speaker has no tries left, and nothing was judged */
    REASON_IDENTIFIED,      /* inconclusive: an identification found a member */
    REASON_NOBODY,          /* inconclusive: it found none */
    REASON_BUSY, /* inconclusive: the call was doubtful, and the second opinion had no room */
};

struct outcome {
    enum verdict verdict;
    enum reason reason;
    bool scored;        /* whether `score` and `evidence` hold anything */
    bool early;         /* decided before the utterance ended */
    bool consulted;     /* the pretrained network had a say */
    float score;        /* calibrated log-likelihood ratio */
    float evidence;     /* the same before calibration */
    float from_words;   /* the part of `score` that a transcript added */
    unsigned speech_ms; /* speech heard */
    unsigned audio_ms;  /* audio consumed up to the verdict */
    unsigned gaussians; /* Gaussians evaluated */
    unsigned bigrams;   /* of a transcript, that went into `score` */
    unsigned change_ms; /* where in the audio the other voice began, if the speaker changed */
    /* For the two take reasons, counted from 1: the take at fault, and the one that it copies. */
    unsigned take, other_take;
};

/* The calibrated evidence that a step hands to the next one of the same verification. Words
 * can be copied, so they only ever lower it. */
float outcome_carried(const struct outcome *outcome);

/* Lower case with underscores: "accept", "wrong_phrase". */
const char *verdict_name(enum verdict verdict);
const char *reason_name(enum reason reason);

#endif
