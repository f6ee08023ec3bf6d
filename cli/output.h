/* What `viv` prints and the files that it writes. Main thread only. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

/* Prints one line of JSON, and releases `value`. NULL, as from a failed json_pack(), is an error.
 */
bool output_json(json_t *value, struct error *err);

/* The same for an object of plain values, but as "name  value" lines unless `json` is set. */
bool output_fields(json_t *object, bool json, struct error *err);

/* A JSON string from any bytes, such as a path: what isn't UTF-8 becomes "?". */
json_t *output_string(const char *text);

/* Writes text from elsewhere with its control characters as "?", so that it stays on its line. */
void output_plain(FILE *stream, const char *text);

/* Whether a spreadsheet might take the text for a formula, unless an apostrophe goes before it. */
bool output_is_formula(const char *text);

/* Writes text from elsewhere as a CSV cell that stays text. */
void output_cell(FILE *stream, const char *text);

/* A file that replaces its namesake only once it is whole. Open it before the long work, so that
 * a bad path fails at once. Devices and pipes are written directly. */
struct output_file {
    FILE *stream; /* NULL if there is no path */
    const char *path;
    char *draft;
};

/* A NULL `path` gives a file on which the other two calls do nothing. */
bool output_open(struct output_file *out, const char *path, struct error *err);
bool output_commit(struct output_file *file, struct error *err);
/* Drops what was not committed. Call it in any case. */
void output_close(struct output_file *file);

#endif
