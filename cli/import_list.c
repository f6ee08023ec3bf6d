/* The list that `viv import` works from. */
#include "base/text.h"
#include "cli/import.h"

#include <fnmatch.h>
#include <stdlib.h>

static const struct table_column columns[IMPORT_COLUMNS] = {
    {"speaker", false}, {"voiceprint", false}, {"audio", true},
    {"text", false},    {"side", false},       {"consent", false},
    {"group", false},   {"transcript", false}, {"language", false},
};

/* Several long numbers round to one such id, whose voiceprint would then mix their voices. */
static bool check_id(const char *id, struct error *err)
{
    return fnmatch("[1-9]?([.,]+([0-9]))E++([0-9])", id, FNM_EXTMATCH) != 0 ||
           FAIL(
               err, ERROR_INVALID,
               "a spreadsheet has rounded the id %s: format that column as text, and fill it again",
               id);
}

bool import_read(struct import *import, const char *path, struct error *err)
{
    if (!table_read(&import->list, path, columns, COUNT(columns), err))
        return false;
    const size_t name =
        table_has(import->list, IMPORT_SPEAKER) ? IMPORT_SPEAKER : IMPORT_VOICEPRINT;
    if (!table_has(import->list, name))
        return FAIL(err, ERROR_INVALID, "%s has no column named speaker", path);
    if (table_rows(import->list) == 0)
        return FAIL(err, ERROR_INVALID, "%s lists no recordings", path);
    for (size_t row = 0; row < table_rows(import->list); row++)
        if (!check_id(table_cell(import->list, row, name), err) ||
            !import_side(&(enum side){0}, import, row, err))
            return FAIL_AT_ROW(import->list, row, err);
    return groups_by_column(&import->speakers, import->list, name, err);
}

void import_free(struct import *import)
{
    table_free(import->list);
    free(import->speakers.items);
    free(import->speakers.rows);
}

static const char *or_default(const char *cell, const struct import *import,
                              enum import_column column)
{
    return *cell || !import->defaults[column] ? cell : import->defaults[column];
}

const char *import_cell(const struct import *import, size_t row, enum import_column column)
{
    return or_default(table_cell(import->list, row, column), import, column);
}

const char *import_first_cell(const struct import *import, const struct group *speaker,
                              enum import_column column)
{
    const char *cell = "";
    for (size_t i = 0; !*cell && i < speaker->count; i++)
        cell = table_cell(import->list, speaker->rows[i], column);
    return or_default(cell, import, column);
}

/* Channels are never numbered here, since recorders count them from 0 or from 1. */
bool import_side(enum side *out, const struct import *import, size_t row, struct error *err)
{
    static const char *const names[][2] = {
        [SIDE_MONO] = {"", "mono"}, [SIDE_LEFT] = {"left", "l"}, [SIDE_RIGHT] = {"right", "r"}};
    const char *cell = import_cell(import, row, IMPORT_SIDE);
    for (*out = SIDE_MONO; *out <= SIDE_RIGHT; ++*out)
        if (text_alike(cell, names[*out][0]) || text_alike(cell, names[*out][1]))
            return true;
    return FAIL(err, ERROR_INVALID, "the side is left or right, not \"%.40s\"", cell);
}
