/* Trains the phone HMMs on every core. */
#ifndef CLI_TRAIN_PHONES_H
#define CLI_TRAIN_PHONES_H

#include "cli/cli.h"
#include "cli/train_corpus.h"

bool train_phones(const struct cli *cli, const struct train_corpus *corpus, enum cepstra_kind kind,
                  const char *path, struct error *err);

#endif
