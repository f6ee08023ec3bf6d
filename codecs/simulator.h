/* A simulated telephone line, for training: room, handset, band limit, noise, level and codec, all
 * drawn from a seed. Any thread may call. */
#ifndef CODECS_SIMULATOR_H
#define CODECS_SIMULATOR_H

#include "base/bytes.h"
#include "base/error.h"

struct simulated_line {
    uint64_t seed;
    double speed;              /* above 1 the voice is faster and higher, as if another speaker's */
    struct samples background; /* other talkers or sounds, of which some lines carry a little */
};

/* Sends `speech` down the line, with a short pause each side. */
bool simulator_send(struct samples *out, const struct simulated_line *line, struct samples speech,
                    struct error *err);

#endif
