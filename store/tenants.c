#include "base/clock.h"
#include "base/log.h"
#include "store/folder.h"
#include "store/tx.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#define TOKEN_PREFIX "viv_" /* lets secret scanners know one */

static const char *const role_names[] = {"verify", "enrol", "monitor", "admin"};

bool store_check_name(const char *name, struct error *err)
{
    const size_t size = strnlen(name, STORE_NAME_SIZE);
    if (size == 0)
        return FAIL(err, ERROR_INVALID, "the name is empty");
    if (size == STORE_NAME_SIZE)
        return FAIL(err, ERROR_INVALID, "the name is longer than %d bytes", STORE_NAME_SIZE - 1);
    if (name[0] == ' ' || name[size - 1] == ' ')
        return FAIL(err, ERROR_INVALID, "the name starts or ends with a space");
    for (size_t at = 0; at < size;) {
        int32_t point = 0;
        const utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)name + at, (utf8proc_ssize_t)(size - at), &point);
        if (length < 0)
            return FAIL(err, ERROR_INVALID, "the name isn't UTF-8");
        if (utf8proc_category(point) == UTF8PROC_CATEGORY_CC)
            return FAIL(err, ERROR_INVALID, "the name holds a control character");
        at += (size_t)length;
    }
    return true;
}

bool tenants_explain(const char *tenant, struct error *err)
{
    if (err->code == ERROR_NOT_FOUND)
        error_set(err, ERROR_NOT_FOUND, "no tenant \"%s\"", tenant);
    return false;
}

bool store_add_tenant(struct store_tx *tx, const char *tenant, bool scratch, struct error *err)
{
    if (!store_check_name(tenant, err) ||
        !db_run(tx->db, "INSERT INTO tenants VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                ARGS(TEXT(tenant), INT(scratch), INT(clock_unix_ms())), err))
        return false;
    return db_changes(tx->db) || FAIL(err, ERROR_EXISTS, "tenant \"%s\" already exists", tenant);
}

bool store_erase_tenant(struct store_tx *tx, const char *tenant, struct error *err)
{
    tx->erases = true;
    if (!db_run(tx->db, "DELETE FROM tenants WHERE name = ?1", ARGS(TEXT(tenant)), err))
        return false;
    return db_changes(tx->db) || FAIL(err, ERROR_NOT_FOUND, "no tenant \"%s\"", tenant);
}

/* A token is 256 random bits, so a fast hash with no salt is enough. */
static struct bytes hash_token(uint8_t hash[SHA256_DIGEST_LENGTH], const char *token)
{
    const bool ok = SHA256((const uint8_t *)token, strlen(token), hash);
    return ok ? (struct bytes){hash, SHA256_DIGEST_LENGTH} : (struct bytes){0};
}

static bool add_token(struct store_tx *tx, const char *tenant, enum role role, bool in_folder,
                      char token[STORE_TOKEN_SIZE], struct error *err)
{
    enum { PREFIX = sizeof TOKEN_PREFIX - 1 };
    uint8_t secret[(STORE_TOKEN_SIZE - PREFIX) / 2];
    uint8_t hash[SHA256_DIGEST_LENGTH];
    if (!seal_random(secret, sizeof secret, err))
        return false;
    memcpy(token, TOKEN_PREFIX, sizeof TOKEN_PREFIX);
    OPENSSL_buf2hexstr_ex(token + PREFIX, STORE_TOKEN_SIZE - PREFIX, NULL, secret, sizeof secret,
                          0);
    return db_run(tx->db, "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, ?5)",
                  ARGS(BLOB(hash_token(hash, token)), TEXT(tenant), TEXT(role_names[role]),
                       INT(in_folder), INT(clock_unix_ms())),
                  err) ||
           tenants_explain(tenant, err);
}

bool store_add_token(struct store_tx *tx, const char *tenant, enum role role,
                     char token[STORE_TOKEN_SIZE], struct error *err)
{
    return add_token(tx, tenant, role, false, token, err);
}

bool store_get_grant(struct store_tx *tx, const char *token, struct store_grant *out,
                     struct error *err)
{
    uint8_t hash[SHA256_DIGEST_LENGTH];
    if (!db_run(tx->db,
                "SELECT tenant, role, scratch FROM tokens JOIN tenants ON name = tenant"
                " WHERE hash = ?1",
                ARGS(BLOB(hash_token(hash, token))), err))
        return false;
    for (size_t role = 0; db_has_row(tx->db) && role < COUNT(role_names); role++)
        if (strcmp(db_text(tx->db, 1), role_names[role]) == 0) {
            *out = (struct store_grant){.role = (enum role)role, .scratch = db_int(tx->db, 2)};
            snprintf(out->tenant, sizeof out->tenant, "%s", db_text(tx->db, 0));
            snprintf(out->actor, sizeof out->actor, "token:%02x%02x%02x%02x%02x%02x", hash[0],
                     hash[1], hash[2], hash[3], hash[4], hash[5]);
            return true;
        }
    return FAIL(err, ERROR_UNAUTHENTICATED, "unknown token");
}

/* The file is written before the commit, so a crash between the two is mended at the next start. */
static bool keep_token_file(struct store_tx *tx, const char *path, struct error *err)
{
    char token[STORE_TOKEN_SIZE];
    struct store_grant grant;
    if (folder_read_secret(token, sizeof token, path, err) &&
        store_get_grant(tx, token, &grant, err))
        return true;
    if (err->code != ERROR_NOT_FOUND && err->code != ERROR_UNAUTHENTICATED)
        return false;
    if (!db_run(tx->db, "DELETE FROM tokens WHERE in_folder = 1", NULL, err) ||
        !add_token(tx, STORE_DEFAULT_TENANT, ROLE_ADMIN, true, token, err) ||
        !folder_write_secret(path, token, true, err))
        return false;
    log_info("made the admin token %s", path);
    return true;
}

bool tenants_start(struct store_tx *tx, void *token_path, struct error *err)
{
    if (!db_run(tx->db, "DELETE FROM tenants WHERE scratch = 1", NULL, err))
        return false;
    tx->erases = db_changes(tx->db) > 0;
    return (store_add_tenant(tx, STORE_DEFAULT_TENANT, false, err) || err->code == ERROR_EXISTS) &&
           keep_token_file(tx, token_path, err);
}
