/* The input is a list: a table by itself, and then both lists of a corpus. */
#include "cli/corpus.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdio.h>
#include <utf8proc.h>

static const struct table_column columns[] = {{"audio", true}, {"text", false}, {"score", false}};

void fuzz_start(void)
{
    PLANT("voiceprint\taudio\ttext\tkind\na\t1.wav\tmy voice\ttarget\nb\t2.wav\t\tWrong text\n");
    PLANT("A title\n\nScore;Audio;Text\n0,5;\"a;b\";\"two\n\"\"lines\"\"\"\n;;\n");
    PLANT("\xef\xbb\xbfvoiceprint,audio,score\r\né,/x/1.wav,-1e3\r\n");
    PLANT("\xff\xfe"
          "a\0u\0d\0i\0o\0\r\0\n\0x\0");
    plant_words("voiceprint|transcript|kind|impostor|sep=;\n|\"\"|\r\n|\xc2\xa0|\xfe\xff|nan|\\");
}

/* All that can be read from the table, or nothing if it is refused. */
static struct buffer read_cells(struct bytes file)
{
    struct buffer cells = {0};
    struct table *table = NULL;
    struct error err = {0};
    if (!explained(table_read(&table, write_file("input", file), columns, COUNT(columns), &err),
                   &err))
        return cells;
    require(table_has(table, 0));
    for (size_t row = 0; row < table_rows(table); row++) {
        for (size_t column = 0; column < COUNT(columns); column++) {
            const char *cell = table_cell(table, row, column);
            require(utf8proc_decompose((const uint8_t *)cell, 0, NULL, 0, UTF8PROC_NULLTERM) >= 0);
            append(&cells, cell, strlen(cell) + 1);
        }
        char *path = NULL;
        double number;
        explained(table_path(&path, table, row, 0, &err), &err);
        require(!explained(table_number(&number, table, row, 2, &err), &err) || isfinite(number));
        free(path);
    }
    table_free(table);
    return cells;
}

/* As saved on Windows, a plain file must read the same. */
static void try_table(struct bytes file)
{
    struct buffer cells = read_cells(file), windows = {0};
    const bool archive = file.size >= 4 && !memcmp(file.data, "PK\3\4", 4);
    if (file.size && file.data[0] < 0x80 && !archive && !memchr(file.data, '\r', file.size)) {
        append_text(&windows, "\xef\xbb\xbf");
        for (size_t i = 0; i < file.size; i++) {
            append(&windows, "\r", file.data[i] == '\n');
            append(&windows, &file.data[i], 1);
        }
        struct buffer again = read_cells(bytes_of(&windows));
        require(same_bytes(bytes_of(&cells), bytes_of(&again)));
        buffer_release(&again);
    }
    buffer_release(&windows);
    buffer_release(&cells);
}

static void try_corpus(bool enrolled)
{
    struct corpus corpus;
    struct error err = {0};
    if (explained(corpus_read(&corpus, ".", enrolled, &err), &err)) {
        const size_t column = enrolled ? CORPUS_VOICEPRINT : CORPUS_AUDIO;
        for (size_t row = 0; row < corpus.trial_count; row++)
            require(!strcmp(corpus.voiceprints.items[corpus.labels[row].voiceprint].name,
                            table_cell(corpus.trials, row, column)));
    }
    corpus_free(&corpus);
}

void fuzz_one(struct bytes input)
{
    try_table(input);
    write_file("enroll.tsv", input);
    write_file("trials.tsv", input);
    try_corpus(input.size % 2);
}
