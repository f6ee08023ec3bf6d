#include "cli/corpus.h"

#include "base/bytes.h"
#include "base/text.h"
#include "cli/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const kind_names[KIND_COUNT] = {
    "", "target", "impostor", "wrong-text", "near-miss", "replay", "borrowed-words", "nonspeech",
};

const char *kind_name(enum kind kind)
{
    return kind_names[kind];
}

enum kind kind_parse(const char *text)
{
    for (enum kind kind = KIND_TARGET; kind < KIND_COUNT; kind++)
        if (text_alike(text, kind_names[kind]))
            return kind;
    return text_alike(text, "imposter") ? KIND_IMPOSTOR : KIND_UNLABELLED;
}

void kind_warn_of_unknown(const struct table *list, size_t column)
{
    struct error warning = {0};
    size_t count = 0;
    for (size_t row = 0; row < table_rows(list); row++) {
        const char *kind = table_cell(list, row, column);
        if (*kind && kind_parse(kind) == KIND_UNLABELLED && !count++) {
            error_set(&warning, ERROR_INVALID, "unknown kind \"%s\"", kind);
            table_blame(list, row, &warning);
        }
    }
    if (count) {
        fputs("viv: ", stderr);
        output_plain(stderr, warning.message);
        fprintf(stderr, "; such trials count as unlabelled (%zu in all)\n", count);
    }
}

struct sort_key {
    const struct table *table;
    size_t column;
};

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct sort_key *key = context;
    const size_t x = *(const size_t *)a, y = *(const size_t *)b;
    const int order =
        strcmp(table_cell(key->table, x, key->column), table_cell(key->table, y, key->column));
    return order ? order : (x > y) - (x < y);
}

bool groups_by_column(struct groups *out, const struct table *table, size_t column,
                      struct error *err)
{
    const size_t count = table_rows(table);
    out->rows = calloc(count + 1, sizeof *out->rows);
    out->items = calloc(count + 1, sizeof *out->items);
    if (!out->rows || !out->items)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < count; i++)
        out->rows[i] = i;
    qsort_r(out->rows, count, sizeof *out->rows, compare_rows, &(struct sort_key){table, column});
    const char *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = table_cell(table, out->rows[i], column);
        if (!last || strcmp(name, last) != 0)
            out->items[out->count++] = (struct group){name, &out->rows[i], 0};
        out->items[out->count - 1].count++;
        last = name;
    }
    return true;
}

static bool read_list(struct table **out, const char *folder, const char *name, bool enrolled,
                      struct error *err)
{
    const struct table_column columns[] = {
        [CORPUS_VOICEPRINT] = {"voiceprint", enrolled},
        [CORPUS_AUDIO] = {"audio", true},
        [CORPUS_TEXT] = {"text", false},
        [CORPUS_TRANSCRIPT] = {"transcript", false},
        [CORPUS_KIND] = {"kind", false},
    };
    char *path = NULL;
    if (asprintf(&path, "%s/%s", folder, name) < 0)
        return FAIL_MEMORY(err);
    bool ok = table_read(out, path, columns, COUNT(columns), err);
    free(path);
    for (size_t row = 0; ok && enrolled && row < table_rows(*out); row++) {
        if (!*table_cell(*out, row, CORPUS_VOICEPRINT)) {
            error_set(err, ERROR_INVALID, "the voiceprint is not named");
            ok = FAIL_AT_ROW(*out, row, err);
        }
    }
    return ok;
}

static int compare_name(const void *name, const void *group)
{
    return strcmp(name, ((const struct group *)group)->name);
}

const struct group *groups_find(const struct groups *groups, const char *name)
{
    return bsearch(name, groups->items, groups->count, sizeof *groups->items, compare_name);
}

static bool label_trials(struct corpus *corpus, const char *folder, struct error *err)
{
    corpus->trial_count = table_rows(corpus->trials);
    if (!corpus->trial_count)
        return FAIL(err, ERROR_INVALID, "%s/trials.tsv lists no trials", folder);
    corpus->labels = calloc(corpus->trial_count, sizeof *corpus->labels);
    if (!corpus->labels)
        return FAIL_MEMORY(err);
    const struct groups *voiceprints = &corpus->voiceprints;
    for (size_t row = 0; row < corpus->trial_count; row++) {
        const char *name =
            table_cell(corpus->trials, row, corpus->takes ? CORPUS_VOICEPRINT : CORPUS_AUDIO);
        const char *kind = table_cell(corpus->trials, row, CORPUS_KIND);
        const struct group *found = groups_find(voiceprints, name);
        if (!found) {
            error_set(err, ERROR_INVALID, "voiceprint \"%s\" is not in enroll.tsv", name);
            return FAIL_AT_ROW(corpus->trials, row, err);
        }
        corpus->labels[row] =
            (struct trial){(size_t)(found - voiceprints->items), kind_parse(kind)};
    }
    kind_warn_of_unknown(corpus->trials, CORPUS_KIND);
    return true;
}

bool corpus_read(struct corpus *out, const char *folder, bool enrolled, struct error *err)
{
    *out = (struct corpus){0};
    return (!enrolled || read_list(&out->takes, folder, "enroll.tsv", true, err)) &&
           read_list(&out->trials, folder, "trials.tsv", enrolled, err) &&
           (enrolled ? groups_by_column(&out->voiceprints, out->takes, CORPUS_VOICEPRINT, err)
                     : groups_by_column(&out->voiceprints, out->trials, CORPUS_AUDIO, err)) &&
           groups_by_column(&out->recordings, out->trials, CORPUS_AUDIO, err) &&
           label_trials(out, folder, err);
}

void corpus_free(struct corpus *corpus)
{
    table_free(corpus->takes);
    table_free(corpus->trials);
    free(corpus->voiceprints.items);
    free(corpus->voiceprints.rows);
    free(corpus->recordings.items);
    free(corpus->recordings.rows);
    free(corpus->labels);
}
