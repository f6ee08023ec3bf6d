/* viv audit: searches the audit trail, and exports it. */
#include "base/clock.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <string.h>
#include <time.h>

enum { ROWS_PER_PAGE = 1000, NUMBER_SIZE = 24 };

struct format {
    const char *head, *tail;
    bool (*print)(const Viv__V1__AuditRow *row, const char *time, bool first, struct error *err);
};

static const char *score_text(char text[NUMBER_SIZE], const Viv__V1__AuditRow *row)
{
    snprintf(text, NUMBER_SIZE, "%.3f", row->score);
    return row->scored ? text : "";
}

static bool print_line(const Viv__V1__AuditRow *row, const char *time, bool first,
                       struct error *err)
{
    (void)first, (void)err;
    char score[NUMBER_SIZE];
    const char *const cells[] = {time,         row->action, row->speaker,          row->actor,
                                 row->verdict, row->reason, score_text(score, row)};
    static const int widths[] = {24, 16, 16, 18, 12, 14, 7};
    for (size_t i = 0; i < COUNT(cells); i++) {
        const int room = widths[i] - (int)strlen(cells[i]);
        output_plain(stdout, cells[i]);
        printf("%*s ", room > 0 ? room : 0, "");
    }
    output_plain(stdout, row->detail);
    putchar('\n');
    return true;
}

static bool print_csv(const Viv__V1__AuditRow *row, const char *time, bool first, struct error *err)
{
    (void)first, (void)err;
    char score[NUMBER_SIZE];
    const char *const texts[] = {row->action,  row->speaker,   row->actor,
                                 row->verdict, row->reason,    row->detail,
                                 row->call_id, row->transport, row->model_id};
    fputs(time, stdout);
    for (size_t i = 0; i < COUNT(texts); i++) {
        putchar(',');
        output_cell(stdout, texts[i]);
    }
    printf(",%s,%u\r\n", score_text(score, row), row->speech_ms);
    return true;
}

static bool print_json(const Viv__V1__AuditRow *row, const char *time, bool first,
                       struct error *err)
{
    fputs(first ? "" : ",", stdout);
    return output_json(
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:o?, s:i}", "time", time,
                  "action", row->action, "speaker", row->speaker, "actor", row->actor, "verdict",
                  row->verdict, "reason", row->reason, "detail", row->detail, "call_id",
                  row->call_id, "transport", row->transport, "model_id", row->model_id, "score",
                  row->scored ? json_real(row->score) : NULL, "speech_ms", row->speech_ms),
        err);
}

static const struct format lines = {
    "time                     action           speaker          actor              "
    "verdict      reason         score   detail\n",
    "", print_line};
/* Excel needs the byte-order mark to read UTF-8. */
static const struct format csv = {"\xef\xbb\xbf"
                                  "time,action,speaker,actor,verdict,reason,detail,call_id,"
                                  "transport,model_id,score,speech_ms\r\n",
                                  "", print_csv};
static const struct format json = {"{\"rows\": [\n", "]}\n", print_json};

/* Page by page, so that memory doesn't grow with the trail. */
static bool search(struct client *client, Viv__V1__SearchAuditRequest *request, unsigned limit,
                   const struct format *format, struct error *err)
{
    size_t count = 0;
    do {
        const void *reply = NULL;
        const bool first_page = !*request->page_token;
        request->page_size = limit && limit - count < ROWS_PER_PAGE ? limit - count : ROWS_PER_PAGE;
        if (!client_call(&reply, client, "Records/SearchAudit", &request->base,
                         &viv__v1__audit_page__descriptor, err))
            return false;
        fputs(first_page ? format->head : "", stdout);
        const Viv__V1__AuditPage *page = reply;
        for (size_t i = 0; i < page->n_rows; i++) {
            char time[CLOCK_TEXT_SIZE];
            clock_format(time, page->rows[i]->time_ms);
            if (!format->print(page->rows[i], time, !count++, err))
                return false;
        }
        request->page_token = page->next_page_token;
    } while (*request->page_token && (!limit || count < limit));
    fputs(format->tail, stdout);
    return !ferror(stdout) || FAIL(err, ERROR_INTERNAL, "standard output could not be written");
}

/* A date, and then as much of "T15:04:05.678Z" as there is. */
static bool read_time(int64_t *ms, struct cli *cli, const char *text, struct error *err)
{
    static const char *const parts[] = {"T%H:%M", "t%H:%M", " %H:%M", ":%S"};
    if (!text)
        return true;
    struct tm time = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &time);
    for (size_t i = 0; rest && i < COUNT(parts); i++)
        if (*rest == *parts[i])
            rest = strptime(rest, parts[i], &time);
    const int day = time.tm_mday;
    *ms = 1000 * (int64_t)timegm(&time);
    if (rest && *rest == '.')
        for (int unit = 100; *++rest >= '0' && *rest <= '9'; unit /= 10)
            *ms += (int64_t)unit * (*rest - '0');
    return (rest && (!*rest || !strcasecmp(rest, "Z")) && time.tm_mday == day && *ms > 0) ||
           FAIL_USAGE(cli, err, "\"%s\" is not a UTC time such as 2027-01-31 or 2027-01-31T15:04",
                      text);
}

bool command_audit(struct cli *cli, struct error *err)
{
    Viv__V1__SearchAuditRequest request = VIV__V1__SEARCH_AUDIT_REQUEST__INIT;
    const char *since = NULL, *before = NULL;
    unsigned limit = 0;
    bool as_csv = false;
    const struct flag flags[] = {
        {"speaker", "ID", "only this speaker's rows", .text = (const char **)&request.speaker},
        {"action", "NAME", "only this action, such as verify, enrol or delete",
         .text = (const char **)&request.action},
        {"verdict", "NAME", "only accept, reject or inconclusive",
         .text = (const char **)&request.verdict},
        {"actor", "NAME", "only what this token or user did",
         .text = (const char **)&request.actor},
        {"call", "ID", "only this call", .text = (const char **)&request.call_id},
        {"since", "TIME", "from this UTC time on: 2027-01-31, or 2027-01-31T15:04", .text = &since},
        {"before", "TIME", "up to this time, and without it", .text = &before},
        {"limit", "N", "only the newest N rows", .count = &limit},
        {"csv", NULL, "write CSV that is safe to open in a spreadsheet", .on = &as_csv},
        {0},
    };
    const struct usage usage = {
        "audit [OPTION]...",
        "Shows the verdicts and administrative acts of the token's tenant, newest first.",
        "Example: viv --state /var/lib/vivd audit --speaker 1042 --since 2027-01-01 --csv "
        ">1042.csv",
        flags,
        0,
        0};
    if (!cli_parse_client(cli, &usage, err) || !read_time(&request.since_ms, cli, since, err) ||
        !read_time(&request.before_ms, cli, before, err))
        return false;
    if (as_csv && cli->json)
        return FAIL_USAGE(cli, err, "give --csv or --json, not both");
    const struct format *format = as_csv ? &csv : cli->json ? &json : &lines;
    struct client *client = NULL;
    const bool ok = client_open(&client, cli, err) && search(client, &request, limit, format, err);
    client_free(client);
    return ok;
}
