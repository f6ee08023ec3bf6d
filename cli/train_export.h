/* The examples that models/network.py learns from, made by the engine's own front end. */
#ifndef CLI_TRAIN_EXPORT_H
#define CLI_TRAIN_EXPORT_H

#include "cli/cli.h"
#include "cli/train_corpus.h"

/* Writes records of a voice's number and a frame count, as uint32, and then each frame's bands. */
bool train_export(const struct cli *cli, const struct train_corpus *corpus, const char *path,
                  struct error *err);

#endif
