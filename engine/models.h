/* A model set: front end, phone HMMs and what scores with them. Immutable and shared by threads. */
#ifndef ENGINE_MODELS_H
#define ENGINE_MODELS_H

#include "base/error.h"

struct models;

/* `path` is a model set's folder, or the name of a shipped one. NULL means "default". */
bool models_load(struct models **out, const char *path, struct error *err);

/* Adds the ONNX network at `path`, which changes the set's id. Call it before sharing the set. */
bool models_add_pretrained(struct models *models, const char *path, struct error *err);

void models_free(struct models *models);

/* A digest of all that a voiceprint depends on. Voiceprints mean nothing under another. */
const char *models_id(const struct models *models);

/* Tells voice networks apart: a number of up to nine digits, and never 0. */
unsigned models_network(const struct models *models);

/* The folder that the set was loaded from. Its `calibration` file is the default calibration. */
const char *models_folder(const struct models *models);

#endif
