/* A phone set as a file. */
#ifndef ENGINE_PHONE_FILE_H
#define ENGINE_PHONE_FILE_H

#include "engine/phones.h"

#include <stdio.h>

void phone_set_write(const struct phone_set *set, FILE *stream);

/* The caller frees `*out`, also after a failure. */
bool phone_set_read(struct phone_set **out, struct bytes file, struct error *err);

#endif
