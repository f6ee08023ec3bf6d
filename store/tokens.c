#include "store/tokens.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/folder.h"
#include "store/tx.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#define TOKEN_PREFIX "viv_" /* lets secret scanners know one */

const char *store_role_name(enum role role)
{
    static const char *const names[] = {"verify", "enrol", "monitor", "admin"};
    return names[role];
}

static bool parse_role(enum role *out, const char *name, struct error *err)
{
    for (*out = ROLE_VERIFY; *out <= ROLE_ADMIN; ++*out)
        if (strcmp(name, store_role_name(*out)) == 0)
            return true;
    return FAIL(err, ERROR_CORRUPT, "a token has no known role");
}

/* A token is 256 random bits, so a fast hash with no salt is enough. */
bool store_hash_token(uint8_t hash[STORE_HASH_SIZE], const char *token, struct error *err)
{
    return SHA256((const uint8_t *)token, strlen(token), hash) || FAIL_MEMORY(err);
}

static bool draw_token(char token[STORE_TOKEN_SIZE], struct error *err)
{
    enum { PREFIX = sizeof TOKEN_PREFIX - 1 };
    uint8_t secret[(STORE_TOKEN_SIZE - PREFIX) / 2];
    if (!seal_random(secret, sizeof secret, err))
        return false;
    memcpy(token, TOKEN_PREFIX, sizeof TOKEN_PREFIX);
    OPENSSL_buf2hexstr_ex(token + PREFIX, STORE_TOKEN_SIZE - PREFIX, NULL, secret, sizeof secret,
                          0);
    return true;
}

bool store_add_labelled_token(struct store_tx *tx, const char *tenant, struct store_token *entry,
                              char token[STORE_TOKEN_SIZE], struct error *err)
{
    uint8_t hash[STORE_HASH_SIZE];
    if (!db_run(tx->db, "SELECT count(*) FROM tokens WHERE tenant = ?1", ARGS(TEXT(tenant)), err))
        return false;
    if (db_int(tx->db, 0) >= STORE_MAX_TOKENS && !entry->in_folder)
        return FAIL(err, ERROR_PRECONDITION, "the tenant has %d tokens: revoke some first",
                    STORE_MAX_TOKENS);
    if (!draw_token(token, err) || !store_hash_token(hash, token, err))
        return false;
    for (size_t i = 0; i < STORE_TOKEN_ID_SIZE / 2; i++)
        snprintf(entry->id + 2 * i, 3, "%02x", hash[i]);
    entry->created_ms = clock_unix_ms();
    return db_run(tx->db,
                  "INSERT INTO tokens (hash, id, tenant, role, label, in_folder, created_ms)"
                  " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                  ARGS(BLOB(((struct bytes){hash, sizeof hash})), TEXT(entry->id), TEXT(tenant),
                       TEXT(store_role_name(entry->role)), TEXT(entry->label),
                       INT(entry->in_folder), INT(entry->created_ms)),
                  err) ||
           tenants_explain(tenant, err);
}

bool store_add_token(struct store_tx *tx, const char *tenant, enum role role,
                     char token[STORE_TOKEN_SIZE], struct error *err)
{
    return store_add_labelled_token(tx, tenant, &(struct store_token){.role = role}, token, err);
}

bool store_get_grant(struct store_tx *tx, const char *token, struct store_grant *out,
                     struct error *err)
{
    uint8_t hash[STORE_HASH_SIZE];
    if (!store_hash_token(hash, token, err) ||
        !db_run(tx->db,
                "SELECT tenant, role, scratch, id FROM tokens JOIN tenants ON name = tenant"
                " WHERE hash = ?1",
                ARGS(BLOB(((struct bytes){hash, sizeof hash}))), err))
        return false;
    if (!db_has_row(tx->db))
        return FAIL(err, ERROR_UNAUTHENTICATED, "unknown token");
    *out = (struct store_grant){.scratch = db_int(tx->db, 2)};
    snprintf(out->tenant, sizeof out->tenant, "%s", db_text(tx->db, 0));
    snprintf(out->actor, sizeof out->actor, STORE_ACTOR_PREFIX "%s", db_text(tx->db, 3));
    return parse_role(&out->role, db_text(tx->db, 1), err);
}

bool store_check_grant(struct store_tx *tx, const struct store_grant *grant, struct error *err)
{
    return db_run(tx->db, "SELECT 1 FROM tokens WHERE id = ?1",
                  ARGS(TEXT(grant->actor + strlen(STORE_ACTOR_PREFIX))), err) &&
           (db_has_row(tx->db) || FAIL(err, ERROR_UNAUTHENTICATED, "the token was revoked"));
}

bool store_list_tokens(struct store_tx *tx, const char *tenant, struct store_token *out,
                       size_t *count, struct error *err)
{
    struct db *db = tx->db;
    bool ok = db_run(db, "SELECT 1 FROM tenants WHERE name = ?1", ARGS(TEXT(tenant)), err) &&
              (db_has_row(db) || tenants_unknown(tenant, err)) &&
              db_run(db,
                     "SELECT id, label, role, in_folder, created_ms FROM tokens WHERE tenant = ?1"
                     " ORDER BY created_ms, id LIMIT ?2",
                     ARGS(TEXT(tenant), INT(STORE_MAX_TOKENS)), err);
    for (*count = 0; ok && db_has_row(db);) {
        struct store_token *entry = &out[(*count)++];
        *entry = (struct store_token){.in_folder = db_int(db, 3), .created_ms = db_int(db, 4)};
        snprintf(entry->id, sizeof entry->id, "%s", db_text(db, 0));
        snprintf(entry->label, sizeof entry->label, "%s", db_text(db, 1));
        ok = parse_role(&entry->role, db_text(db, 2), err) && db_next(db, err);
    }
    return ok;
}

bool tokens_count_revocation(struct store_tx *tx, struct error *err)
{
    return db_run(tx->db, "UPDATE revocations SET total = total + 1", NULL, err);
}

/* The id isn't repeated in the error, in case the token itself was given by mistake. */
bool store_revoke_token(struct store_tx *tx, const char *tenant, const char *id, struct error *err)
{
    return db_run(tx->db, "DELETE FROM tokens WHERE tenant = ?1 AND id = lower(?2)",
                  ARGS(TEXT(tenant), TEXT(id)), err) &&
           (db_changes(tx->db) ||
            FAIL(err, ERROR_NOT_FOUND, "tenant \"%s\" has no token with that id", tenant)) &&
           tokens_count_revocation(tx, err);
}

bool store_get_revocations(struct store_tx *tx, int64_t *out, struct error *err)
{
    if (!db_run(tx->db, "SELECT total FROM revocations", NULL, err))
        return false;
    *out = db_int(tx->db, 0);
    return true;
}

/* The file is written before the commit, so a crash between the two is mended at the next start.
 * In a shared database, the other folders' tokens are those of other daemons. */
bool tokens_keep_file(struct store_tx *tx, const char *path, struct error *err)
{
    char token[STORE_TOKEN_SIZE];
    struct store_grant grant;
    struct store_token entry = {.label = STORE_TOKEN_FILE, .role = ROLE_ADMIN, .in_folder = true};
    if (folder_read_secret(token, sizeof token, path, err) &&
        store_get_grant(tx, token, &grant, err))
        return true;
    if (err->code != ERROR_NOT_FOUND && err->code != ERROR_UNAUTHENTICATED)
        return false;
    if ((!db_is_shared(tx->db) &&
         !db_run(tx->db, "DELETE FROM tokens WHERE in_folder = 1", NULL, err)) ||
        !tokens_count_revocation(tx, err) ||
        !store_add_labelled_token(tx, STORE_DEFAULT_TENANT, &entry, token, err) ||
        !folder_write_secret(path, token, true, err))
        return false;
    log_info("made the admin token %s", path);
    return true;
}
