#include "store/master_key.h"
#include "store/tx.h"

/* Entry N takes the schema from version N to N + 1. Times are Unix milliseconds. dialect.c turns
 * the types and the triggers into PostgreSQL's. */
static const char *const migrations[] = {
    "CREATE TABLE key_check (sealed BLOB NOT NULL);"

    "CREATE TABLE tenants ("
    " name TEXT PRIMARY KEY,"
    " scratch INTEGER NOT NULL,"
    " created_ms INTEGER NOT NULL);"

    "CREATE TABLE leases ("
    " tenant TEXT PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,"
    " holder INTEGER NOT NULL,"
    " renewed_ms INTEGER NOT NULL);"

    /* Counted only where daemons share the database: see cluster.c. */
    "CREATE TABLE erasures ("
    " total INTEGER NOT NULL,"
    " wiped INTEGER NOT NULL,"
    " wipe_after_ms INTEGER NOT NULL);"
    "INSERT INTO erasures VALUES (0, 0, 0);"

    "CREATE TABLE tokens ("
    " hash BLOB PRIMARY KEY," /* SHA-256 */
    " id TEXT NOT NULL UNIQUE,"
    " tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,"
    " role TEXT NOT NULL,"
    " label TEXT NOT NULL,"
    " in_folder INTEGER NOT NULL," /* the one in the token file */
    " created_ms INTEGER NOT NULL);"
    "CREATE INDEX tokens_by_tenant ON tokens (tenant);"
    "CREATE TABLE revocations (total INTEGER NOT NULL);"
    "INSERT INTO revocations VALUES (0);"

    /* When SQLite moves rows between pages it can leave stray copies, even with secure_delete. Rows
     * that are only appended and overwritten at the same size never move, so that is how the
     * speakers' keys are kept and erased. */
    "CREATE TABLE speaker_keys (id INTEGER PRIMARY KEY, sealed BLOB NOT NULL);"

    /* A revision of 0 means that there are no questions, no voiceprint, or no draft. */
    "CREATE TABLE speakers ("
    " id INTEGER PRIMARY KEY,"
    " tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,"
    " name TEXT NOT NULL,"
    " questions INTEGER NOT NULL DEFAULT 0,"
    " questions_revision INTEGER NOT NULL DEFAULT 0,"
    " used_ms INTEGER NOT NULL DEFAULT 0," /* of the latest enrolment or accept */
    " UNIQUE (tenant, name));"
    "CREATE INDEX speakers_by_use ON speakers (used_ms);"
    "CREATE TRIGGER erase_key AFTER DELETE ON speakers BEGIN"
    " UPDATE speaker_keys SET sealed = zeroblob(length(sealed)) WHERE id = old.id; END;"

    "CREATE TABLE prints ("
    " speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,"
    " print INTEGER NOT NULL," /* 0 for the pass-phrase, 1 for digits, 2 for free speech */
    " revision INTEGER NOT NULL DEFAULT 0,"
    " takes INTEGER NOT NULL DEFAULT 0,"
    " enrolled_ms INTEGER,"
    " model_id TEXT,"
    " adapted_ms INTEGER,"
    " draft_revision INTEGER NOT NULL DEFAULT 0,"
    " draft_takes INTEGER NOT NULL DEFAULT 0,"
    " draft_ms INTEGER,"
    " PRIMARY KEY (speaker, print)) WITHOUT ROWID;"
    "CREATE INDEX drafts_by_age ON prints (draft_ms) WHERE draft_ms IS NOT NULL;"

    "CREATE TABLE fingerprints ("
    " speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,"
    " print INTEGER NOT NULL,"
    " serial INTEGER NOT NULL," /* of the newest */
    " sealed BLOB NOT NULL,"
    " PRIMARY KEY (speaker, print));"

    /* The counts themselves are among the secrets. */
    "CREATE TABLE idiolects ("
    " speaker INTEGER PRIMARY KEY REFERENCES speakers ON DELETE CASCADE,"
    " tenant TEXT NOT NULL,"
    " language TEXT NOT NULL,"
    " bigrams INTEGER NOT NULL,"
    " merit INTEGER NOT NULL,"
    " revision INTEGER NOT NULL);"
    "CREATE INDEX idiolects_by_merit ON idiolects (tenant, language, merit DESC, speaker, "
    "revision);"

    "CREATE TABLE secrets ("
    " speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,"
    " kind TEXT NOT NULL,"
    " sealed BLOB NOT NULL,"
    " PRIMARY KEY (speaker, kind));"

    "CREATE TABLE steps ("
    " id TEXT PRIMARY KEY,"
    " speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,"
    " expires_ms INTEGER NOT NULL,"
    " sealed BLOB NOT NULL);"
    "CREATE INDEX steps_by_speaker ON steps (speaker, expires_ms);"

    /* Apart from `speakers`, so that the few rows in use share a page. */
    "CREATE TABLE lockouts ("
    " speaker INTEGER PRIMARY KEY REFERENCES speakers ON DELETE CASCADE,"
    " failures INTEGER NOT NULL,"
    " until_ms INTEGER NOT NULL,"
    " held INTEGER NOT NULL,"
    " held_until_ms INTEGER NOT NULL);"

    "CREATE TABLE consents ("
    " speaker INTEGER PRIMARY KEY REFERENCES speakers ON DELETE CASCADE,"
    " given_ms INTEGER NOT NULL,"
    " actor TEXT NOT NULL,"
    " sealed BLOB NOT NULL);" /* the reference, which may be empty */

    /* Not tied to a speaker's row, since it has to outlast it. */
    "CREATE TABLE opt_outs ("
    " tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,"
    " name TEXT NOT NULL,"
    " since_ms INTEGER NOT NULL,"
    " PRIMARY KEY (tenant, name));"

    "CREATE TABLE speaker_groups ("
    " id INTEGER PRIMARY KEY,"
    " tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,"
    " name TEXT NOT NULL,"
    " watch INTEGER NOT NULL," /* 0 for no watch list, 1 to hold, 2 to report */
    " false_match_rate REAL NOT NULL,"
    " revision INTEGER NOT NULL DEFAULT 1,"
    " seats INTEGER NOT NULL DEFAULT 0,"
    " UNIQUE (tenant, name));"
    "CREATE INDEX watch_lists ON speaker_groups (tenant, name) WHERE watch != 0;"

    /* An empty seat has no speaker. It stays, so that caches learn that it was left. */
    "CREATE TABLE members ("
    " grp INTEGER NOT NULL REFERENCES speaker_groups ON DELETE CASCADE,"
    " seat INTEGER NOT NULL,"
    " changed INTEGER NOT NULL DEFAULT 0," /* the group's revision then */
    " speaker INTEGER REFERENCES speakers,"
    " model_id TEXT,"
    " sealed BLOB,"
    " PRIMARY KEY (grp, seat),"
    " UNIQUE (speaker, grp));"
    "CREATE INDEX members_by_change ON members (grp, changed);"
    "CREATE TRIGGER stamp_seat AFTER UPDATE OF speaker, sealed ON members BEGIN"
    " UPDATE speaker_groups SET revision = revision + 1 WHERE id = new.grp;"
    " UPDATE members SET changed = (SELECT revision FROM speaker_groups WHERE id = new.grp)"
    " WHERE grp = new.grp AND seat = new.seat; END;"
    "CREATE TRIGGER leave_seats BEFORE DELETE ON speakers BEGIN"
    " UPDATE members SET speaker = NULL, model_id = NULL, sealed = NULL WHERE speaker = old.id;"
    " END;"

    "CREATE TABLE audit ("
    " id INTEGER PRIMARY KEY,"
    " time_ms INTEGER NOT NULL,"
    " tenant TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,"
    " speaker TEXT,"
    " action TEXT NOT NULL,"
    " actor TEXT,"
    " detail TEXT,"
    " call_id TEXT,"
    " transport TEXT,"
    " verdict TEXT,"
    " reason TEXT,"
    " model_id TEXT,"
    " score REAL,"
    " speech_ms INTEGER NOT NULL);"
    "CREATE INDEX audit_by_time ON audit (tenant, time_ms);"
    "CREATE INDEX audit_by_speaker ON audit (tenant, speaker, time_ms) WHERE speaker IS NOT NULL",
};

enum { VERSION = COUNT(migrations) };

bool schema_migrate(struct db *db, int from, int to, struct error *err)
{
    bool ok = true;
    for (int version = from; ok && version < to; version++)
        ok = db_migrate(db, migrations[version], version + 1, err);
    return ok;
}

static bool read_version(struct db *db, int *version, struct error *err)
{
    return db_version(db, version, err) &&
           ((*version >= 0 && *version <= VERSION) ||
            FAIL(err, ERROR_PRECONDITION,
                 "the database has schema version %d, from a newer vivd; this one knows up to %d",
                 *version, VERSION));
}

bool schema_check(struct db *db, struct error *err)
{
    int version = 0;
    return read_version(db, &version, err) &&
           (version > 0 || FAIL(err, ERROR_INVALID, "this is not a database of vivd's"));
}

/* Of daemons that start together, one makes the schema and the key. SQLite's file is left as it is
 * until its version and key are known to be good, and the folder's lock keeps others out. */
bool schema_open(struct db *db, struct key *key, const char *key_path, struct error *err)
{
    const bool shared = db_is_shared(db);
    int version = 0;
    const bool ok =
        (!shared || db_begin_writing(db, NULL, 0, err)) && read_version(db, &version, err) &&
        (version == 0 ? folder_key(key, key_path, true, err)
                      : master_key_recover(key, db, key_path, err)) &&
        db_start_writing(db, err) && (shared || db_begin_writing(db, NULL, 0, err)) &&
        schema_migrate(db, version, VERSION, err) &&
        (version > 0 || master_key_record(db, key, err)) && db_run(db, "COMMIT", NULL, err);
    db_rollback(db);
    return ok;
}
