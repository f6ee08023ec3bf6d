/* Running a corpus: its voiceprints are enrolled, then each trial is a call of its own. */
#ifndef CLI_TRIALS_H
#define CLI_TRIALS_H

#include "call/enrolment.h"
#include "call/policy.h"
#include "cli/corpus.h"
#include "cli/line.h"
#include "cli/mode.h"
#include "proto/viv/v1/viv.pb-c.h"

/* As typed, with NULL or zero for the default. */
struct trial_options {
    const char *mode, *decoder, *scorer, *models, *calibration, *false_accept, *dictionary, *fusion;
    const char *embedding_model;
    const char *side, *codec, *loss;
    double bitrate;
    unsigned seed;
    bool no_early, no_words, code_takes, network_alone;
};

/* Writes the options as flags, and then the flag that ends a list. */
enum { TRIAL_FLAG_COUNT = 18 + 1 };
void trial_flags(struct flag flags[TRIAL_FLAG_COUNT], struct trial_options *options);

struct models;

/* Stands in for the call of one trial, on any of the run's threads. */
typedef bool trial_probe(void *context, size_t row, const struct models *models,
                         struct bytes voiceprint, const struct payloads *payloads,
                         struct error *err);

/* Stands in for all the trials, in a load tenant where the corpus is enrolled. */
typedef bool trial_load(void *context, const Viv__V1__Token *tenant, struct error *err);

struct trials {
    const struct cli *cli;
    const struct trial_options *options;
    enum mode mode;
    enum scorer scorer;
    struct line take_line, trial_line;
    struct corpus corpus;
    struct outcome *outcomes; /* one for each trial, in the list's order */
    int64_t *cpu_ns;    /* may be set for trials_run_here(), to time each target trial in full */
    trial_probe *probe; /* may be set for trials_run_here() */
    trial_load *load;   /* may be set for trials_run_in_daemon() */
    void *context;
};

/* Checks the options and reads the lists. Release `out` with trials_free(), also after a failure.
 */
bool trials_prepare(struct trials *out, struct cli *cli, const struct trial_options *options,
                    const char *folder, struct error *err);
void trials_free(struct trials *trials);

/* Fills `outcomes`: through the daemon if the command line names one, else in this process. */
bool trials_run(struct trials *trials, struct error *err);

/* The rest is for the two ways to run. */
bool trials_run_here(struct trials *trials, struct error *err);
bool trials_run_in_daemon(struct trials *trials, struct error *err);

/* A voiceprint's name in the daemon: by number, since a corpus's need not be valid as ids. */
enum { SPEAKER_SIZE = 32 };
char *trials_speaker_id(char id[SPEAKER_SIZE], size_t voiceprint);

/* The audio of a row of the corpus's `takes` or `trials`. Free `out` also after a failure. */
bool trials_send_take(struct payloads *out, const struct trials *trials, size_t row,
                      struct error *err);
bool trials_send_trial(struct payloads *out, const struct trials *trials, size_t row,
                       struct error *err);

bool trials_use_words(const struct trials *trials);
/* The transcript of a row of either list, or "" if the run uses none. The caller frees it. */
bool trials_transcript(char **out, const struct trials *trials, const struct table *list,
                       size_t row, struct error *err);

/* The row of `takes` that gives a voiceprint's phrase: the first with a text, or else the first. */
size_t trials_phrase_row(const struct trials *trials, const struct group *voiceprint);

/* How many of the corpus's voiceprints are to be enrolled: all, or none for answers. */
size_t trials_enrolments(const struct trials *trials);

#endif
