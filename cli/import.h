/* The parts of `viv import`: its list, and the enrolment of one speaker from it. */
#ifndef CLI_IMPORT_H
#define CLI_IMPORT_H

#include "base/buffer.h"
#include "cli/client.h"
#include "cli/corpus.h"
#include "cli/line.h"
#include "cli/mode.h"

enum import_column {
    IMPORT_SPEAKER,
    IMPORT_VOICEPRINT, /* a corpus's name for the speaker */
    IMPORT_AUDIO,
    IMPORT_TEXT,
    IMPORT_SIDE,
    IMPORT_CONSENT,
    IMPORT_GROUP,
    IMPORT_TRANSCRIPT,
    IMPORT_LANGUAGE,
    IMPORT_COLUMNS,
};

/* Immutable once read, and shared by threads. */
struct import {
    struct table *list;
    struct groups speakers;
    enum mode mode;
    bool replace;
    const char *defaults[IMPORT_COLUMNS]; /* for empty cells; may be NULL */
};

/* Fills the first two members. Release them with import_free(), also after a failure. */
bool import_read(struct import *import, const char *path, struct error *err);
void import_free(struct import *import);

/* A cell, or its default, or "". */
const char *import_cell(const struct import *import, size_t row, enum import_column column);

/* The first that a speaker's rows give, or the default, or "". */
const char *import_first_cell(const struct import *import, const struct group *speaker,
                              enum import_column column);

/* The channel that a row names. */
bool import_side(enum side *out, const struct import *import, size_t row, struct error *err);

/* Why a recording was left out, or its speaker refused. */
struct import_problem {
    size_t row; /* SIZE_MAX if no one recording is at fault */
    const char *reason;
    char detail[sizeof((struct error *)0)->message];
};

struct import_result {
    enum { IMPORT_NOT_TRIED, IMPORT_ENROLLED, IMPORT_PRESENT, IMPORT_REFUSED } fate;
    struct buffer problems; /* of struct import_problem */
};

/* Enrols a speaker unless they are already and `replace` is unset, and puts them in their groups.
 * A refusal is a result. An error is what would fail for the next speaker too. */
bool import_speaker(struct import_result *out, const struct import *import,
                    const struct group *speaker, bool replace, struct client *client,
                    struct error *err);

#endif
