/* viv export: writes all that is held on one person into a folder. */
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <limits.h>
#include <sndfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define INDEX "records.json"

enum { WAIT_MS = 1000 };

struct export
{
    const char *folder;
    json_t *tables; /* each one's records, by its name */
    int records, files;
};

static bool write_audio(FILE *stream, ProtobufCBinaryData data)
{
    SF_INFO info = {
        .samplerate = SAMPLE_RATE, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    SNDFILE *sound = sf_open_fd(fileno(stream), SFM_WRITE, &info, SF_FALSE);
    const bool ok =
        sound && sf_write_raw(sound, data.data, (sf_count_t)data.len) == (sf_count_t)data.len;
    return sound && sf_close(sound) == 0 && ok;
}

/* The record's data, or with no record, the index. */
static bool write_file(const struct export *export, const char *name, const Viv__V1__Record *record,
                       struct error *err)
{
    char path[PATH_MAX];
    struct output_file file;
    snprintf(path, sizeof path, "%s/%s", export->folder, name);
    const bool ok =
        output_open(&file, path, err) &&
        ((!record            ? json_dumpf(export->tables, file.stream, JSON_INDENT(2)) == 0
          : record->is_audio ? write_audio(file.stream, record->data)
                             : fwrite(record->data.data, record->data.len, 1, file.stream) == 1) ||
         FAIL_ERRNO(err, path)) &&
        output_commit(&file, err);
    output_close(&file);
    return ok;
}

static bool add_record(struct export *export, const Viv__V1__Record *record, struct error *err)
{
    if (!json_object_get(export->tables, record->table))
        json_object_set_new(export->tables, record->table, json_array());
    json_t *fields = json_object();
    bool ok = json_array_append_new(json_object_get(export->tables, record->table), fields) == 0;
    for (size_t i = 0; ok && i < record->n_fields; i++)
        ok = json_object_set_new(fields, record->fields[i]->name,
                                 json_string(record->fields[i]->value)) == 0;
    export->records++;
    if (!ok || record->data.len == 0)
        return ok || FAIL_MEMORY(err);
    char name[32];
    snprintf(name, sizeof name, "%03d.%s", ++export->files, record->is_audio ? "wav" : "bin");
    return (json_object_set_new(fields, "file", json_string(name)) == 0 || FAIL_MEMORY(err)) &&
           write_file(export, name, record, err);
}

static bool receive(struct export *export, struct client *client, char *speaker, struct error *err)
{
    Viv__V1__SpeakerRef message = VIV__V1__SPEAKER_REF__INIT;
    message.speaker = speaker;
    struct request *request = NULL;
    bool ok =
        request_start(&request, client, "Records/ExportSpeaker", &message.base, REQUEST_UNARY, err);
    while (ok && !request_is_spent(request)) {
        const void *record = NULL;
        ok = request_next(&record, request, &viv__v1__record__descriptor, err) &&
             (record ? add_record(export, record, err) : client_move(client, WAIT_MS, err));
    }
    ok = ok && request_end(request, err);
    request_free(request);
    return ok;
}

bool command_export(struct cli *cli, struct error *err)
{
    const struct usage usage = {
        "export SPEAKER FOLDER [OPTION]...",
        "Makes FOLDER, and writes all that is held on SPEAKER into it: " INDEX ", their\n"
        "recordings as WAV files, and their voiceprints. Secret answers are left out.",
        "Example: viv --state /var/lib/vivd export 1042 request-1042",
        NULL,
        2,
        2};
    if (!cli_parse_client(cli, &usage, err))
        return false;
    struct export export = {.folder = cli->operands.items[1]};
    umask(S_IRWXG | S_IRWXO);
    if (mkdir(export.folder, S_IRWXU) != 0)
        return FAIL_ERRNO(err, export.folder);
    export.tables = json_object();
    struct client *client = NULL;
    const bool ok =
        client_open(&client, cli, err) && receive(&export, client, cli->operands.items[0], err) &&
        write_file(&export, INDEX, NULL, err) &&
        output_fields(json_pack("{s:o, s:i, s:i}", "folder", output_string(export.folder),
                                "records", export.records, "files", export.files + 1),
                      cli->json, err);
    if (!ok)
        rmdir(export.folder);
    client_free(client);
    json_decref(export.tables);
    return ok;
}
