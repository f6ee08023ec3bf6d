/* The examples that models/network.py learns from, made by the engine's own front end,
 * and those of models/resemblyzer/adapt.py, made by the pretrained network's. */
#ifndef CLI_TRAIN_EXPORT_H
#define CLI_TRAIN_EXPORT_H

#include "cli/cli.h"
#include "cli/train_corpus.h"

enum export_kind { EXPORT_BANDS, EXPORT_MEL_POWER };

/* Writes records of a voice's number and a frame count, as uint32, and then each frame's bands, or
 * its struct mel_power. */
bool train_export(const struct cli *cli, const struct train_corpus *corpus, enum export_kind kind,
                  const char *path, struct error *err);

#endif
