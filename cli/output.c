#include "cli/output.h"

#include "base/bytes.h"
#include "base/text.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>

bool output_json(json_t *value, struct error *err)
{
    if (!value)
        return FAIL_MEMORY(err);
    json_dumpf(value, stdout, JSON_REAL_PRECISION(7));
    putchar('\n');
    json_decref(value);
    return true;
}

bool output_fields(json_t *object, bool json, struct error *err)
{
    if (json || !object)
        return output_json(object, err);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        printf("%-19s", json_object_iter_key(at));
        if (json_is_string(value))
            output_plain(stdout, json_string_value(value));
        else if (!json_is_null(value))
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
        putchar('\n');
    }
    json_decref(object);
    return true;
}

json_t *output_string(const char *text)
{
    char *copy = strdup(text);
    for (char *at = copy; at && *at;) {
        utf8proc_int32_t point = 0;
        const utf8proc_ssize_t size = utf8proc_iterate((uint8_t *)at, (long)strnlen(at, 4), &point);
        if (size > 0)
            at += size;
        else
            *at++ = '?';
    }
    json_t *string = json_string(copy);
    free(copy);
    return string;
}

void output_plain(FILE *stream, const char *text)
{
    for (; *text; text++)
        fputc((unsigned char)*text < ' ' || *text == '\x7f' ? '?' : *text, stream);
}

bool output_is_formula(const char *text)
{
    text += strspn(text, " \t\r\n");
    return *text && strchr("=+-@\"", *text);
}

void output_cell(FILE *stream, const char *text)
{
    fputs(output_is_formula(text) ? "\"'" : "\"", stream);
    for (; *text; text++) {
        /* Where semicolons part the columns, a cell starts after one. */
        if (*text == '"' || (*text == ';' && output_is_formula(text + 1)))
            fputs(*text == '"' ? "\"\"" : ";'", stream);
        else
            output_plain(stream, (const char[]){*text, '\0'});
    }
    fputc('"', stream);
}

/* The drafts that an interrupt has to remove. */
static const char *_Atomic drafts[8];

static void remove_drafts(int number)
{
    for (size_t i = 0; i < COUNT(drafts); i++)
        if (drafts[i])
            unlink(drafts[i]);
    raise(number);
}

static void replace_draft(const char *old, const char *new)
{
    for (size_t i = 0; i < COUNT(drafts); i++) {
        if (drafts[i] == old) {
            drafts[i] = new;
            return;
        }
    }
}

static void watch_draft(const char *draft)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = remove_drafts, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT(signals); i++) {
        struct sigaction present;
        if (!sigaction(signals[i], NULL, &present) && present.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    }
    replace_draft(NULL, draft);
}

static void forget_draft(struct output_file *file)
{
    replace_draft(file->draft, NULL);
    free(file->draft);
    file->draft = NULL;
}

bool output_open(struct output_file *out, const char *path, struct error *err)
{
    *out = (struct output_file){.path = path};
    if (!path)
        return true;
    struct stat status;
    char *draft = NULL;
    if ((lstat(path, &status) || S_ISREG(status.st_mode)) &&
        asprintf(&draft, "%s.%d.part", path, getpid()) < 0)
        return FAIL_MEMORY(err);
    out->draft = draft;
    watch_draft(draft);
    out->stream = fopen(draft ? draft : path, "we");
    return out->stream || FAIL_ERRNO(err, path);
}

bool output_commit(struct output_file *file, struct error *err)
{
    if (!file->stream)
        return true;
    if (fflush(file->stream) || ferror(file->stream) ||
        (file->draft && rename(file->draft, file->path)))
        return FAIL_ERRNO(err, file->path);
    forget_draft(file);
    return true;
}

void output_close(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->draft)
        unlink(file->draft);
    forget_draft(file);
    *file = (struct output_file){0};
}
