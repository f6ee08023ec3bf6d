/* Lists with named columns, as people and spreadsheets save them: tabs, commas or semicolons,
 * quoted cells, UTF-8 or Excel's UTF-16, any line end, blank rows, a title above the header, and
 * column names in any case and order. A table is immutable once read: any thread may call. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/error.h"

#include <stddef.h>

enum { TABLE_MAX_COLUMNS = 16, TABLE_MAX_BYTES = 1 << 30 };

struct table_column {
    const char *name;
    bool required; /* in the header; its cells may still be empty */
};

struct table;

/* Keeps only `columns`, which the other functions know by their index in this array. */
bool table_read(struct table **out, const char *path, const struct table_column *columns,
                size_t column_count, struct error *err);
void table_free(struct table *table);

size_t table_rows(const struct table *table);
bool table_has(const struct table *table, size_t column);

/* Trimmed UTF-8 that belongs to the table. "" for an empty cell or an absent column. */
const char *table_cell(const struct table *table, size_t row, size_t column);

/* The cell as a path from the table's own folder. The caller frees it. */
bool table_path(char **out, const struct table *table, size_t row, size_t column,
                struct error *err);

/* The cell as a finite number, with a decimal point or comma. */
bool table_number(double *out, const struct table *table, size_t row, size_t column,
                  struct error *err);

/* Puts "FILE, line N: " before the message. */
void table_blame(const struct table *table, size_t row, struct error *err);
#define FAIL_AT_ROW(table, row, err) (table_blame(table, row, err), false)

#endif
