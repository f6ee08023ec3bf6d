/* viv questions: sets a speaker's questions and their secret answers. */
#include "base/table.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"

enum { PROMPT, ANSWER };
enum { MOST_ROWS = 64 }; /* the daemon has its own, lower limit */

/* The messages point into the list. */
struct questions {
    struct table *list;
    Viv__V1__Question items[MOST_ROWS], *pointers[MOST_ROWS];
    size_t count;
};

static bool read_questions(struct questions *out, const char *path, struct error *err)
{
    static const struct table_column columns[] = {
        [PROMPT] = {"prompt", true}, [ANSWER] = {"answer", true}};
    if (!table_read(&out->list, path, columns, COUNT(columns), err))
        return false;
    const size_t rows = table_rows(out->list);
    if (!rows || rows > MOST_ROWS)
        return FAIL(err, ERROR_INVALID, "%s lists %s questions", path, rows ? "too many" : "no");
    for (size_t row = 0; row < rows; row++) {
        Viv__V1__Question *question = out->pointers[out->count++] = &out->items[row];
        viv__v1__question__init(question);
        question->prompt = (char *)table_cell(out->list, row, PROMPT);
        question->answer = (char *)table_cell(out->list, row, ANSWER);
    }
    return true;
}

bool command_questions(struct cli *cli, struct error *err)
{
    const char *text = "", *consent = "";
    bool remove = false, automatic = false;
    struct pronunciations own = {0};
    const struct flag flags[] = {
        {"remove", NULL, "remove the speaker's questions, in place of a FILE", .on = &remove},
        {"enrol-automatically", NULL, "ask a caller who passes for a take of the pass-phrase",
         .on = &automatic},
        {"text", "WORDS", "that pass-phrase, if it is in English", .text = &text},
        pronunciations_flag(&own),
        consent_flag(&consent),
        {0},
    };
    const struct usage usage = {
        "questions SPEAKER FILE [OPTION]...",
        "Replaces the questions of SPEAKER, who may be new. FILE is a list with the columns\n"
        "prompt and answer, and two to eight rows. Answers are written as usual: 15213,\n"
        "412-268-3000, 1957-11-27, Pittsburgh. Nothing ever shows them again.",
        "Example: viv --state /var/lib/vivd questions 1042 /dev/stdin <questions.csv",
        flags,
        1,
        2};
    if (!cli_parse_client(cli, &usage, err) || !pronunciations_split(&own, cli, err))
        return false;
    if (remove == (cli->operands.count == 2))
        return FAIL_USAGE(cli, err, "give either a file of questions or --remove");
    struct questions questions = {0};
    bool ok = remove || read_questions(&questions, cli->operands.items[1], err);

    struct word_list words;
    Viv__V1__SetQuestionsRequest request = VIV__V1__SET_QUESTIONS_REQUEST__INIT;
    request.speaker = cli->operands.items[0];
    request.questions = questions.pointers;
    request.n_questions = questions.count;
    request.enrol_automatically = automatic;
    request.consent = (char *)consent;
    request.text = (char *)text;
    request.pronunciations = message_pronunciations(&words, &own);
    request.n_pronunciations = own.given.count;
    struct client *client = NULL;
    const void *reply = NULL;
    ok = ok && client_open(&client, cli, err) &&
         client_call(&reply, client, "Speakers/SetQuestions", &request.base,
                     &viv__v1__speaker__descriptor, err) &&
         output_fields(speaker_json(reply), cli->json, err);
    client_free(client);
    table_free(questions.list);
    return ok;
}
