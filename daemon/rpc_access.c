/* The tenants and tokens of viv.v1.Operations. */
#include "daemon/bearers.h"
#include "daemon/rpc_values.h"
#include "store/removal.h"
#include "store/tokens.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TENANTS_PER_PAGE = 100 };

static_assert(VIV__V1__ROLE__ADMIN == ROLE_ADMIN + 1, "roles match");

/* The refusal is the same whether or not the other tenant exists. */
static bool choose_tenant(const char **out, const struct rpc *rpc, const char *named,
                          struct error *err)
{
    *out = *named ? named : rpc->grant.tenant;
    return strcmp(*out, rpc->grant.tenant) == 0 || daemon_may(&rpc->grant, MAY_OPERATE) ||
           FAIL(err, ERROR_DENIED, "only the operator, an admin of \"%s\", may name another tenant",
                STORE_DEFAULT_TENANT);
}

/* In the trail of the tenant whose token it is, also when the operator acts. */
static bool audit_token(const struct rpc *rpc, struct store_tx *tx, const char *action,
                        const char *tenant, const char *detail, struct error *err)
{
    const struct store_audit row = {{.tenant = tenant}, action, rpc->grant.actor, .detail = detail};
    return store_add_audit(tx, &row, err);
}

static bool add_tenant(const struct rpc *rpc, struct store_tx *tx, const char *tenant,
                       struct error *err)
{
    return store_add_tenant(tx, tenant, false, err) &&
           rpc_audit(rpc, tx, "create_tenant", NULL, tenant, err);
}

static void write_token(Viv__V1__Token *out, const char *tenant, struct store_token *entry)
{
    viv__v1__token__init(out);
    out->id = entry->id;
    out->label = entry->label;
    out->tenant = (char *)tenant;
    out->role = (Viv__V1__Role)(entry->role + 1);
    out->created_at = entry->created_ms / 1000;
}

static bool reply_new_token(struct rpc *rpc, struct store_tx *tx, const char *tenant,
                            struct store_token *entry, struct error *err)
{
    char token[STORE_TOKEN_SIZE], detail[64];
    if (!store_add_labelled_token(tx, tenant, entry, token, err))
        return false;
    snprintf(detail, sizeof detail, "%s %s", entry->id, store_role_name(entry->role));
    Viv__V1__Token reply;
    write_token(&reply, tenant, entry);
    reply.token = token;
    return audit_token(rpc, tx, "create_token", tenant, detail, err) &&
           rpc_reply(rpc, &reply.base, err);
}

/* ---- Tokens ---- */

static bool create_token(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__CreateTokenRequest *request = rpc->request;
    const char *tenant;
    if (!choose_tenant(&tenant, rpc, request->tenant, err))
        return false;
    if (request->role < VIV__V1__ROLE__VERIFY || request->role > VIV__V1__ROLE__ADMIN)
        return FAIL(err, ERROR_INVALID, "the role is missing or unknown");
    if (*request->label && !store_check_name(request->label, err))
        return FAIL_WITHIN(err, "label");
    struct store_token entry = {.role = (enum role)(request->role - 1)};
    snprintf(entry.label, sizeof entry.label, "%s", request->label);
    return (add_tenant(rpc, tx, tenant, err) || err->code == ERROR_EXISTS) &&
           reply_new_token(rpc, tx, tenant, &entry, err);
}

static bool list_tokens(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__TenantRef *request = rpc->request;
    struct {
        struct store_token entries[STORE_MAX_TOKENS];
        Viv__V1__Token messages[STORE_MAX_TOKENS], *pointers[STORE_MAX_TOKENS];
    } *all = malloc(sizeof *all);
    Viv__V1__TokenList reply = VIV__V1__TOKEN_LIST__INIT;
    const char *tenant;
    bool ok = (all || FAIL_MEMORY(err)) && choose_tenant(&tenant, rpc, request->tenant, err) &&
              store_list_tokens(tx, tenant, all->entries, &reply.n_tokens, err);
    if (ok) {
        reply.tokens = all->pointers;
        for (size_t i = 0; i < reply.n_tokens; i++)
            write_token(reply.tokens[i] = &all->messages[i], tenant, &all->entries[i]);
        ok = rpc_reply(rpc, &reply.base, err);
    }
    free(all);
    return ok;
}

static bool revoke_token(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__RevokeTokenRequest *request = rpc->request;
    const char *tenant;
    bearers_doubt(rpc->daemon);
    return choose_tenant(&tenant, rpc, request->tenant, err) &&
           store_revoke_token(tx, tenant, request->id, err) &&
           audit_token(rpc, tx, "revoke_token", tenant, request->id, err);
}

/* ---- Tenants ---- */

static bool create_tenant(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__TenantRef *request = rpc->request;
    return add_tenant(rpc, tx, request->tenant, err) &&
           reply_new_token(rpc, tx, request->tenant, &(struct store_token){.role = ROLE_ADMIN},
                           err);
}

static bool list_tenants(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__ListTenantsRequest *request = rpc->request;
    struct store_tenant rows[TENANTS_PER_PAGE + 1]; /* one more shows a next page */
    Viv__V1__Tenant tenants[TENANTS_PER_PAGE], *pointers[TENANTS_PER_PAGE];
    Viv__V1__TenantPage page = VIV__V1__TENANT_PAGE__INIT;
    if (!store_list_tenants(tx, request->page_token, rows, COUNT(rows), &page.n_tenants, err))
        return false;
    if (page.n_tenants > TENANTS_PER_PAGE)
        page.next_page_token = rows[--page.n_tenants - 1].name;
    page.tenants = pointers;
    for (size_t i = 0; i < page.n_tenants; i++) {
        viv__v1__tenant__init(pointers[i] = &tenants[i]);
        tenants[i].name = rows[i].name;
        tenants[i].scratch = rows[i].scratch;
        tenants[i].created_at = rows[i].created_ms / 1000;
    }
    return rpc_reply(rpc, &page.base, err);
}

static bool close_tenant(struct store_tx *tx, void *context, struct error *err)
{
    const struct rpc *rpc = context;
    const Viv__V1__TenantRef *request = rpc->request;
    if (strcmp(request->tenant, STORE_DEFAULT_TENANT) == 0)
        return FAIL(err, ERROR_PRECONDITION, "the operator's own tenant can't be deleted");
    bearers_doubt(rpc->daemon);
    return store_close_tenant(tx, request->tenant, err) &&
           rpc_audit(rpc, tx, "delete_tenant", NULL, request->tenant, err);
}

static bool empty_tenant(struct rpc *rpc, struct error *err)
{
    const Viv__V1__TenantRef *request = rpc->request;
    struct store *store = rpc->daemon->crew.store;
    return store_write_wait(store, close_tenant, rpc, err) &&
           store_empty_tenant(store, request->tenant, err);
}

static bool erase_tenant(struct rpc *rpc, struct store_tx *tx, struct error *err)
{
    const Viv__V1__TenantRef *request = rpc->request;
    return store_erase_tenant(tx, request->tenant, err);
}

const struct method access_methods[] = {
    {"CreateToken", &viv__v1__create_token_request__descriptor, MAY_ADMINISTER,
     .commit = create_token},
    {"ListTokens", &viv__v1__tenant_ref__descriptor, MAY_ADMINISTER, .read = list_tokens},
    {"RevokeToken", &viv__v1__revoke_token_request__descriptor, MAY_ADMINISTER,
     .commit = revoke_token},
    {"CreateTenant", &viv__v1__tenant_ref__descriptor, MAY_OPERATE, .commit = create_tenant},
    {"ListTenants", &viv__v1__list_tenants_request__descriptor, MAY_OPERATE, .read = list_tenants},
    {"DeleteTenant", &viv__v1__tenant_ref__descriptor, MAY_OPERATE, .work = empty_tenant,
     .commit = erase_tenant},
    {0},
};
