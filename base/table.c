#include "base/table.h"

#include "base/text.h"

#include <csv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TITLE_LINES = 20 };

struct row {
    uint32_t line;
    uint32_t cells[TABLE_MAX_COLUMNS]; /* offsets into `strings`, whose first string is "" */
};

struct table {
    char *path, *strings;
    struct row *rows;
    size_t row_count;
    size_t place[TABLE_MAX_COLUMNS]; /* where each column is in the file, from 1; 0 if absent */
};

/* One pass of libcsv over the text, with one separator. */
struct pass {
    struct table *table;
    const struct table_column *columns;
    size_t column_count, capacity, strings_size;
    char separator;
    size_t width;        /* of the header; 0 until it is found */
    size_t place;        /* of the last cell read */
    uint32_t line;       /* that is being read */
    struct row row;      /* that is being read */
    bool filled, failed; /* the row has a cell that isn't empty; `err` is set */
    bool ended;          /* past the last line, where only a quote can hold a cell open */
    size_t most_found;   /* columns that the row most like a header had */
    const char *missing; /* the first required column that it lacked */
    struct error *err;
};

static void refuse(struct pass *pass, const char *cause, const char *text)
{
    pass->failed = true;
    error_set(pass->err, ERROR_INVALID, "%s, line %u: %s \"%.*s\"", pass->table->path, pass->line,
              cause, (int)strcspn(text, "\t\n"), text);
}

static void read_heading(struct pass *pass, const char *text)
{
    for (size_t i = 0; i < pass->column_count; i++) {
        if (strcasecmp(text, pass->columns[i].name) != 0)
            continue;
        if (pass->table->place[i])
            refuse(pass, "two columns are named", text);
        pass->table->place[i] = pass->place;
    }
}

static void read_value(struct pass *pass, const char *text)
{
    if (pass->place > pass->width)
        refuse(pass, "no column heading stands above", text);
    /* An unclosed quote would otherwise swallow the cells after it. */
    else if (pass->ended || (strchr(text, pass->separator) && strpbrk(text, "\t\n")))
        refuse(pass, "a quote is not closed, or holds a tab, in the cell that starts", text);
    pass->filled = true;
    for (size_t i = 0; i < pass->column_count; i++) {
        if (pass->table->place[i] == pass->place) {
            pass->row.cells[i] = (uint32_t)pass->strings_size;
            const size_t size = strlen(text) + 1;
            memcpy(pass->table->strings + pass->strings_size, text, size);
            pass->strings_size += size;
        }
    }
}

static void on_cell(void *cell, size_t size, void *context)
{
    struct pass *pass = context;
    pass->place++;
    if (!size || pass->failed)
        return;
    uint32_t breaks = 0;
    for (const char *at = cell; *at; at++)
        breaks += *at == '\n';
    const char *text = text_trim(cell);
    if (*text)
        (pass->width ? read_value : read_heading)(pass, text);
    pass->line += breaks;
}

static void judge_header(struct pass *pass)
{
    const char *missing = NULL;
    size_t found = 0;
    for (size_t i = 0; i < pass->column_count; i++) {
        found += pass->table->place[i] != 0;
        if (!missing && pass->columns[i].required && !pass->table->place[i])
            missing = pass->columns[i].name;
    }
    if (found && !missing) {
        pass->width = pass->place;
        return;
    }
    if (found > pass->most_found || !pass->missing) {
        pass->most_found = found;
        pass->missing = missing;
    }
    memset(pass->table->place, 0, sizeof pass->table->place);
}

static bool keep_row(struct pass *pass)
{
    struct table *table = pass->table;
    if (table->row_count == pass->capacity) {
        pass->capacity = 2 * pass->capacity + 64;
        struct row *grown = reallocarray(table->rows, pass->capacity, sizeof *grown);
        if (!grown)
            return FAIL_MEMORY(pass->err);
        table->rows = grown;
    }
    table->rows[table->row_count++] = pass->row;
    return true;
}

static void on_row(int terminator, void *context)
{
    (void)terminator;
    struct pass *pass = context;
    if (!pass->width)
        judge_header(pass);
    else if (pass->filled && !pass->failed)
        pass->failed = !keep_row(pass);
    pass->row = (struct row){.line = ++pass->line};
    pass->place = 0;
    pass->filled = false;
}

static int is_space(unsigned char c)
{
    return c == ' ';
}

static void feed(struct pass *pass, struct csv_parser *parser, const char *text, size_t size)
{
    if (csv_parse(parser, text, size, on_cell, on_row, pass) != size)
        pass->failed = !FAIL_MEMORY(pass->err);
}

/* Succeeds with `pass->width` zero if this separator shows no header. */
static bool run_pass(struct pass *pass, const char *text)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)pass->separator);
    csv_set_space_func(&parser, is_space);
    pass->line = 1;
    pass->ended = false;
    while (*text && !pass->failed && (pass->width || pass->line <= MAX_TITLE_LINES)) {
        size_t size = strcspn(text, "\n");
        size += text[size] == '\n';
        feed(pass, &parser, text, size);
        text += size;
    }
    feed(pass, &parser, "\n", 1);
    pass->ended = true;
    csv_fini(&parser, on_cell, on_row, pass);
    csv_free(&parser);
    return !pass->failed;
}

static bool parse(struct pass *pass, const char *text)
{
    pass->table->strings = calloc(strlen(text) + 2, 1);
    if (!pass->table->strings)
        return FAIL_MEMORY(pass->err);
    pass->strings_size = 1;
    for (const char *separator = "\t,;"; *separator; separator++) {
        pass->separator = *separator;
        if (!run_pass(pass, text))
            return false;
        if (pass->width)
            return true;
    }
    return FAIL(pass->err, ERROR_INVALID,
                "%s: no header row with a \"%s\" column; part cells with tabs or commas",
                pass->table->path, pass->missing ? pass->missing : pass->columns[0].name);
}

bool table_read(struct table **out, const char *path, const struct table_column *columns,
                size_t column_count, struct error *err)
{
    if (!column_count || column_count > TABLE_MAX_COLUMNS)
        return FAIL(err, ERROR_INTERNAL, "a table has 1 to %d columns", TABLE_MAX_COLUMNS);
    struct table *table = calloc(1, sizeof *table);
    if (!table)
        return FAIL_MEMORY(err);
    struct pass pass = {
        .table = table, .columns = columns, .column_count = column_count, .err = err};
    char *text = NULL;
    table->path = strdup(path);
    const bool ok = (table->path || FAIL_MEMORY(err)) &&
                    text_read(&text, path, TABLE_MAX_BYTES, err) && parse(&pass, text);
    free(text);
    if (ok)
        *out = table;
    else
        table_free(table);
    return ok;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    free(table->path);
    free(table->strings);
    free(table->rows);
    free(table);
}

size_t table_rows(const struct table *table)
{
    return table->row_count;
}

bool table_has(const struct table *table, size_t column)
{
    return table->place[column] != 0;
}

const char *table_cell(const struct table *table, size_t row, size_t column)
{
    return table->strings + table->rows[row].cells[column];
}

bool table_path(char **out, const struct table *table, size_t row, size_t column, struct error *err)
{
    const char *cell = table_cell(table, row, column), *slash = strrchr(table->path, '/');
    if (!*cell) {
        error_set(err, ERROR_INVALID, "a file name is missing");
        return FAIL_AT_ROW(table, row, err);
    }
    const int folder = slash && *cell != '/' ? (int)(slash - table->path) + 1 : 0;
    char *path = NULL;
    if (asprintf(&path, "%.*s%s", folder, table->path, cell) < 0)
        return FAIL_MEMORY(err);
    for (char *at = path + folder; (at = strchr(at, '\\'));) /* as written on Windows */
        *at = '/';
    *out = path;
    return true;
}

bool table_number(double *out, const struct table *table, size_t row, size_t column,
                  struct error *err)
{
    return text_number(out, table_cell(table, row, column), err) || FAIL_AT_ROW(table, row, err);
}

void table_blame(const struct table *table, size_t row, struct error *err)
{
    error_prefix(err, "%s, line %u", table->path, table->rows[row].line);
}
