/* A speaker's questions as one secret: a run of strings, each with its NUL. The first says whether
 * to enrol, the phrase's text and phones follow, and then each prompt with its answer. */
#include "store/vault.h"

#include <stdlib.h>
#include <string.h>

static bool pack(struct bytes *out, const struct store_questions *questions, struct error *err)
{
    const char *texts[3 + 2 * STORE_MAX_QUESTIONS] = {questions->enrols ? "enrol" : "",
                                                      questions->text, questions->phones};
    size_t count = 3, size = 0;
    for (size_t i = 0; i < questions->count; i++) {
        texts[count++] = questions->items[i].prompt;
        texts[count++] = questions->items[i].answer;
    }
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i]) + 1;
    *out = (struct bytes){malloc(size), size};
    if (!out->data)
        return FAIL_MEMORY(err);
    char *end = (char *)out->data;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, texts[i]) + 1;
    return true;
}

static const char *next_text(const char **cursor)
{
    const char *text = *cursor;
    *cursor += strlen(text) + 1;
    return text;
}

/* What opens under the speaker's key was written by pack(), so it can be trusted. */
void questions_unpack(struct store_questions *questions)
{
    const char *cursor = (const char *)questions->memory.data;
    const char *end = cursor + questions->memory.size;
    questions->enrols = *next_text(&cursor);
    questions->text = next_text(&cursor);
    questions->phones = next_text(&cursor);
    for (; cursor < end; questions->count++) {
        questions->items[questions->count].prompt = next_text(&cursor);
        questions->items[questions->count].answer = next_text(&cursor);
    }
}

bool store_get_questions(struct store_tx *tx, struct speaker_id id, struct store_questions *out,
                         struct error *err)
{
    struct vault vault;
    *out = (struct store_questions){.text = "", .phones = ""};
    const bool ok =
        vault_open(&vault, tx, id, err) && (vault.row || speakers_unknown(id, err)) &&
        vault_get(&vault, SECRET_QUESTIONS, vault.questions_revision, &out->memory, err);
    out->revision = vault.questions_revision;
    if (ok && out->memory.data)
        questions_unpack(out);
    vault_close(&vault);
    return ok;
}

static bool count_questions(const struct vault *vault, size_t count, int64_t revision,
                            struct error *err)
{
    return db_run(vault->tx->db,
                  "UPDATE speakers SET questions = ?2, questions_revision = ?3 WHERE id = ?1",
                  ARGS(INT(vault->row), INT(count), INT(revision)), err);
}

static bool keep(struct vault *vault, const struct store_questions *questions, struct error *err)
{
    if (questions->count > STORE_MAX_QUESTIONS)
        return FAIL(err, ERROR_INVALID, "more than %d questions", STORE_MAX_QUESTIONS);
    struct bytes packed = {0};
    int64_t revision = 0;
    const bool ok = vault_create(vault, err) && pack(&packed, questions, err) &&
                    vault_put(vault, SECRET_QUESTIONS, packed, err) &&
                    vault_new_revision(&revision, err) &&
                    count_questions(vault, questions->count, revision, err);
    seal_discard(&packed);
    return ok;
}

static bool drop(const struct vault *vault, struct error *err)
{
    return (vault->row || speakers_unknown(vault->id, err)) &&
           vault_drop(vault, SECRET_QUESTIONS, err) && count_questions(vault, 0, 0, err) &&
           vault_prune(vault, err);
}

bool store_put_questions(struct store_tx *tx, struct speaker_id id,
                         const struct store_questions *questions, struct error *err)
{
    struct vault vault;
    tx->erases |= !questions->count;
    const bool ok = vault_open(&vault, tx, id, err) &&
                    (questions->count ? keep(&vault, questions, err) : drop(&vault, err));
    vault_close(&vault);
    return ok;
}

void store_questions_free(struct store_questions *questions)
{
    seal_discard(&questions->memory);
    *questions = (struct store_questions){0};
}
