/* Looking after tenants and their tokens. store.h has the rules for transactions. */
#ifndef STORE_TOKENS_H
#define STORE_TOKENS_H

#include "store/store.h"

/* A grant's actor is this and the token's id. */
#define STORE_ACTOR_PREFIX "token:"

enum { STORE_TOKEN_ID_SIZE = 13, STORE_HASH_SIZE = 32, STORE_MAX_TOKENS = 1000 };

/* What may be shown of a token. Its id is the start of its hash, in hexadecimal. */
struct store_token {
    char id[STORE_TOKEN_ID_SIZE], label[STORE_NAME_SIZE];
    enum role role;
    bool in_folder; /* it is the one in STORE_TOKEN_FILE */
    int64_t created_ms;
};

struct store_tenant {
    char name[STORE_NAME_SIZE];
    bool scratch;
    int64_t created_ms;
};

/* "verify", "enrol", "monitor" or "admin". */
const char *store_role_name(enum role role);

bool store_hash_token(uint8_t hash[STORE_HASH_SIZE], const char *token, struct error *err);

/* As store_add_token(), with a label, which may be empty. */
bool store_add_labelled_token(struct store_tx *tx, const char *tenant, struct store_token *entry,
                              char token[STORE_TOKEN_SIZE], struct error *err);

/* Oldest first. `out` has room for STORE_MAX_TOKENS, which is all that a tenant may have. */
bool store_list_tokens(struct store_tx *tx, const char *tenant, struct store_token *out,
                       size_t *count, struct error *err);

/* Another tenant's token is ERROR_NOT_FOUND. */
bool store_revoke_token(struct store_tx *tx, const char *tenant, const char *id, struct error *err);

/* ERROR_UNAUTHENTICATED if the grant's token has been revoked since. */
bool store_check_grant(struct store_tx *tx, const struct store_grant *grant, struct error *err);

/* A number that grows whenever any token is revoked or erased. */
bool store_get_revocations(struct store_tx *tx, int64_t *out, struct error *err);

/* Up to `limit` tenants in order of name, from the first after `after` ("" to start). */
bool store_list_tenants(struct store_tx *tx, const char *after, struct store_tenant *out,
                        size_t limit, size_t *count, struct error *err);

#endif
