/* The --pronounce options of a command. */
#ifndef CLI_PHRASE_H
#define CLI_PHRASE_H

#include "cli/cli.h"
#include "engine/lexicon.h"

struct pronunciations {
    struct repeated given;
    struct pronunciation items[FLAG_MAX_REPEATS];
};

struct flag pronunciations_flag(struct pronunciations *own);

/* Fills `items` from `given`, cutting each argument in place. */
bool pronunciations_split(struct pronunciations *own, struct cli *cli, struct error *err);

#endif
