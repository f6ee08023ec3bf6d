/* Audio files to 8 kHz samples. Any thread may call. */
#ifndef CODECS_FILE_H
#define CODECS_FILE_H

#include "base/bytes.h"
#include "base/error.h"

/* Which channel holds the caller. A stereo file needs a side. */
enum side { SIDE_MONO, SIDE_LEFT, SIDE_RIGHT };

/* Reads up to an hour of what libsndfile reads, and headerless switch files by their extension.
 * An error names the path. */
bool audio_file_read(struct samples *out, const char *path, enum side side, struct error *err);

#endif
