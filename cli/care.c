/* viv backup, check, restore, rotate-key and move, which work on a state folder's own files. */
#include "store/care.h"

#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "proto/viv/v1/viv.pb-c.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static struct flag key_flag(struct care *care)
{
    return (struct flag){"key-file", "FILE", "the master key, if it is not in the state folder",
                         .text = &care->key_path};
}

static struct flag database_flag(struct care *care)
{
    return (struct flag){"database", "STRING", "PostgreSQL's connection string, as in vivd.conf",
                         .text = &care->database};
}

static bool begin(struct care *care, struct cli *cli, const struct usage *usage, struct error *err)
{
    static char actor[STORE_ACTOR_SIZE];
    const struct passwd *user = getpwuid(getuid());
    if (user)
        snprintf(actor, sizeof actor, "user:%s", user->pw_name);
    else
        snprintf(actor, sizeof actor, "user:%u", getuid());
    if (!cli_parse(cli, usage, err))
        return false;
    if (cli->quiet)
        log_set_level(LEVEL_ERROR);
    care->actor = actor;
    care->folder = cli->state;
    return (cli->state && !cli->server) ||
           FAIL_USAGE(cli, err, "run this on the daemon's machine, with --state DIR");
}

/* A file's whole path, as UTF-8, for the audit trail. */
static json_t *place_of(const char *path)
{
    char whole[PATH_MAX];
    return output_string(realpath(path, whole) ? whole : path);
}

/* Only one process writes the database: the daemon, if there is one. */
static bool audit_backup(const struct care *care, const struct cli *cli, const char *place,
                         struct error *err)
{
    Viv__V1__BackupNote note = VIV__V1__BACKUP_NOTE__INIT;
    note.place = (char *)place;
    struct client *client = NULL;
    const void *reply = NULL;
    const bool ok =
        client_open(&client, cli, err)
            ? client_call(&reply, client, "Records/NoteBackup", &note.base,
                          &viv__v1__empty__descriptor, err)
            : err->code == ERROR_UNAVAILABLE && store_audit_care(care, "backup", place, err);
    client_free(client);
    return ok || FAIL_WITHIN(err, "the backup is made, but missing from the audit trail");
}

bool command_backup(struct cli *cli, struct error *err)
{
    struct care care = {0};
    const struct usage usage = {
        "backup FILE --state DIR",
        "Copies the database, as it is at one moment, to a new FILE. Calls go on meanwhile.\n"
        "The master key is not in the copy: keep that safe too, and somewhere else.",
        "Example: viv --state /var/lib/vivd backup /backup/vivd-$(date +%F).db",
        NULL,
        1,
        1};
    if (!begin(&care, cli, &usage, err) || !store_backup(&care, cli->operands.items[0], err))
        return false;
    json_t *place = place_of(cli->operands.items[0]);
    const bool ok = (place || FAIL_MEMORY(err)) &&
                    audit_backup(&care, cli, json_string_value(place), err) &&
                    output_fields(json_pack("{s:O}", "backup", place), cli->json, err);
    json_decref(place);
    return ok;
}

static void print_fault(void *context, const char *fault)
{
    (void)context;
    output_plain(stderr, fault);
    fputc('\n', stderr);
}

static bool print_report(const struct cli *cli, const char *verdict,
                         const struct check_report *report, struct error *err)
{
    return output_fields(json_pack("{s:b, s:I, s:I}", verdict, true, "speakers",
                                   (json_int_t)report->speakers, "audit_rows",
                                   (json_int_t)report->audit_rows),
                         cli->json, err);
}

bool command_check(struct cli *cli, struct error *err)
{
    struct care care = {0};
    struct check_report report = {.on_fault = print_fault};
    const struct flag flags[] = {key_flag(&care), database_flag(&care), {0}};
    const struct usage usage = {
        "check [BACKUP] --state DIR [OPTION]...",
        "Checks the database, or a BACKUP of it: its structure, and that every speaker's secrets\n"
        "are there and open with the key. It changes nothing, and calls go on meanwhile.",
        "Exits with 0 if all is sound. Else it lists the faults, and exits with 65.",
        flags,
        0,
        1};
    return begin(&care, cli, &usage, err) &&
           store_check(&care, cli->operands.count ? cli->operands.items[0] : NULL, &report, err) &&
           print_report(cli, "sound", &report, err);
}

bool command_restore(struct cli *cli, struct error *err)
{
    struct care care = {0};
    struct check_report report = {.on_fault = print_fault};
    const struct flag flags[] = {key_flag(&care), {0}};
    const struct usage usage = {
        "restore BACKUP --state DIR [OPTION]...",
        "Checks BACKUP, and makes it the database of DIR, which must have none. It needs the key\n"
        "of the time of the backup: as DIR/key, or where --key-file and vivd's key_file say.",
        "Example: viv --state /var/lib/vivd restore vivd-2027-01-31.db --key-file /etc/vivd/key",
        flags,
        1,
        1};
    return begin(&care, cli, &usage, err) &&
           store_restore(&care, cli->operands.items[0], &report, err) &&
           print_report(cli, "restored", &report, err);
}

bool command_rotate_key(struct cli *cli, struct error *err)
{
    struct care care = {0};
    const char *new_key = NULL;
    char retired[PATH_MAX];
    const struct flag flags[] = {
        key_flag(&care),
        database_flag(&care),
        {"new-key-file", "FILE", "change to this key, which is made if missing; then set key_file",
         .text = &new_key},
        {0},
    };
    const struct usage usage = {
        "rotate-key --state DIR [OPTION]...",
        "Replaces the master key. Stop every daemon first. The old key is kept under another "
        "name,\n"
        "since earlier backups need it: put it with their keys, or destroy it with them.",
        "Example: viv --state /var/lib/vivd rotate-key --key-file /etc/vivd/key",
        flags,
        0,
        0};
    return begin(&care, cli, &usage, err) && store_rotate_key(&care, new_key, retired, err) &&
           output_fields(json_pack("{s:b, s:o*, s:o*}", "rotated", true, "key_file",
                                   new_key ? output_string(new_key) : NULL, "retired_key",
                                   *retired ? output_string(retired) : NULL),
                         cli->json, err);
}

bool command_move(struct cli *cli, struct error *err)
{
    struct care care = {0};
    struct check_report report = {.on_fault = print_fault};
    size_t rows = 0;
    const struct flag flags[] = {database_flag(&care), key_flag(&care), {0}};
    const struct usage usage = {
        "move --state DIR --database STRING [OPTION]...",
        "Moves the store from SQLite to an empty PostgreSQL database. Stop the daemon first. It\n"
        "checks the store, copies it, and compares every row before it commits. Then set database\n"
        "in vivd.conf, and once all is well destroy DIR/vivd.db, which no erasure reaches.",
        "Example: viv --state /var/lib/vivd move --database 'host=db dbname=vivd user=vivd'",
        flags,
        0,
        0};
    return begin(&care, cli, &usage, err) &&
           (care.database || FAIL_USAGE(cli, err, "say where to, with --database STRING")) &&
           store_move(&care, &report, &rows, err) &&
           output_fields(json_pack("{s:b, s:I, s:I, s:I}", "moved", true, "speakers",
                                   (json_int_t)report.speakers, "audit_rows",
                                   (json_int_t)report.audit_rows, "rows_compared",
                                   (json_int_t)rows),
                         cli->json, err);
}
