/* Writes the phone network's examples, for models/phone_network.py. Each frame is 43 int16s: its
 * bands less the call's mean, its state by forced alignment, and the phones before and after it in
 * its word. */
#ifndef CLI_TRAIN_LABELS_H
#define CLI_TRAIN_LABELS_H

#include "cli/cli.h"
#include "cli/train_corpus.h"

/* Aligns with the model set's phone network if it has one, and otherwise with its Gaussians. */
bool train_labels(const struct cli *cli, const struct train_corpus *corpus, const char *model_set,
                  const char *path, struct error *err);

#endif
