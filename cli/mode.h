/* The --mode option: what a caller says. */
#ifndef CLI_MODE_H
#define CLI_MODE_H

#include "cli/cli.h"

enum mode { MODE_PHRASE, MODE_DIGITS, MODE_ANSWER, MODE_FREE };

const char *mode_name(enum mode mode);

/* Leaves `out` as it is if `text` is NULL. */
bool mode_choose(enum mode *out, struct cli *cli, const char *text, struct error *err);

#endif
