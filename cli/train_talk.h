/* Training what free speech needs, on simulated calls from every speaker with enough speech. */
#ifndef CLI_TRAIN_TALK_H
#define CLI_TRAIN_TALK_H

#include "cli/cli.h"
#include "cli/train_corpus.h"

bool train_ubm(const struct cli *cli, const struct train_corpus *corpus, const char *path,
               struct error *err);

/* For the network of a model set. */
bool train_cohort(const struct cli *cli, const struct train_corpus *corpus, const char *set,
                  const char *path, struct error *err);

#endif
