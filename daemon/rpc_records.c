/* viv.v1.Records: the audit trail, and all that is held on one person. */
#include "daemon/rpc_values.h"
#include "store/audit.h"
#include "store/holdings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PAGE = 100, MAX_PAGE = 1000 };

/* ---- SearchAudit ---- */

/* The rows' texts are copies. */
struct page {
    Viv__V1__AuditRow rows[MAX_PAGE], *pointers[MAX_PAGE];
    char *texts[MAX_PAGE];
    size_t count;
};

static bool add_row(void *context, struct audit_place place, const struct store_audit *row,
                    struct error *err)
{
    struct page *page = context;
    Viv__V1__AuditRow *out = page->pointers[page->count] = &page->rows[page->count];
    viv__v1__audit_row__init(out);
    const struct {
        char **to;
        const char *from;
    } texts[] = {{&out->speaker, row->speaker.name}, {&out->action, row->action},
                 {&out->actor, row->actor},          {&out->detail, row->detail},
                 {&out->call_id, row->call_id},      {&out->transport, row->transport},
                 {&out->verdict, row->verdict},      {&out->reason, row->reason},
                 {&out->model_id, row->model_id}};
    size_t size = 0;
    for (size_t i = 0; i < COUNT(texts); i++)
        size += strlen(texts[i].from) + 1;
    char *next = page->texts[page->count++] = malloc(size);
    if (!next)
        return FAIL_MEMORY(err);
    for (size_t i = 0; i < COUNT(texts); i++) {
        *texts[i].to = next;
        next = stpcpy(next, texts[i].from) + 1;
    }
    out->time_ms = place.time_ms;
    out->scored = row->scored;
    out->score = (float)row->score;
    out->speech_ms = row->speech_ms;
    return true;
}

/* A page's token is the time and the row's id. */
static bool read_place(struct audit_place *out, const Viv__V1__SearchAuditRequest *request,
                       struct error *err)
{
    char *end = NULL;
    *out = (struct audit_place){request->before_ms ? request->before_ms : INT64_MAX, 0};
    if (!*request->page_token)
        return true;
    out->time_ms = strtoll(request->page_token, &end, 10);
    out->id = *end == '.' ? strtoll(end + 1, &end, 10) : 0;
    return (out->id > 0 && !*end) || FAIL(err, ERROR_INVALID, "the page token is not one of ours");
}

static bool search_audit(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__SearchAuditRequest *request = rpc->request;
    const size_t size = request->page_size ? request->page_size : DEFAULT_PAGE;
    struct audit_search search = {.tenant = rpc->grant.tenant,
                                  .speaker = request->speaker,
                                  .action = request->action,
                                  .verdict = request->verdict,
                                  .actor = request->actor,
                                  .call_id = request->call_id,
                                  .since_ms = request->since_ms,
                                  .limit = size < MAX_PAGE ? size : MAX_PAGE};
    struct page *page = calloc(1, sizeof *page);
    if (!page)
        return FAIL_MEMORY(err);
    bool ok = read_place(&search.before, request, err) &&
              store_search_audit(tx, &search, add_row, page, err);
    char token[48];
    snprintf(token, sizeof token, "%" PRId64 ".%" PRId64, search.before.time_ms, search.before.id);
    Viv__V1__AuditPage reply = VIV__V1__AUDIT_PAGE__INIT;
    reply.rows = page->pointers;
    reply.n_rows = page->count;
    if (!search.finished)
        reply.next_page_token = token;
    ok = ok && rpc_reply(rpc, &reply.base, err);
    for (size_t i = 0; i < page->count; i++)
        free(page->texts[i]);
    free(page);
    return ok;
}

/* ---- ExportSpeaker ---- */

static bool add_record(void *context, const struct store_record *record, struct error *err)
{
    struct rpc *rpc = context;
    Viv__V1__Record__Field fields[RECORD_MAX_FIELDS], *pointers[RECORD_MAX_FIELDS];
    for (size_t i = 0; i < record->count; i++) {
        viv__v1__record__field__init(pointers[i] = &fields[i]);
        fields[i].name = (char *)record->fields[i].name;
        fields[i].value = (char *)record->fields[i].value;
    }
    Viv__V1__Record reply = VIV__V1__RECORD__INIT;
    reply.table = (char *)record->table;
    reply.fields = pointers;
    reply.n_fields = record->count;
    reply.data = (ProtobufCBinaryData){record->data.size, record->data.data};
    reply.is_audio = record->is_audio;
    *(bool *)rpc->state = true;
    return rpc_reply(rpc, &reply.base, err);
}

static bool export_speaker(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__SpeakerRef *request = rpc->request;
    const struct speaker_id id = {.tenant = rpc->grant.tenant, .name = request->speaker};
    const bool *found = rpc->state;
    return store_export(tx, id, add_record, rpc, err) &&
           (*found || FAIL(err, ERROR_NOT_FOUND, "nothing is held on \"%s\"", id.name));
}

static bool audit_export(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__SpeakerRef *request = rpc->request;
    return rpc_audit(rpc, tx, "export", request->speaker, NULL, err);
}

/* ---- NoteBackup ---- */

static bool note_backup(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__BackupNote *request = rpc->request;
    return rpc_audit(rpc, tx, "backup", NULL, request->place, err);
}

const struct method record_methods[] = {
    {"SearchAudit", &viv__v1__search_audit_request__descriptor, MAY_ADMINISTER,
     .read = search_audit},
    {"ExportSpeaker", &viv__v1__speaker_ref__descriptor, MAY_ADMINISTER,
     .state_size = sizeof(bool), /* whether anything was found */
     .read = export_speaker, .commit = audit_export},
    {"NoteBackup", &viv__v1__backup_note__descriptor, MAY_OPERATE, .commit = note_backup},
    {0},
};
